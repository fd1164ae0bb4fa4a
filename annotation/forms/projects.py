"""Forms that create a project and edit its settings."""

from typing import Any

from django import forms

from annotation.models import Project
from annotation.permissions import get_managed_projects
from annotation.services.projects import AGGREGATION_SETTINGS, PROJECT_SETTINGS
from corpus.services.corpora import get_visible_corpora
from crowdgold_core.accounts.models import User
from crowdgold_core.schemes.loading import list_preset_names
from crowdgold_core.ui.edit_forms import EditFormMixin

PRESET_TITLES = {
    "plutchik8": "Plutchik's eight emotions",
    "ekman6": "Ekman's six emotions",
    "sentiml": "SentiML: targets, modifiers and appraisal groups",
}
CUSTOM_LABELS_CHOICE, SCHEME_FILE_CHOICE = "labels", "file"
MAX_QUESTION_LENGTH = 500
POLICY_HELP = (
    "Default: a fixed number of judgments per item, and a worker whose accuracy on test questions falls under the "
    "threshold may recover. Paper: the same, but the worker is stopped at once, as in Tafreshi and Diab (2018). "
    "Adaptive: collects judgments only until an item's label is confident."
)
FIELD_LABELS = {
    "judgments": "Judgments per item",
    "crowd": "Who annotates",
    "threshold": "Minimum trust, in percent",
    "lease_minutes": "Minutes that a HIT is held",
    "min_seconds": "Minimum seconds for a HIT",
    "max_hits": "Maximum HITs for one worker",
    "overrun": "Halt at this many times the planned judgments",
    "pay": "Pay per HIT",
    "suggestions": "Suggest pairs from the dependency parse",
}
FIELD_HELP_TEXTS = {
    "judgments": "How many different workers annotate each item. Use 2 if there are only two of you.",
    "crowd": "When a worker has seen all the gold (the test questions), a team carries on and a public crowd stops. "
    "In a team, you decide about anyone who keeps missing the gold.",
    "policy": POLICY_HELP,
    "threshold": "Under it, all of a worker's judgments are tainted and collected again.",
    "min_seconds": "A HIT that comes sooner is asked for again. It taints nothing.",
    "max_hits": "Empty: no limit.",
    "overrun": "Bounds the cost of a crowd whose work keeps being tainted.",
    "pay": "A HIT (human intelligence task) is a set of five items. 0: unpaid.",
    "budget": "Never overrun. Empty: no limit.",
    "currency": "Such as USD, GBP or EUR.",
}


class NewProjectForm(forms.ModelForm):
    scheme = forms.ChoiceField(label="Labels", widget=forms.RadioSelect, initial="plutchik8")
    question = forms.CharField(
        required=False,
        max_length=MAX_QUESTION_LENGTH,
        help_text="Annotators see it above every item, such as “Is this review positive or negative?”",
    )
    labels = forms.CharField(
        label="Your labels", required=False, widget=forms.Textarea({"rows": 3}), help_text="One per line."
    )
    scheme_file = forms.FileField(required=False, help_text="TOML, JSON, a table of labels or a MAE task definition.")

    class Meta:
        model = Project
        fields = ["name", "corpus", "unit", "source", "crowd", "judgments", "policy", "pay"]
        labels = {**FIELD_LABELS, "unit": "What is judged", "source": "Take gold from"}
        help_texts = {
            **FIELD_HELP_TEXTS,
            "source": "Its agreed single-clause sentences become the gold, and its labels and guidelines are copied.",
        }
        widgets = {"unit": forms.RadioSelect, "crowd": forms.RadioSelect}

    def __init__(self, user: User, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        fields: dict[str, Any] = self.fields
        fields["corpus"].queryset = get_visible_corpora(user).filter(document_count__gt=0)
        fields["corpus"].empty_label = None
        fields["source"].queryset = get_managed_projects(user).filter(unit=Project.Unit.SENTENCE)
        fields["source"].required, fields["source"].empty_label = False, "No project"
        presets = [
            (name, PRESET_TITLES.get(name, name)) for name in sorted(list_preset_names(), key=[*PRESET_TITLES].index)
        ]
        fields["scheme"].choices = [
            *presets,
            (CUSTOM_LABELS_CHOICE, "My own labels"),
            (SCHEME_FILE_CHOICE, "From a file"),
        ]


class ProjectSettingsForm(EditFormMixin, forms.ModelForm):
    class Meta:
        model = Project
        fields = [name for name in PROJECT_SETTINGS if name not in ("paused", *AGGREGATION_SETTINGS)]
        labels = FIELD_LABELS
        help_texts = FIELD_HELP_TEXTS
        widgets = {"crowd": forms.RadioSelect}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if self.instance.scheme.checks != "sentiml":
            del self.fields["suggestions"]

    def get_field_groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        """Return the fields as (heading, fields) sections, for the template."""
        headings_by_first_field = {"name": "The job", "threshold": "Quality", "pay": "Money"}
        groups: list[tuple[str, list[forms.BoundField]]] = []
        for field in self:
            if field.name in headings_by_first_field:
                groups.append((headings_by_first_field[field.name], []))
            groups[-1][1].append(field)
        return groups
