from typing import Any

from django.urls import reverse
from django.utils import timezone

from annotation.models import Project
from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job
from quality.services.planning import PlanAssumptions, compute_plan, validate_plan_inputs

PLAN_JOB_NAME = "quality.plan"


def start_plan(project: Project, assumptions: PlanAssumptions, user: User) -> Job:
    validate_plan_inputs(project, assumptions)
    return enqueue_job(
        run_plan_job, title=f"Plan {project.name}", user=user, project_id=project.pk, **vars(assumptions)
    )


def store_plan(project: Project, assumptions: PlanAssumptions, plan_data: dict[str, Any]) -> None:
    """Record a plan that was made outside a job as the project's last plan."""
    Job.objects.create(
        name=PLAN_JOB_NAME,
        title=f"Plan {project.name}",
        project_id=project.pk,
        arguments=vars(assumptions),
        state=Job.State.DONE,
        result=_build_result(project, plan_data),
        finished=timezone.now(),
    )


def _build_result(project: Project, plan_data: dict[str, Any]) -> dict[str, Any]:
    return {"plan": plan_data, "url": reverse("project-planner", args=[project.pk])}


def get_last_plan_job(project: Project) -> Job | None:
    return Job.objects.filter(project_id=project.pk, name=PLAN_JOB_NAME, state=Job.State.DONE).order_by("-pk").first()


@register_job(PLAN_JOB_NAME)
def run_plan_job(job: Job, **guesses: Any) -> dict[str, Any]:
    project = Project.objects.get(pk=job.project_id or 0)
    return _build_result(project, compute_plan(project, PlanAssumptions(**guesses), job.report_progress))
