"""Serializers for pilots."""

from rest_framework import serializers as s

from annotation.api.serializers.projects import SchemeField
from crowdgold_core import limits
from crowdgold_core.jobs.api.views.jobs import JobSerializer
from quality.models import Pilot
from quality.selectors.pilot_arms import PilotArm, PilotSentence

PILOT_FIELDS = ["name", "corpus", "size", "single_clauses", "target_kappa"]


class PilotSerializer(s.ModelSerializer):
    class Meta:
        model = Pilot
        fields = ["id", *PILOT_FIELDS, "main", "created_at"]


class NewPilotSerializer(s.ModelSerializer):
    corpus = s.IntegerField()
    schemes = s.ListField(child=SchemeField(), min_length=1, max_length=2)
    annotators = s.ListField(child=s.CharField(max_length=limits.MAX_NAME_LENGTH), help_text="Their names.")

    class Meta:
        model = Pilot
        fields = [*PILOT_FIELDS, "schemes", "annotators"]


class StartedPilotSerializer(s.Serializer):
    pilot = PilotSerializer()
    job = JobSerializer()


class PilotRoundSerializer(s.Serializer):
    number = s.IntegerField()
    project = s.IntegerField(source="project.pk")
    judged = s.IntegerField()
    planned = s.IntegerField()
    kappa = s.FloatField(source="kappa.value", allow_null=True)
    kappa_low = s.FloatField(source="kappa.low", allow_null=True)
    kappa_high = s.FloatField(source="kappa.high", allow_null=True)


class DisputedSentenceSerializer(s.Serializer):
    sentence = s.IntegerField(source="segment_id")
    text = s.CharField()
    labels = s.SerializerMethodField()

    def get_labels(self, sentence: PilotSentence) -> dict[str, str]:
        return {vote.annotator: vote.label for vote in sentence.latest}


class PilotArmSerializer(s.Serializer):
    number = s.IntegerField()
    scheme = s.CharField(source="scheme.name")
    reached = s.BooleanField(help_text="Whether the target kappa is met.")
    rounds = PilotRoundSerializer(many=True)
    label_counts = s.DictField(child=s.IntegerField())
    other_share = s.FloatField(allow_null=True)
    written_in = s.SerializerMethodField()
    disputed = DisputedSentenceSerializer(many=True)

    def get_written_in(self, arm: PilotArm) -> dict[str, int]:
        return dict(arm.written_in)


class PilotAnnotatorSerializer(s.Serializer):
    id = s.IntegerField()
    name = s.CharField()
    link = s.CharField(allow_blank=True)
    left = s.IntegerField(help_text="Labels that the rounds under way still need from them.")


class PilotDetailSerializer(s.Serializer):
    pilot = PilotSerializer()
    arms = PilotArmSerializer(many=True)
    annotators = PilotAnnotatorSerializer(many=True)


class NewRoundSerializer(s.Serializer):
    everything = s.BooleanField(default=False, help_text="The whole sample, and not only what is disputed.")


class MainJobSerializer(s.Serializer):
    name = s.CharField(max_length=limits.MAX_NAME_LENGTH)
    majority = s.BooleanField(default=False, help_text="Also take sentences on which most, but not all, agree.")


class RemarkSerializer(s.Serializer):
    id = s.IntegerField(read_only=True)
    sentence = s.IntegerField(source="segment_id")
    author = s.CharField(read_only=True, allow_null=True)
    text = s.CharField(max_length=limits.MAX_NOTE_LENGTH)
    created_at = s.DateTimeField(read_only=True)
