from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.permissions import get_managed_projects
from crowdgold.apps.imports.tasks.imports import start_annotation_import
from crowdgold_core import limits
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.readers import FORMATS
from crowdgold_core.schemes.loading import list_preset_names, load_scheme


class MultipleAnnotationFileInput(forms.FileInput):
    allow_multiple_selected = True


class AnnotationFilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [super(AnnotationFilesField, self).clean(upload, initial) for upload in data or [None]]


class AnnotationImportForm(forms.Form):
    format = forms.ChoiceField(label="They come from", choices=list(FORMATS.items()), widget=forms.RadioSelect)
    files = AnnotationFilesField(  # type: ignore[assignment]
        widget=MultipleAnnotationFileInput,
        allow_empty_file=True,  # a brat text in which nothing was marked has an empty .ann
        help_text="Choose several, or a zip. Name files text_annotator.xml, or zip a folder for each annotator.",
    )
    name = forms.CharField(
        label="Project",
        max_length=limits.MAX_NAME_LENGTH,
        widget=forms.TextInput({"list": "projects"}),
        help_text="A new name makes a project and its corpus. One of yours gains the annotations.",
    )
    language = forms.CharField(max_length=35, required=False, help_text="Of a new corpus: en if empty, or it, ru, …")
    scheme = forms.ChoiceField(required=False)
    scheme_file = forms.FileField(label="Or a scheme's file", required=False)
    question = forms.CharField(
        label="Column of the answers",
        max_length=limits.MAX_NAME_LENGTH,
        required=False,
        help_text="For a table or a CrowdFlower report with several questions.",
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        presets = [(name, load_scheme(name).name) for name in list_preset_names()]
        self.fields["scheme"].choices = [("", "As the files have it"), *presets]  # type: ignore[attr-defined]


@lead_required
def upload_annotations(request: AuthenticatedRequest) -> HttpResponse:
    initial = {"name": request.GET.get("name", ""), "format": "mae"}
    form = AnnotationImportForm(request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        try:
            return redirect("job", start_annotation_import(request.user, **form.cleaned_data).pk)
        except UserError as error:
            form.add_error(None, str(error))
    context = {
        "form": form,
        "projects": get_managed_projects(request.user).order_by("-pk").values_list("name", flat=True)[:100],
    }
    return render(request, "quality/import_annotations.html", context, status=400 if form.errors else 200)
