from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold.apps.exports.services.exports.standoff import STANDOFF_FORMATS
from crowdgold.apps.exports.services.exports.writer import ExportFormat, get_supported_formats
from crowdgold.apps.exports.tasks.exports import EXPORT_JOB_NAME, start_export
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.jobs.models import Job
from quality.models import Result


@project_lead_required
def create_export(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        return redirect("job", start_export(project, request.POST.get("format", ""), request.user).pk)
    context = {
        "project": project,
        "groups": _group_formats(_get_offered_formats(project)),
        "any_decided": project.results.filter(state=Result.State.DECIDED).exists(),
        "earlier": Job.objects.filter(project_id=project.pk, name=EXPORT_JOB_NAME, state=Job.State.DONE).order_by(
            "-pk"
        )[:8],
    }
    return render(request, "quality/export.html", context)


def _get_offered_formats(project: Project) -> dict[str, ExportFormat]:
    """Return the formats for `project`'s page: no span formats for labels, and no one-label layout for multi-label."""
    formats = get_supported_formats(project)
    label_attribute = project.scheme.label_attribute
    if label_attribute is None:
        return formats
    hidden_names = {*STANDOFF_FORMATS, "sbhm", "cbhm"} if label_attribute.multiple else set(STANDOFF_FORMATS)
    return {name: export_format for name, export_format in formats.items() if name not in hidden_names}


def _group_formats(formats: dict[str, ExportFormat]) -> list[tuple[str, list[tuple[str, ExportFormat]]]]:
    detail_formats = ("judgments", "undecided")
    groups = {
        "The final corpus": [name for name in formats if name not in (*detail_formats, *STANDOFF_FORMATS)],
        "Judgments and undecided items": detail_formats,
        "For other annotation tools": STANDOFF_FORMATS,
    }
    return [(title, [entry for entry in formats.items() if entry[0] in names]) for title, names in groups.items()]
