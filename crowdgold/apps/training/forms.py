from typing import Any

from django import forms
from django.core.validators import RegexValidator

from annotation.models import Project
from crowdgold.apps.training.selectors.datasets import get_partner_projects
from crowdgold_core import limits
from crowdgold_core.accounts.models import User

LANGUAGE_CODE_VALIDATOR = RegexValidator(
    r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,3}\Z", "Give a code such as en, it or pt-BR."
)
QUICK_HELP_TEXT = "Leaves out the pretrained encoders: seconds instead of minutes, and about ten points less accurate."


class TrainingForm(forms.Form):
    name = forms.CharField(max_length=limits.MAX_NAME_LENGTH, required=False)
    quick = forms.BooleanField(label="Quick model", required=False, help_text=QUICK_HELP_TEXT)


class ProjectTrainingForm(TrainingForm):
    partner = forms.TypedChoiceField(
        coerce=int, empty_value=None, required=False, help_text="Sentences and clauses learned together do better."
    )
    field_order = ["name", "partner"]

    def __init__(self, project: Project, user: User, data: Any) -> None:
        super().__init__(data)
        self.fields["name"].widget.attrs["placeholder"] = project.name
        if partners := list(get_partner_projects(project, user)):
            field: Any = self.fields["partner"]
            field.label = f"Also learn from the {partners[0].unit}s of"
            field.choices = [*((partner.pk, partner.name) for partner in partners), ("", "No other project")]
            field.initial = next(
                (candidate.pk for candidate in partners if candidate.results.exclude(how="").exists()), ""
            )
        else:
            del self.fields["partner"]


class FileTrainingForm(TrainingForm):
    sentences = forms.FileField(label="Labelled texts", help_text="Any export, or a table with text and label.")
    clauses = forms.FileField(
        label="Their labelled clauses", required=False, help_text="With sentence_id, text, label."
    )
    language = forms.CharField(
        required=False,
        validators=[LANGUAGE_CODE_VALIDATOR],
        help_text="Such as en or it. Left empty: English, if the text looks it.",
        widget=forms.TextInput({"class": "short"}),
    )
    field_order = ["sentences", "clauses", "name", "language"]


class PredictionForm(forms.Form):
    file = forms.FileField(help_text="A table, or a text file with one text a line.")
    text_column = forms.CharField(
        max_length=limits.MAX_NAME_LENGTH, required=False, help_text="Its header or number, if it is not called text."
    )
    by_clause = forms.BooleanField(label="A row for each clause", required=False)
