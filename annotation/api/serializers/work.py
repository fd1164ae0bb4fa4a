"""Serializers that describe a worker's requests and responses in the OpenAPI schema."""

from rest_framework import serializers as s

from annotation.models import Hit
from annotation.services.assignment.no_work_reasons import NoWorkReason
from crowdgold_core import limits


def build_ranges_field(**options: bool) -> s.ListField:
    pair = s.ListField(child=s.IntegerField(), min_length=2, max_length=2)
    return s.ListField(child=pair, help_text="[start, end] in code points", **options)  # type: ignore[arg-type]


class MarkSerializer(s.Serializer):
    layer = s.CharField()
    attributes = s.DictField(required=False)
    ranges = build_ranges_field(required=False)
    ends = s.DictField(child=s.IntegerField(), required=False, help_text="For each end, its span's place in the answer")
    write_in = s.CharField(required=False)
    id = s.CharField(required=False, help_text="What a reference attribute calls it")
    extra = s.DictField(child=s.CharField(), required=False, help_text="From an imported file; not part of a judgment")


class HitSubmissionSerializer(s.Serializer):
    hit = s.CharField(help_text="The HIT's token")
    answers = s.ListField(child=MarkSerializer(many=True), help_text="An answer for each item, in order")
    notes = s.DictField(child=s.CharField(), required=False, help_text="Feedback, by the item's place from 0")
    accepted = s.DictField(child=s.ListField(child=s.IntegerField()), required=False)


class NextHitSerializer(s.Serializer):
    unfinished = s.CharField(
        required=False, max_length=32, help_text="The token of a HIT that you have partly answered"
    )


class GoldDisputeSerializer(s.Serializer):
    judgment = s.IntegerField(min_value=1, max_value=limits.MAX_ID)
    text = s.CharField(max_length=limits.MAX_NOTE_LENGTH, allow_blank=True, default="")


class LeasedItemSerializer(s.Serializer):
    text = s.CharField()
    ranges = build_ranges_field(allow_null=True)


class HitSerializer(s.Serializer):
    token = s.CharField()
    kind = s.ChoiceField([kind.value for kind in Hit.Kind if kind != Hit.Kind.PROBE])
    expires_in = s.IntegerField()
    min_seconds = s.IntegerField(help_text="Until it may be submitted")
    guidelines_version = s.IntegerField()
    items = LeasedItemSerializer(many=True)


class MissSerializer(LeasedItemSerializer):
    judgment = s.IntegerField()
    given = MarkSerializer(many=True)
    right = s.ListField(child=MarkSerializer(many=True))
    reason = s.CharField()


class OwnDisputeSerializer(s.Serializer):
    text = s.CharField()
    open = s.BooleanField()
    verdict = s.CharField(help_text="upheld or dismissed; empty while it is open")
    reply = s.CharField(help_text="The lead's")


class PastMissSerializer(MissSerializer):
    contest = OwnDisputeSerializer(allow_null=True)


class UnfinishedHitSerializer(s.Serializer):
    accepted = s.BooleanField(help_text="Whether it can still be submitted")
    reason = s.CharField(help_text="Why not")


class WorkResponseSerializer(s.Serializer):
    state = s.ChoiceField(["working", "waiting", "ended"])
    reason = s.ChoiceField([idle.value for idle in NoWorkReason], allow_blank=True)
    message = s.CharField(allow_blank=True)
    retry_seconds = s.IntegerField()
    exit = s.DictField(allow_null=True, help_text="The completion code and URL, at an ending")
    hit = HitSerializer(allow_null=True)
    misses = MissSerializer(many=True)
    notices = s.ListField(child=s.CharField(), required=False, help_text="After a submit: what became of its answers")
    unfinished = UnfinishedHitSerializer(required=False, help_text="If you named a HIT that you no longer hold")
    worker = s.DictField()
    progress = s.DictField()
