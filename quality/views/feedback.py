from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold_core import limits
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.ui.pagination import paginate_by_key
from crowdgold_core.ui.redirects import safe_redirect
from quality.forms.gold import get_text_field
from quality.selectors.suspect_gold import get_gold_statistics
from quality.services.gold import disputes


@project_lead_required
def list_feedback(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    filter_name = request.GET.get("show", "open")
    page = paginate_by_key(request, disputes.filter_feedback(project, filter_name), order="-id", size=25)
    gold_statistics = get_gold_statistics(project, {entry.item_id for entry in page})
    context = {
        "project": project,
        "scheme": project.scheme,
        "page": page,
        "rows": [(entry, gold_statistics.get(entry.item_id)) for entry in page],
        "show": filter_name,
        "lists": [
            (name, project.feedback.filter(**filters).count()) for name, filters in disputes.FEEDBACK_FILTERS.items()
        ],
        "note_length": limits.MAX_NOTE_LENGTH,
    }
    return render(request, "quality/gold/feedback.html", context)


@project_lead_required
@require_POST
def close_feedback_entry(request: AuthenticatedRequest, project: Project, feedback_id: int) -> HttpResponse:
    entry = get_object_or_404(project.feedback, pk=feedback_id)
    disputes.close_feedback(entry, get_text_field(request.POST, "reply"), request.user)
    reply_notice = f" {entry.worker.name} can read your answer on their own page." if entry.reply else ""
    messages.success(request, f"The {entry.kind} is {entry.verdict}.{reply_notice}")
    return safe_redirect(request.POST.get("next", ""), reverse("project-feedback", args=[project.pk]))
