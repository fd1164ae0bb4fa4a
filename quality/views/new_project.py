from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.forms.projects import CUSTOM_LABELS_CHOICE, SCHEME_FILE_CHOICE, NewProjectForm
from annotation.models import Project
from annotation.permissions import get_managed_projects
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.scheme_files import read_scheme
from crowdgold_core.formats.uploads import save_temporary_upload
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.ui.parameters import parse_unsigned_int
from quality.services.projects import start_project

# The settings that the form of a clause project prefills from its sentence project.
INHERITED_SETTINGS = ("crowd", "judgments", "policy", "pay")


@lead_required
def create_new_project(request: AuthenticatedRequest) -> HttpResponse:
    initial = {name: request.GET[name] for name in ("corpus", "unit", "source", "name") if name in request.GET}
    source = get_managed_projects(request.user).filter(pk=parse_unsigned_int(initial.get("source", "")) or 0).first()
    inherited = {name: getattr(source, name) for name in INHERITED_SETTINGS} if source else {}
    form = NewProjectForm(request.user, request.POST or None, request.FILES or None, initial=initial | inherited)
    if form.is_valid():
        arguments = dict(form.cleaned_data)
        if arguments["unit"] != Project.Unit.CLAUSE:
            arguments["source"] = None
        if arguments["source"]:
            arguments["currency"] = arguments["source"].currency
        choice, labels, question = arguments.pop("scheme"), arguments.pop("labels"), arguments.pop("question")
        try:
            scheme = _build_selected_scheme(choice, labels, question, arguments.pop("scheme_file"), arguments["source"])
            _, job = start_project(request.user, scheme=scheme, **arguments)
            return redirect("job", job.pk)
        except UserError as error:
            form.add_error(None, str(error))
    return render(request, "quality/new_project.html", {"form": form}, status=400 if form.errors else 200)


def _build_selected_scheme(choice: str, labels: str, question: str, file: Any, source: Project | None) -> Scheme:
    if source:
        return source.scheme
    if choice == CUSTOM_LABELS_CHOICE:
        values = tuple(AttributeValue(line.strip()) for line in labels.splitlines() if line.strip())
        if len(values) < 2:
            raise UserError("Give at least two labels, one per line.")
        return Scheme("own labels", (Layer("item", attributes=(Attribute("label", values),)),), question=question)
    if choice == SCHEME_FILE_CHOICE:
        if file is None:
            raise UserError("Choose the scheme's file.")
        with save_temporary_upload(file) as scheme_file:
            return read_scheme(scheme_file)
    return load_scheme(choice)
