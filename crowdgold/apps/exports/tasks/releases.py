from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.text import slugify

from annotation.models import Project
from crowdgold.apps.exports.selectors.release_projects import get_release_projects
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job

RELEASE_JOB_NAME = "quality.release"


def start_release(project: Project, others: list[int], seed: int, user: User) -> Job:
    selected_projects = get_release_projects(user, project, others)
    title = f"Release {' and '.join(selected_project.name for selected_project in selected_projects)}"
    # A project's jobs are open to all its leads, who need not lead the others.
    owner_project_id = project.pk if len(selected_projects) == 1 else None
    with write_transaction():
        for selected_project in selected_projects:
            audit.record_event(user, "project.released", selected_project.pk, seed=seed)
        arguments = {"main": project.pk, "others": others, "seed": seed}
        return enqueue_job(run_release_job, title=title, user=user, project_id=owner_project_id, **arguments)


def get_release_jobs(project: Project, user: User) -> QuerySet[Job]:
    is_visible = Q(project_id=project.pk) | Q(project_id=None, user=user, arguments__main=project.pk)
    return Job.objects.filter(is_visible, name=RELEASE_JOB_NAME, state=Job.State.DONE).order_by("-pk")


@register_job(RELEASE_JOB_NAME)
def run_release_job(job: Job, main: int, others: list[int], seed: int) -> dict[str, Any]:
    from crowdgold.apps.exports.services.releases.writer import create_release

    # Permissions are checked again, since a job may be retried long after it was enqueued.
    selected_projects = get_release_projects(job.user, Project.objects.filter(pk=main).first(), others)
    simulated_suffix = "-simulated" if any(selected_project.simulated for selected_project in selected_projects) else ""
    name = f"{slugify(selected_projects[0].name)[:60] or 'corpus'}-release{simulated_suffix}.zip"
    path = settings.FILES / "releases" / str(job.pk) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    result = create_release(selected_projects, path, seed, job.report_progress)
    return {
        "file": path.relative_to(settings.FILES).as_posix(),
        "name": name,
        "message": " ".join(summary.line for summary in result.summaries),
        "fingerprint": result.fingerprint,
        "methods": result.methods,
        "url": reverse("project-release", args=[main]),
    }
