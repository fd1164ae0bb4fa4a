from typing import Any

from django.urls import reverse

from annotation.models import Project
from annotation.services.projects import create_items
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job


def enqueue_item_creation(project: Project, user: User) -> Job:
    if project.ready:
        audit.record_event(user, "project.extended", project.pk)
    return enqueue_job(
        create_project_items, title=f"Make the items of {project.name}", user=user, project_id=project.pk
    )


@register_job("annotation.stock")
def create_project_items(job: Job) -> dict[str, Any]:
    project = Project.objects.get(pk=job.project_id or 0)
    return {"items": create_items(project, job.report_progress), "url": reverse("project", args=[project.pk])}
