from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.models import Project
from annotation.permissions import get_managed_projects, project_lead_required
from annotation.selectors.project_status import get_project_status
from annotation.services.enrollment.worker_sessions import get_accessible_project_ids
from annotation.services.workers import join_project
from crowdgold.apps.pilots.services.pilots import get_accessible_pilots
from crowdgold.apps.system.demo.study import create_demo
from crowdgold.apps.system.tasks.demo import DEMO_CROWD_JOB_NAME, run_demo_crowd
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.execution import UNFINISHED_JOB_STATES
from crowdgold_core.jobs.services.queue import enqueue_job
from crowdgold_core.ui.pagination import paginate_by_key


@login_required
def show_home(request: AuthenticatedRequest) -> HttpResponse:
    page = paginate_by_key(
        request,
        get_managed_projects(request.user).filter(round__isnull=True).select_related("queue", "corpus"),
        size=24,
    )
    accessible_ids = get_accessible_project_ids(request.session, request.user)
    workers = request.user.workers.filter(project__in=accessible_ids, project__round__isnull=True)
    pilots = get_accessible_pilots(request.user)
    if not request.user.has_usable_password():
        pilots = pilots.filter(rounds__project__in=accessible_ids).distinct()
    context = {
        "page": page,
        "projects": [(project, get_project_status(project)) for project in page],
        "pilots": pilots.order_by("-pk"),
        "has_demo": get_managed_projects(request.user).filter(demo=True).exists(),
        "workers": workers.select_related("project").order_by("-pk"),
    }
    return render(request, "crowdgold/home.html", context)


@lead_required
@require_POST
def start_demo(request: AuthenticatedRequest) -> HttpResponse:
    project = create_demo(request.user)[0]
    join_project(project, request.user)
    return redirect("work", project.pk)


@project_lead_required
@require_POST
def start_demo_crowd(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if not project.demo:
        raise Http404
    Project.objects.filter(pk=project.pk).update(simulated=True)  # so that the page shows it at once
    if not Job.objects.filter(
        name=DEMO_CROWD_JOB_NAME, project_id=project.pk, state__in=UNFINISHED_JOB_STATES
    ).exists():
        enqueue_job(
            run_demo_crowd, title="A simulated crowd finishes the demo", user=request.user, project_id=project.pk
        )
    messages.info(request, "Started a simulated crowd of 16 workers, 4 of them spammers.")
    return redirect("project", project.pk)
