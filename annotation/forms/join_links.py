"""Forms for join links and their fees."""

from typing import Any

from django import forms

from annotation.models import CompletionStatus, Entrance
from annotation.services.enrollment.join_links import COMMON_TERMS, FEE_TERMS, MAX_CODE_LENGTH, PLATFORM_TERMS
from annotation.services.pay import prolific

CODE_HELP_TEXTS = {
    CompletionStatus.COMPLETED: "Set it to approve.",
    CompletionStatus.SCREENED_OUT: "For someone who is stopped early. On Prolific, used only with its reward.",
    CompletionStatus.NO_WORK: "For someone who found nothing to do. Set it to ask for a return.",
    CompletionStatus.NO_CONSENT: "Set it to ask for a return.",
}


class JoinLinkForm(forms.ModelForm):
    class Meta:
        model = Entrance
        fields = [*COMMON_TERMS, *PLATFORM_TERMS]
        widgets = {"kind": forms.RadioSelect, "consent": forms.Textarea({"rows": 3})}
        labels = {
            "kind": "Kind of link",
            "note": "A note to yourself",
            "max_uses": "Limit on people",
            "consent": "Consent text",
            "id_parameter": "URL parameter with the worker's id",
            "exit_url": "Address to return to",
            "hits_covered": "HITs that it covers",
            "screen_out_reward": "Reward when screened out",
            "fee_percent": "The platform's fee, in percent",
            "vat_percent": "VAT on that fee, in percent",
            "time_limit_minutes": "Time limit, in minutes",
        }
        help_texts = {
            "max_uses": "Empty: no limit.",
            "consent": "If you give one, workers must agree to it first. Markdown.",
            "exit_url": "Optional. {code} in it becomes the code.",
            "base_reward": "What the platform pays for a completed submission.",
            "hits_covered": "Further HITs earn a bonus. Empty: as many as the reward buys.",
            "screen_out_reward": "Empty: they are paid for their HITs by a bonus alone.",
            "time_limit_minutes": "After which the platform times a submission out. Optional.",
            "fee_percent": f"Empty: on Prolific its highest, {prolific.MAX_FEE_PERCENT}. Academics pay 33.3.",
            "vat_percent": f"{prolific.VAT_PERCENT} in the UK. Empty: that on Prolific with no fee stated, else none.",
        }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in ("hits_covered", "screen_out_reward", *FEE_TERMS):
            self.fields[name].required, self.initial[name] = False, None
        for status, help_text in CODE_HELP_TEXTS.items():
            self.fields[status] = forms.CharField(
                label=f"Code: {status.label.lower()}", required=False, max_length=MAX_CODE_LENGTH, help_text=help_text
            )

    def get_code_fields(self) -> list[forms.BoundField]:
        return [self[status] for status in CODE_HELP_TEXTS]

    def get_terms(self) -> dict[str, Any]:
        terms = dict(self.cleaned_data)
        codes = {status: terms.pop(status) for status in CompletionStatus.values}
        return {**terms, "codes": codes}


class JoinLinkFeesForm(forms.ModelForm):
    class Meta:
        model = Entrance
        fields = FEE_TERMS
        labels = {"fee_percent": "Fee, in percent", "vat_percent": "VAT on it, in percent"}
