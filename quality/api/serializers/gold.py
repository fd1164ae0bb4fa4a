"""Serializers for gold and feedback."""

from typing import Any

import msgspec
from rest_framework import serializers as s

from annotation.api.serializers.work import build_ranges_field
from annotation.models import Feedback
from annotation.services.gold.label_files import parse_correct_answers
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.scheme import Scheme
from quality.models import GoldChange
from quality.services.gold.promotion import MAX_PROMOTION_COUNT, PromotionPreview


class MarkListField(s.ListField):
    child = s.DictField()

    def to_representation(self, data: Any) -> Any:
        return msgspec.to_builtins(data)


class CorrectAnswersSerializer(s.Serializer):
    label = s.CharField(required=False, help_text="As in a file: `joy`, or `joy|trust`. Or give `answers`.")  # type: ignore[assignment]
    answers = s.ListField(
        child=MarkListField(), required=False, help_text="Each is a list of marks, and each is right."
    )
    reason = s.CharField(max_length=limits.MAX_NOTE_LENGTH, required=False, allow_blank=True)


def parse_submitted_answers(data: dict[str, Any], scheme: Scheme) -> object:
    if "label" in data and "answers" in data:
        raise UserError("Give either a label or answers.")
    return parse_correct_answers(data["label"], scheme) if "label" in data else data.get("answers")


class NewGoldSerializer(CorrectAnswersSerializer):
    text = s.CharField(required=False, trim_whitespace=False, help_text="It need not be in the corpus. Or give `item`.")
    item = s.IntegerField(required=False, min_value=1, max_value=limits.MAX_ID)


class NewGoldListSerializer(s.Serializer):
    gold = NewGoldSerializer(many=True, allow_empty=False)


class GoldFileSerializer(s.Serializer):
    file = s.FileField()


class GoldConflictSerializer(s.Serializer):
    item = s.IntegerField(source="gold.pk")
    stored = s.ListField(source="gold.answers", child=MarkListField())
    sent = s.ListField(source="sent.right", child=MarkListField())


class AddedGoldSerializer(s.Serializer):
    added = s.IntegerField()
    in_corpus = s.IntegerField()
    already_gold = s.IntegerField()
    notes = s.ListField(child=s.CharField(), help_text="On differing answers, and on how a file was read")
    conflicts = GoldConflictSerializer(many=True, help_text="Gold that stays as stored, though other answers were sent")


class GoldSourceSerializer(s.Serializer):
    project = s.IntegerField(min_value=1, max_value=limits.MAX_ID, help_text="The sentence project")


class GoldPromotionSerializer(s.Serializer):
    count = s.IntegerField(
        min_value=1,
        max_value=MAX_PROMOTION_COUNT,
        required=False,
        help_text="By default a tenth of the items, up to 50",
    )
    preview = s.BooleanField(default=False, help_text="Only say what would be added.")


class GoldPromotionPreviewSerializer(s.Serializer):
    items = s.SerializerMethodField(help_text="The ids of the items that would become gold")
    label_counts = s.DictField(child=s.IntegerField())
    pool_size = s.IntegerField(help_text="Gold in use now")
    remaining_count = s.IntegerField(help_text="Items that would stay in the job")

    def get_items(self, promotion: PromotionPreview) -> list[int]:
        return [gold.item_id for gold in promotion.gold if gold.item_id]


class GoldSerializer(s.Serializer):
    item = s.IntegerField(source="gold.pk")
    text = s.CharField(source="gold.item.judged_text")
    shown = s.CharField(source="gold.text", help_text="As workers see it")
    ranges = build_ranges_field(source="gold.ranges", allow_null=True)  # type: ignore[arg-type]
    answers = s.ListField(source="gold.answers", child=MarkListField())
    reason = s.CharField(source="gold.reason")
    retired = s.BooleanField(source="gold.retired")
    origin = s.IntegerField(source="gold.origin_id", allow_null=True, help_text="The item whose label it follows")
    seen = s.IntegerField(source="record.seen")
    missed = s.IntegerField(source="record.missed")
    trusted_seen = s.IntegerField(source="record.trusted_seen")
    trusted_missed = s.IntegerField(source="record.trusted_missed")
    suspect = s.BooleanField(source="record.suspect")
    contests = s.IntegerField(help_text="Open ones")


