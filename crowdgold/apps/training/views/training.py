from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Project
from annotation.permissions import get_managed_projects, project_lead_required
from classifier.dataset import MIN_ITEM_COUNT
from crowdgold.apps.training.forms import FileTrainingForm, ProjectTrainingForm
from crowdgold.apps.training.permissions import get_visible_models
from crowdgold.apps.training.selectors.datasets import get_untrainable_reason
from crowdgold.apps.training.tasks.training import (
    FILE_TRAINING_JOB_NAME,
    PROJECT_TRAINING_JOB_NAME,
    enqueue_file_training,
    enqueue_project_training,
)
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.execution import UNFINISHED_JOB_STATES
from crowdgold_core.ui.pagination import paginate_by_key
from quality.models import Result


def _get_unfinished_training_jobs() -> QuerySet[Job]:
    return Job.objects.filter(
        name__in=[FILE_TRAINING_JOB_NAME, PROJECT_TRAINING_JOB_NAME], state__in=UNFINISHED_JOB_STATES
    ).order_by("pk")


@lead_required
def list_models(request: AuthenticatedRequest) -> HttpResponse:
    form = FileTrainingForm(request.POST, request.FILES) if request.method == "POST" else FileTrainingForm()
    if form.is_valid():
        return redirect("job", enqueue_file_training(request.user, **form.cleaned_data).pk)
    context = {
        "form": form,
        "page": paginate_by_key(request, get_visible_models(request.user)),
        "under_way": _get_unfinished_training_jobs().filter(user=request.user),
        "projects": [
            project
            for project in get_managed_projects(request.user).order_by("-pk")[:20]
            if not get_untrainable_reason(project)
        ],
    }
    return render(request, "classifier/models.html", context, status=400 if form.errors else 200)


@project_lead_required
def list_project_models(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    form = ProjectTrainingForm(project, request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        return redirect("job", enqueue_project_training(project, request.user, **form.cleaned_data).pk)
    context = {
        "project": project,
        "form": form,
        "page": paginate_by_key(request, get_visible_models(request.user).filter(project=project)),
        "under_way": _get_unfinished_training_jobs().filter(project_id=project.pk),
        "untrainable": get_untrainable_reason(project),
        "decided": project.results.filter(state=Result.State.DECIDED)[:MIN_ITEM_COUNT].count(),
        "least": MIN_ITEM_COUNT,
    }
    return render(request, "classifier/project_models.html", context, status=400 if form.errors else 200)
