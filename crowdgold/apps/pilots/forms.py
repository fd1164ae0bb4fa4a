from typing import Any

from django import forms

from annotation.forms.projects import PRESET_TITLES
from annotation.permissions import get_managed_projects
from corpus.services.corpora import get_visible_corpora
from crowdgold_core.accounts.models import User
from crowdgold_core.schemes.loading import load_scheme
from quality.models import Pilot


class PilotForm(forms.ModelForm):
    first = forms.ChoiceField(label="One scheme", initial="plutchik8")
    second = forms.ChoiceField(label="The other", initial="ekman6", required=False)
    names = forms.CharField(
        label="Annotators",
        widget=forms.Textarea({"rows": 3}),
        help_text="One name per line. Each gets a personal link. Give your own username to take part yourself.",
    )

    class Meta:
        model = Pilot
        fields = ["name", "corpus", "size", "target_kappa", "single_clauses"]
        labels = {"size": "Sentences in the sample", "single_clauses": "Only sentences of a single clause"}
        help_texts = {
            "size": "Drawn equally from each genre.",
            "target_kappa": "The inter-annotator agreement to reach. Rounds go on until it is met.",
        }

    def __init__(self, user: User, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        fields: dict[str, Any] = self.fields
        fields["corpus"].queryset, fields["corpus"].empty_label = (
            get_visible_corpora(user).filter(document_count__gt=0),
            None,
        )
        projects = get_managed_projects(user).filter(round__isnull=True).order_by("name")
        scheme_choices = [(name, title, load_scheme(name)) for name, title in PRESET_TITLES.items()]
        scheme_choices += [(str(project.pk), f"The labels of {project.name}", project.scheme) for project in projects]
        self.schemes = {key: scheme for key, _, scheme in scheme_choices if scheme.label_attribute}
        fields["first"].choices = [(key, title) for key, title, _ in scheme_choices if key in self.schemes]
        fields["second"].choices = [*fields["first"].choices, ("", "None")]

    def get_pilot_arguments(self) -> dict[str, Any]:
        arguments = dict(self.cleaned_data)
        schemes = [self.schemes[key] for key in (arguments.pop("first"), arguments.pop("second")) if key]
        return {"annotators": arguments.pop("names").splitlines(), "schemes": schemes, **arguments}
