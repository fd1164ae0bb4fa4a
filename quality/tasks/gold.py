from typing import Any

from django.urls import reverse

from annotation.models import Project
from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job
from quality.services.gold.promotion import promote_unanimous_items


def start_gold_promotion(project: Project, count: int, user: User, previewed_size: int | None = None) -> Job:
    """Add `count` gold to a pool of `previewed_size`, or of its present size if that is None."""
    title = f"Grow the gold of {project.name}"
    current_size = project.gold.count()
    size = count + (current_size if previewed_size is None else min(previewed_size, current_size))
    return enqueue_job(run_gold_promotion_job, title=title, user=user, project_id=project.pk, size=size)


@register_job("quality.grow_gold")
def run_gold_promotion_job(job: Job, size: int) -> dict[str, Any]:
    """Promote items until the pool has `size` gold items. A target size makes the job idempotent."""
    project = Project.objects.get(pk=job.project_id or 0)
    count = size - project.gold.count()
    message = str(promote_unanimous_items(project, count, job.user)) if count > 0 else "The pool has that size already."
    return {"message": message, "url": reverse("project-gold", args=[project.pk])}
