from typing import Any

import msgspec
from django import forms
from django.http import QueryDict

from annotation.models import Project
from annotation.permissions import get_managed_projects
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from quality.services.gold.promotion import MAX_PROMOTION_COUNT


class GoldPromotionForm(forms.Form):
    count = forms.IntegerField(label="Items to add", min_value=1, max_value=MAX_PROMOTION_COUNT)
    # The size of the pool at the preview. Sending it confirms, and sending it twice adds nothing more.
    previewed_size = forms.IntegerField(required=False, min_value=0, max_value=limits.MAX_ID)


class GoldUploadForm(forms.Form):
    file = forms.FileField(label="File of gold")


class GoldSourceForm(forms.Form):
    source = forms.ModelChoiceField(Project.objects.none(), label="Sentence project", empty_label=None)

    def __init__(self, project: Project, user: User, data: Any = None) -> None:
        super().__init__(data)
        self.sources = (
            get_managed_projects(user).filter(corpus=project.corpus_id, unit=Project.Unit.SENTENCE).order_by("-pk")
        )
        if project.source_id:
            self.sources = self.sources.filter(pk=project.source_id)
        self.fields["source"].queryset = self.sources  # type: ignore[attr-defined]


def parse_answers_field(form_data: QueryDict) -> object:
    """Return the decoded JSON of the field `answers`, or None if it is empty."""
    try:
        return msgspec.json.decode(form_data["answers"]) if form_data.get("answers") else None  # type: ignore[arg-type]
    except (msgspec.DecodeError, RecursionError):
        raise UserError("The answers could not be read. Reload the page and give them again.") from None


def get_text_field(form_data: QueryDict, name: str) -> str:
    """Return the field `name` with LF line breaks. Browsers send CRLF, which would shift span offsets."""
    return form_data.get(name, "").replace("\r\n", "\n")
