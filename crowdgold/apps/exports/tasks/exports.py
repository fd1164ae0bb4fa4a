from typing import Any

from django.conf import settings
from django.utils.text import slugify

from annotation.models import Project
from crowdgold.apps.exports.services.exports.writer import EXPORT_FORMATS, export_project, validate_export_format
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job
from crowdgold_core.ui.formatting import format_count

EXPORT_JOB_NAME = "quality.export"


def start_export(project: Project, format_name: str, user: User) -> Job:
    title = f"Export {project.name} as {validate_export_format(project, format_name).title}"
    audit.record_event(user, "project.exported", project.pk, format=format_name)
    return enqueue_job(run_export_job, title=title, user=user, project_id=project.pk, name=format_name)


@register_job(EXPORT_JOB_NAME)
def run_export_job(job: Job, name: str) -> dict[str, Any]:
    project = Project.objects.get(pk=job.project_id or 0)
    relative_path = f"exports/{job.pk}{EXPORT_FORMATS[name].suffix}"
    (settings.FILES / "exports").mkdir(exist_ok=True)
    result = export_project(project, name, settings.FILES / relative_path, job.report_progress)
    message = f"{format_count(result.rows, 'row')}."
    if result.undecided:
        undecided = format_count(result.undecided, "item is", "items are")
        message += f" {undecided} undecided: see the export “{EXPORT_FORMATS['undecided'].title}”."
    # SBHM and CBHM have no column for the aggregation method, so any but ACC>=2 goes into the file name.
    aggregation_suffix = "" if project.rule == Project.Aggregation.ACC2 else f"-{project.rule}"
    stem = f"{slugify(project.name) or 'project'}-{name}{aggregation_suffix}{'-simulated' if project.simulated else ''}"
    return {"file": relative_path, "name": stem + EXPORT_FORMATS[name].suffix, "message": message}
