from typing import Any

from django.urls import reverse

from annotation.models import Project
from annotation.services.projects import create_items, mark_project_ready
from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job
from quality.services.gold.clause_gold import derive_clause_gold, validate_source_project


def start_clause_gold_job(project: Project, source: Project, user: User) -> Job:
    validate_source_project(project, source)
    title = f"Give {project.name} its clauses, and gold from {source.name}"
    return enqueue_job(run_clause_gold_job, title=title, user=user, project_id=project.pk, source_id=source.pk)


@register_job("quality.take_gold")
def run_clause_gold_job(job: Job, source_id: int) -> dict[str, Any]:
    project = Project.objects.get(pk=job.project_id or 0)
    if not project.ready:
        # The project stays closed, or a worker could be assigned the sentences that are about to be excluded.
        create_items(project, job.report_progress, mark_ready=False)
    try:
        result = derive_clause_gold(project, Project.objects.get(pk=source_id), job.user)
    finally:
        mark_project_ready(project)
    return {"message": str(result), "url": reverse("project", args=[project.pk])}
