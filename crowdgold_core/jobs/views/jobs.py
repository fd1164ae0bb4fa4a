from django.contrib.auth.decorators import login_required
from django.http import FileResponse, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.jobs import progress
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.permissions import get_authorized_job, get_visible_job
from crowdgold_core.jobs.services import execution, queue, results
from crowdgold_core.ui.pagination import paginate_by_key


@never_cache
@login_required
def show_job(request: AuthenticatedRequest, job_id: int) -> HttpResponse:
    job = get_visible_job(request.user, job_id)
    redirect_url = "" if any(map(job.result.get, ("file", "message", "warnings"))) else job.result.get("url")
    if redirect_url and "X-Live" not in request.headers:
        return HttpResponseRedirect(redirect_url)
    context = {
        "job": job,
        "onward": redirect_url,
        "unfinished": job.state in execution.UNFINISHED_JOB_STATES,
        "progress": progress.read_progress(job.pk),
        "unattended": results.is_job_unattended(job),
    }
    return render(request, "jobs/job.html", context)


@login_required
def download_job_file(request: AuthenticatedRequest, job_id: int) -> FileResponse:
    return results.build_file_response(get_authorized_job(request.user, job_id))


@require_POST
@login_required
def retry_job(request: AuthenticatedRequest, job_id: int) -> HttpResponse:
    queue.requeue_failed_job(get_authorized_job(request.user, job_id), request.user)
    return redirect("job", job_id)


@login_required
def list_jobs(request: AuthenticatedRequest) -> HttpResponse:
    visible_jobs = Job.objects.all() if request.user.is_admin else request.user.jobs.all()
    return render(
        request, "jobs/jobs.html", {"page": paginate_by_key(request, visible_jobs.select_related("user"), order="-id")}
    )
