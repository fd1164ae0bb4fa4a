"""The page on which a lead compares submissions and fees with what the platform shows."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.forms.join_links import JoinLinkFeesForm
from annotation.models import Entrance, Project
from annotation.permissions import project_lead_required
from annotation.services.pay import corrections
from annotation.services.pay.charges import compute_charge, get_usage
from annotation.services.pay.reservations import release_overdue_reservations
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.formatting import format_count
from crowdgold_core.ui.pagination import paginate_by_key
from crowdgold_core.ui.parameters import parse_unsigned_int


@project_lead_required
def list_submissions(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        try:
            apply_change = _save_fees if "entrance" in request.POST else _save_statuses
            messages.success(request, apply_change(request, project))
        except UserError as error:
            messages.error(request, str(error))
        return redirect(request.get_full_path())
    release_overdue_reservations(project.pk)
    search_text = request.GET.get("q", "").strip().replace("\0", "")
    submissions = project.submissions.select_related("worker").prefetch_related("entrance")
    if search_text:
        submissions = submissions.filter(
            Q(worker__name__icontains=search_text) | Q(study_id=search_text) | Q(session_id=search_text)
        )
    page = paginate_by_key(request, submissions)
    entrances = project.entrances.filter(kind__in=Entrance.PLATFORM_KINDS).order_by("-pk")
    context = {
        "project": project,
        "page": page,
        "search": search_text,
        "rows": [(submission, compute_charge(get_usage(submission), submission.entrance)) for submission in page],
        "statuses": corrections.FINAL_STATUS_CHOICES,
        "fee_forms": [
            JoinLinkFeesForm(instance=entrance, auto_id=f"entrance-{entrance.pk}-%s") for entrance in entrances
        ],
    }
    return render(request, "annotation/submissions.html", context)


def _save_statuses(request: AuthenticatedRequest, project: Project) -> str:
    submission_ids = [parse_unsigned_int(value) or 0 for value in request.POST.getlist("submission")]
    corrections.set_submission_statuses(project, submission_ids, request.POST.get("status", ""), request.user)
    return f"Set the status of {format_count(len(submission_ids), 'submission')}."


def _save_fees(request: AuthenticatedRequest, project: Project) -> str:
    entrance = get_object_or_404(project.entrances, pk=parse_unsigned_int(request.POST["entrance"]))
    form = JoinLinkFeesForm(request.POST)
    if not form.is_valid():
        raise UserError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    corrections.set_join_link_fees(entrance, request.user, **form.cleaned_data)
    return "Saved the fees. The ledger and the budget now use them for all of this link's work."
