"""The scheme editor: a project's labels, layers and guidelines, and their versions."""

from itertools import pairwise
from typing import Any

import msgspec
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST
from msgspec.structs import replace

from annotation.models import Project
from annotation.permissions import project_lead_required
from annotation.services.scheme_versions import lock_scheme, revise_scheme
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.mae.writer import MaeWriter
from crowdgold_core.formats.scheme_files import format_scheme_json, is_label_table, read_scheme
from crowdgold_core.formats.uploads import save_temporary_upload
from crowdgold_core.schemes.changes import describe_changes
from crowdgold_core.schemes.loading import list_preset_names, load_scheme, serialize_scheme
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.scheme_validation import check_scheme
from quality.services.gold.effects import ProjectEffect, get_visible_effects, preview_scheme

MAX_LISTED_VERSIONS = 30


@project_lead_required
def edit_scheme(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        return _upload_scheme(request, project) if "file" in request.FILES else _save_scheme(request, project)
    if (preset := request.GET.get("preset")) in list_preset_names():
        return _render_editor(request, project, load_scheme(preset), source=f"the preset {preset}")
    return _render_editor(request, project, project.scheme)


@project_lead_required
def show_scheme_version(request: AuthenticatedRequest, project: Project, number: int) -> HttpResponse:
    version = get_object_or_404(project.scheme_versions, number=number)
    return _render_editor(request, project, version.scheme, source=f"version {number}")


@project_lead_required
def download_scheme(request: AuthenticatedRequest, project: Project, number: int) -> HttpResponse:
    scheme = get_object_or_404(project.scheme_versions, number=number).scheme
    if request.GET.get("format") == "mae":
        response, suffix = (
            HttpResponse(MaeWriter(scheme).format_definition(), content_type="text/plain; charset=utf-8"),
            "dtd",
        )
    else:
        response, suffix = HttpResponse(format_scheme_json(scheme), content_type="application/json"), "json"
    response["Content-Disposition"] = content_disposition_header(True, f"scheme-v{number}.{suffix}") or ""
    return response


@project_lead_required
@require_POST
def preview_guidelines(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    scheme = _decode_submitted_scheme(request.body)
    check_scheme(scheme)
    return render(request, "annotation/work_guidelines.html", {"scheme": scheme})


def _save_scheme(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    scheme = _decode_submitted_scheme(request.POST.get("scheme", ""))
    confirmed = request.POST.get("confirmed")
    try:
        _check_version(request, project, scheme)
        if confirmed == "no":
            return _render_editor(request, project, scheme)
        if confirmed != "yes" and (effects := preview_scheme(project, scheme)):
            return _render_confirmation(request, project, effects)
        with lock_scheme(project):
            version = project.scheme_version
            _check_version(request, project, scheme)
            revise_scheme(project, scheme, request.user)
    except UserError as error:
        return _render_editor(request, project, scheme, error_message=str(error))
    if project.scheme_version == version:
        messages.info(request, "Nothing had changed.")
    else:
        messages.success(request, f"Saved as version {project.scheme_version}. Annotators see it with their next HIT.")
    return redirect("project-scheme", project.pk)


def _check_version(request: AuthenticatedRequest, project: Project, scheme: Scheme) -> None:
    if request.POST.get("version") != str(project.scheme_version) and scheme != project.scheme:
        raise UserError(
            f"Version {project.scheme_version} was saved while you were editing; the history below says what it "
            "changed. Save again to replace it with yours."
        )


def _render_confirmation(request: AuthenticatedRequest, project: Project, effects: list[ProjectEffect]) -> HttpResponse:
    context = {
        "project": project,
        "question": "Save this scheme?",
        "caption": f"Save as version {project.scheme_version + 1}",
        "fields": {"scheme": request.POST["scheme"], "version": project.scheme_version},
        "effects": get_visible_effects(effects, request.user),
    }
    return render(request, "quality/gold/confirm.html", context)


def _upload_scheme(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    upload = request.FILES.getlist("file")[0]
    try:
        scheme = _read_upload(upload, project.scheme)
    except UserError as error:
        return _render_editor(request, project, project.scheme, error_message=str(error))
    return _render_editor(request, project, scheme, source=upload.name or "")


def _read_upload(upload: UploadedFile, current: Scheme) -> Scheme:
    with save_temporary_upload(upload) as path:
        scheme = read_scheme(path)
    if is_label_table(path) and current.label_attribute:
        # A table holds only labels, so the question and the guidelines stay.
        attribute = replace(current.label_attribute, values=scheme.layers[0].attributes[0].values, default=None)
        return replace(current, layers=(replace(current.layers[0], attributes=(attribute,)),))
    return scheme


def _decode_submitted_scheme(scheme_json: str | bytes) -> Scheme:
    """Decode `scheme_json` without validating it, so that the editor can show an invalid scheme with its error."""
    try:
        return msgspec.json.decode(scheme_json, type=Scheme)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"This is not a scheme: {error}.") from None


def _render_editor(
    request: AuthenticatedRequest, project: Project, scheme: Scheme, *, source: str = "", error_message: str = ""
) -> HttpResponse:
    context = {
        "project": project,
        "draft": serialize_scheme(scheme),
        "unsaved": scheme != project.scheme,
        "source": source,
        "problem": error_message,
        "presets": list_preset_names(),
        "history": _get_version_history(project),
    }
    return render(request, "annotation/scheme.html", context, status=400 if error_message else 200)


def _get_version_history(project: Project) -> list[dict[str, Any]]:
    versions = list(project.scheme_versions.select_related("author").order_by("-number")[: MAX_LISTED_VERSIONS + 1])
    return [
        {
            "version": version,
            "changes": describe_changes(previous_version.scheme, version.scheme) if previous_version else [],
        }
        for version, previous_version in pairwise([*versions, None])
        if version
    ][:MAX_LISTED_VERSIONS]
