from typing import Any

from django import forms
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold.apps.exports.selectors.release_projects import get_related_projects
from crowdgold.apps.exports.tasks.releases import get_release_jobs, start_release
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.scoring.splits import DEFAULT_SEED, MAX_SEED
from quality.models import Result
from quality.selectors.adjudication_queue import count_adjudication_queue


class ReleaseForm(forms.Form):
    others = forms.ModelMultipleChoiceField(
        Project.objects.none(), required=False, widget=forms.CheckboxSelectMultiple, label="Release it together with"
    )
    seed = forms.IntegerField(
        min_value=0,
        max_value=MAX_SEED,
        initial=DEFAULT_SEED,
        label="Seed of the split",
        help_text="80/10/10, keeping a sentence with its clauses and its duplicates.",
        widget=forms.NumberInput({"class": "short"}),
    )

    def __init__(self, data: Any, project: Project, user: User) -> None:
        decided_results = Result.objects.filter(project=OuterRef("pk"), state=Result.State.DECIDED)
        related_projects = (
            get_related_projects(project, user).filter(Exists(decided_results)).exclude(pk=project.source_id or 0)
        )
        super().__init__(
            data,
            initial={
                "others": [
                    related_project for related_project in related_projects if related_project.source_id == project.pk
                ]
            },
        )
        self.fields["others"].queryset = related_projects  # type: ignore[attr-defined]
        if not related_projects:
            del self.fields["others"]


@project_lead_required
def create_project_release(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    form = ReleaseForm(request.POST if request.method == "POST" else None, project, request.user)
    if form.is_valid():
        other_ids = [other_project.pk for other_project in form.cleaned_data.get("others", ())]
        return redirect("job", start_release(project, other_ids, form.cleaned_data["seed"], request.user).pk)
    context = {
        "project": project,
        "form": form,
        "any_decided": project.results.filter(state=Result.State.DECIDED).exists(),
        "unfinished": project.queue.items - project.queue.finished,
        "disagreements": count_adjudication_queue(project),
        "earlier": get_release_jobs(project, request.user)[:8],
    }
    return render(request, "quality/release.html", context)
