"""Serializers for metrics, alerts, items and worker metrics."""

from typing import Any

import msgspec
from rest_framework import serializers
from rest_framework.serializers import (
    BooleanField,
    CharField,
    DateTimeField,
    DictField,
    FloatField,
    IntegerField,
    JSONField,
    ListField,
    Serializer,
)

from annotation.api.serializers.projects import AmountField
from annotation.models import Feedback, Judgment
from quality.dashboards.item_detail import ItemDetail


class CompletionForecastSerializer(Serializer):
    judgments = IntegerField(help_text="Votes that are still needed.")
    money = AmountField()
    seconds = FloatField(allow_null=True, help_text="Of work, at the latest pace.")
    votes_an_hour = FloatField(allow_null=True)
    tainted_share = FloatField(allow_null=True)


class ProjectMetricsSerializer(Serializer):
    current = BooleanField(help_text="Nothing has happened since the count.")
    counted_at = DateTimeField(allow_null=True)
    figures = JSONField(allow_null=True, help_text="As `crowdgold report --json` prints; null before the first count.")
    forecast = CompletionForecastSerializer(allow_null=True)


class MetricsTableSerializer(Serializer):
    title = CharField()
    columns = ListField(child=CharField())
    rows = ListField(child=ListField(child=JSONField(allow_null=True)))


class AlertSerializer(Serializer):
    kind = CharField()
    tone = CharField(help_text="bad, warn or info")
    headline = CharField()
    text = CharField()


class ReferenceAnnotationSerializer(Serializer):
    column = CharField(required=False, allow_blank=True, trim_whitespace=False, help_text="That holds labels.")
    scores = DictField(child=CharField(trim_whitespace=False), required=False, help_text="Each label's column.")


class BaseItemSerializer(Serializer):
    id = IntegerField(source="item.pk")
    own_id = CharField(help_text="As in exports.")
    text = CharField(source="item.text")
    ranges = JSONField(source="item.ranges", allow_null=True, help_text="For a clause, where it is in the text.")
    genre = CharField(source="item.genre")
    status = CharField(source="item.status")
    target = IntegerField(source="item.target")


class ItemRowSerializer(BaseItemSerializer):
    state = CharField(source="item.result.state", allow_null=True)
    label = CharField(source="item.result.label", allow_null=True)  # type: ignore[assignment]
    how = CharField(source="item.result.how", allow_null=True)
    counted = IntegerField(source="item.result.counted", allow_null=True)


class ItemPageSerializer(Serializer):
    next = serializers.URLField(allow_null=True)
    previous = serializers.URLField(allow_null=True)
    results = ItemRowSerializer(many=True)


class ItemFeedbackSerializer(serializers.ModelSerializer):
    kind = CharField()

    class Meta:
        model = Feedback
        fields = ["worker", "kind", "text", "open"]


class ItemDetailSerializer(BaseItemSerializer):
    own_id = CharField(source="entry.id")
    in_corpus = BooleanField()
    gold = BooleanField(source="entry.judged.is_gold")
    label = CharField(source="entry.judged.outcome.label")  # type: ignore[assignment]
    answer = serializers.SerializerMethodField()
    how = CharField(source="entry.judged.outcome.how")
    why = CharField()
    confidence = FloatField(source="entry.judged.outcome.confidence")
    votes = DictField(child=IntegerField(), source="entry.judged.outcome.decision.votes")
    columns = DictField(source="entry.columns")
    feedback = ItemFeedbackSerializer(many=True)

    def get_answer(self, item_detail: ItemDetail) -> list[dict[str, Any]] | None:
        return msgspec.to_builtins(item_detail.entry.judged.outcome.answer)


class ItemJudgmentSerializer(serializers.ModelSerializer):
    worker_name = CharField(source="worker.name")
    trust = FloatField(source="worker.trust", allow_null=True)
    tainted = BooleanField(source="worker.tainted")
    simulated = BooleanField(source="worker.simulated")
    counted = serializers.SerializerMethodField()

    class Meta:
        model = Judgment
        fields = [
            *("id", "worker", "worker_name", "label", "answer", "credit", "trust", "tainted", "counted"),
            *("simulated", "scheme_version", "started_at", "submitted_at"),
        ]

    def get_counted(self, judgment: Judgment) -> bool:
        return judgment.pk in self.context["counted"]


class TrustHistoryPointSerializer(Serializer):
    gold_seen = IntegerField()
    trust = FloatField()
    at = DateTimeField(allow_null=True)
    item = IntegerField()


class WorkerGoldMissSerializer(Serializer):
    item = IntegerField()
    text = CharField()
    said = CharField()
    right = ListField(child=CharField())
    credit = FloatField()


class LabelBiasSerializer(Serializer):
    label = CharField()  # type: ignore[assignment]
    own = FloatField(help_text="The share of their votes that give it.")
    others = FloatField(allow_null=True, help_text="The same for the others' votes on those items.")


class WorkerMetricsSerializer(Serializer):
    judgments = IntegerField(help_text="That these figures are from.")
    trust = TrustHistoryPointSerializer(many=True)
    misses = WorkerGoldMissSerializer(many=True)
    median_seconds = FloatField(allow_null=True, help_text="For an item.")
    shared_items = IntegerField()
    agreement = FloatField(allow_null=True, help_text="With the others' untainted votes.")
    agreement_of_others = FloatField(allow_null=True, help_text="Among themselves, on the same items.")
    bias = LabelBiasSerializer(many=True)
