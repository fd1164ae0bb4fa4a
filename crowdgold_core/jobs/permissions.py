"""Permission checks for viewing, retrying and downloading jobs."""

from collections.abc import Callable

from django.core.exceptions import PermissionDenied
from django.http import Http404

from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.models import Job

ProjectLeadCheck = Callable[[User, int], bool]
_project_lead_checks: list[ProjectLeadCheck] = []


def register_project_lead_check(rule: ProjectLeadCheck) -> ProjectLeadCheck:
    """Register `rule(user, project_id)`, by which a higher layer reports whether `user` leads the project."""
    _project_lead_checks.append(rule)
    return rule


def _can_manage_job(user: User, job: Job) -> bool:
    return user.is_admin or (
        job.project_id is not None and any(check(user, job.project_id) for check in _project_lead_checks)
    )


def get_visible_job(user: User, job_id: int) -> Job:
    """Return the job `job_id` if `user` created it, leads its project or is an admin. Otherwise raise `Http404`."""
    job = Job.objects.filter(pk=job_id).first()
    if job is None or not (job.user_id == user.pk or _can_manage_job(user, job)):
        raise Http404
    return job


def get_authorized_job(user: User, job_id: int) -> Job:
    """Return the job `job_id` for a retry or download, which requires that `user` still has lead access to it."""
    job = get_visible_job(user, job_id)
    if not (user.is_lead if job.project_id is None else _can_manage_job(user, job)):
        raise PermissionDenied("You no longer have the access that this job needs.")
    return job
