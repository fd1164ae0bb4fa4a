"""Serializers for workers, join links and pay."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from annotation.api.serializers.projects import AmountField, MoneyModelSerializer
from annotation.models import Entrance, Payout, PlatformSubmission, Worker
from annotation.services import workers
from annotation.services.enrollment.join_links import COMMON_TERMS, FEE_TERMS, PLATFORM_TERMS
from annotation.services.pay import ledger, prolific
from annotation.services.pay.charges import compute_charge, get_usage
from annotation.services.pay.corrections import FINAL_STATUS_CHOICES, MAX_SUBMISSIONS_PER_UPDATE
from crowdgold_core import limits


class WorkerAccountSerializer(s.Serializer):
    reward = AmountField(help_text="What their platform pays on their code.")
    due = AmountField(help_text="Beyond that. For a platform, the bonus.")
    paid = AmountField()
    owed = AmountField()
    fee = AmountField()


class WorkerSerializer(MoneyModelSerializer):
    trust = s.FloatField(allow_null=True)
    account = s.SerializerMethodField()

    class Meta:
        model = Worker
        fields = [
            *("id", "name", "platform_id", "entrance", "simulated", "joined_at", "state", "tainted", "trust"),
            *("gold_seen", "hits", "judgment_count", "earned", "exit", "account"),
        ]

    @extend_schema_field(WorkerAccountSerializer)
    def get_account(self, worker: Worker) -> Any:
        return WorkerAccountSerializer(ledger.compute_accounts([worker])[0]).data


class WorkerQuerySerializer(s.Serializer):
    show = s.ChoiceField(list(workers.WORKER_FILTERS), required=False)
    q = s.CharField(required=False, help_text="Part of a name.")


class WorkerActionSerializer(s.Serializer):
    action = s.ChoiceField(list(workers.WORKER_ACTIONS))


class LinkSerializer(s.Serializer):
    link = s.CharField()


class JoinLinkSerializer(MoneyModelSerializer):
    codes = s.DictField(
        child=s.CharField(),
        required=False,
        help_text="completed, screened_out, no_work, no_consent. Made up if absent.",
    )

    class Meta:
        model = Entrance
        read_only_fields = ["id", "revoked", "created_at"]
        fields = [*read_only_fields, *COMMON_TERMS, *PLATFORM_TERMS, "codes"]
        extra_kwargs = {
            "fee_percent": {"help_text": f"If absent on Prolific: {prolific.MAX_FEE_PERCENT}, its highest."},
            "vat_percent": {
                "help_text": f"On the fee. If it and the fee are absent on Prolific: {prolific.VAT_PERCENT}."
            },
        }

    def validate(self, terms: dict[str, Any]) -> dict[str, Any]:
        kind = terms.get("kind", Entrance.Kind.INVITATION.value)
        if Entrance(kind=kind).is_platform:
            return terms
        if unused_names := [name for name in (*PLATFORM_TERMS, "codes") if terms.get(name)]:
            raise s.ValidationError(dict.fromkeys(unused_names, f"Only for a platform's link, but `kind` is {kind!r}."))
        return terms


class JoinLinkFeesSerializer(s.ModelSerializer):
    class Meta:
        model = Entrance
        fields = FEE_TERMS

    def validate(self, fees: dict[str, Any]) -> dict[str, Any]:
        if not fees:
            raise s.ValidationError("Give `fee_percent`, `vat_percent` or both.")
        return fees


class CreatedJoinLinkSerializer(JoinLinkSerializer):
    link = s.CharField()

    class Meta(JoinLinkSerializer.Meta):
        fields = [*JoinLinkSerializer.Meta.fields, "link"]


class LedgerTotalsSerializer(s.Serializer):
    earned = AmountField(help_text="The pay of all submitted HITs.")
    rewards = AmountField()
    due = AmountField()
    paid = AmountField()
    owed = AmountField()
    unconfirmed = AmountField(help_text="The part of `paid` in payouts that are not confirmed yet.")
    fees = AmountField()
    cost = AmountField()


class HourlyRateSerializer(s.Serializer):
    seconds = s.FloatField(help_text="The median for a HIT, with its share of consent, guidelines and waiting.")
    hourly = AmountField()
    fair = AmountField(allow_null=True)
    fair_pay = AmountField(allow_null=True, help_text="The pay for a HIT that would reach the fair rate.")


class LedgerSerializer(s.Serializer):
    totals = LedgerTotalsSerializer()
    rate = HourlyRateSerializer(allow_null=True)


class PayoutSerializer(s.ModelSerializer):
    people = s.IntegerField(read_only=True)
    total = AmountField(read_only=True)
    erased_id_count = s.IntegerField(read_only=True, help_text="Erased workers whose name or id the file still holds.")

    class Meta:
        model = Payout
        read_only_fields = ["study_id", "status"]
        fields = ["id", "channel", *read_only_fields, "created_at", "people", "total", "erased_id_count"]


class CreatedPayoutSerializer(PayoutSerializer):
    remaining_files = s.IntegerField(help_text="Further files that the channel needs. Repeat the request for each.")

    class Meta(PayoutSerializer.Meta):
        fields = [*PayoutSerializer.Meta.fields, "remaining_files"]


class PayoutVoidSerializer(s.Serializer):
    remove_erased_ids = s.BooleanField(
        default=False, help_text="Write no new payout for erased workers. They stay owed under their pseudonyms."
    )


class VoidedPayoutSerializer(PayoutSerializer):
    replacements = s.ListField(child=s.IntegerField(), help_text="The new payouts that hold erased workers' lines.")

    class Meta(PayoutSerializer.Meta):
        fields = [*PayoutSerializer.Meta.fields, "replacements"]


class ChargeSerializer(s.Serializer):
    reward = AmountField()
    bonus = AmountField()
    fee = AmountField(help_text="With VAT.")


class PlatformSubmissionSerializer(MoneyModelSerializer):
    participant_id = s.CharField(source="worker.platform_id")
    charge = s.SerializerMethodField()

    class Meta:
        model = PlatformSubmission
        fields = [
            *("id", "worker", "entrance", "participant_id", "study_id", "session_id", "status"),
            *("started_at", "hit_count", "earned", "charge"),
        ]

    @extend_schema_field(ChargeSerializer)
    def get_charge(self, submission: PlatformSubmission) -> Any:
        return ChargeSerializer(compute_charge(get_usage(submission), submission.entrance)).data


class SubmissionStatusSerializer(s.Serializer):
    submissions = s.ListField(
        child=s.IntegerField(min_value=1, max_value=limits.MAX_ID), max_length=MAX_SUBMISSIONS_PER_UPDATE
    )
    status = s.ChoiceField(FINAL_STATUS_CHOICES)