class GoldChangeOptionsSerializer(s.Serializer):
    preview = s.BooleanField(default=False, help_text="Only say what would happen.")
    stamp = s.CharField(required=False, help_text="A preview's. The change is refused if it would now do otherwise.")
    reply = s.CharField(max_length=limits.MAX_NOTE_LENGTH, default="", help_text="To those whose contest is upheld")


class GoldEditSerializer(CorrectAnswersSerializer, GoldChangeOptionsSerializer):
    retired = s.BooleanField(required=False, allow_null=True, default=None)


class UpholdDisputeSerializer(GoldChangeOptionsSerializer):
    instead = s.BooleanField(default=False, help_text="Replace the known answers, and do not add to them.")


class TrustSnapshotSerializer(s.Serializer):
    trust = s.FloatField(allow_null=True)
    tainted = s.BooleanField()
    state = s.CharField()


class RegradeSerializer(s.Serializer):
    worker = s.IntegerField(source="after.pk")
    name = s.CharField(source="after.name")
    before = TrustSnapshotSerializer()
    after = TrustSnapshotSerializer()
    consequences = s.ListField(child=s.CharField(), help_text="Of: reinstated, let back in, tainted, stopped")


class RelabelledItemSerializer(s.Serializer):
    item = s.IntegerField(source="item.pk")
    before = MarkListField(source="before.answer", allow_null=True)
    after = MarkListField(source="after.answer", allow_null=True)


class GoldUpdateSerializer(s.Serializer):
    item = s.IntegerField(source="gold.pk")
    before = s.ListField(
        source="before.grades_by", child=MarkListField(), help_text="Its right answers; empty if retired"
    )
    after = s.ListField(source="after.grades_by", child=MarkListField())


class ProjectEffectSerializer(s.Serializer):
    project = s.IntegerField(source="project.pk")
    summary = s.CharField()
    gold = GoldUpdateSerializer(source="updates", many=True, help_text="The first hundred, if you lead the project")
    regraded = RegradeSerializer(source="workers", many=True, help_text="The first hundred, if you lead the project")


class EffectListSerializer(s.Serializer):
    effects = ProjectEffectSerializer(many=True)


class GoldChangeEffectSerializer(EffectListSerializer):
    change = s.IntegerField(allow_null=True, help_text="To undo it by; null for a preview")
    stamp = s.CharField()
    regraded = RegradeSerializer(many=True)
    relabelled = RelabelledItemSerializer(many=True, help_text="The first hundred")
    gained = s.IntegerField(help_text="Items that get a label")
    lost = s.IntegerField()
    changed = s.IntegerField()
    reopened = s.IntegerField(help_text="Items that need judging again")
    uncounted = s.IntegerField(help_text="At most this many more items may change")


class GoldChangeSerializer(s.ModelSerializer):
    item = s.IntegerField(source="gold_id")
    author = s.CharField(allow_null=True)

    class Meta:
        model = GoldChange
        fields = ["id", "item", "before", "after", "effect", "cause", "author", "created_at"]


class ConstantAnswerBaselineSerializer(s.Serializer):
    label = s.CharField()  # type: ignore[assignment]
    gold = s.IntegerField()
    score = s.FloatField()
    passes = s.BooleanField()


class LeakageFeatureSerializer(s.Serializer):
    rule = s.CharField()
    gold = s.FloatField()
    real = s.FloatField()
    found = s.FloatField(help_text="The share of HITs in which the rule finds the gold")
    telling = s.BooleanField()


class GoldAuditSerializer(s.Serializer):
    size = s.IntegerField()
    disguised = s.IntegerField()
    clickers = ConstantAnswerBaselineSerializer(many=True)
    without_gold = s.ListField(child=s.CharField())
    hits = s.IntegerField(help_text="That one public worker can do")
    items = s.IntegerField()
    workers_needed = s.IntegerField(allow_null=True)
    looks = LeakageFeatureSerializer(many=True)


class FeedbackSerializer(s.ModelSerializer):
    name = s.CharField(source="worker.name")
    given = MarkListField(allow_null=True, help_text="The worker's answer to the item")
    kind = s.CharField(help_text="note or contest")
    verdict = s.CharField(help_text="upheld, dismissed or read; empty while it is open")

    class Meta:
        model = Feedback
        fields = ["id", "kind", "item", "worker", "name", "text", "given", "open", "verdict", "reply", "created_at"]


class FeedbackReplySerializer(s.Serializer):
    reply = s.CharField(max_length=limits.MAX_NOTE_LENGTH, default="", allow_blank=True)
