"""Views that list the gold pool, add to it in bulk and audit it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Project
from annotation.permissions import project_lead_required
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.charts import ChartBar, render_bar_chart
from crowdgold_core.ui.formatting import percent
from crowdgold_core.ui.pagination import paginate_by_key
from quality.forms.gold import GoldPromotionForm, GoldSourceForm, GoldUploadForm
from quality.selectors import gold_pool
from quality.services.gold.additions import add_uploaded_gold
from quality.services.gold.audit import audit_gold_pool
from quality.services.gold.disputes import count_open_disputes
from quality.services.gold.leakage import BASELINE_DETECTION_RATE
from quality.services.gold.promotion import get_default_promotion_count, preview_promotion
from quality.tasks.clause_gold import start_clause_gold_job
from quality.tasks.gold import start_gold_promotion

MAX_NOTES = 12


@project_lead_required
def list_gold(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    form_data, add_method = request.POST, request.POST.get("way")
    upload_form = GoldUploadForm(form_data, request.FILES) if add_method == "file" else GoldUploadForm()
    promotion_form = GoldPromotionForm(
        form_data if add_method == "grow" else None, initial={"count": get_default_promotion_count(project)}
    )
    source_form = GoldSourceForm(project, request.user, form_data if add_method == "take" else None)
    try:
        if upload_form.is_valid():
            result = add_uploaded_gold(project, upload_form.cleaned_data["file"], request.user)
            messages.success(request, str(result.added))
            for note in result.notes[:MAX_NOTES]:
                messages.warning(request, note)
            return redirect("project-gold", project.pk)
        if promotion_form.is_valid():
            return _promote_items(request, project, **promotion_form.cleaned_data)
        if source_form.is_valid():
            return redirect("job", start_clause_gold_job(project, source_form.cleaned_data["source"], request.user).pk)
    except UserError as error:
        messages.error(request, f"{error} Nothing was added.")
    filter_name, search = request.GET.get("show", ""), request.GET.get("q", "")
    page = paginate_by_key(request, gold_pool.filter_gold(project, filter_name, search), order="-item_id")
    context = {
        "project": project,
        "scheme": project.scheme,
        "page": page,
        "entries": gold_pool.get_gold_entries(project, page.rows),
        "lists": gold_pool.GOLD_FILTERS.items(),
        "show": filter_name,
        "search": search,
        "size": project.gold_in_use.count(),
        "suspects": len(gold_pool.get_cached_suspect_ids(project)),
        "contests": count_open_disputes(project),
        "upload": upload_form,
        "growth": promotion_form if project.queue.finished else None,
        "source": source_form if project.unit == Project.Unit.CLAUSE and source_form.sources.exists() else None,
    }
    return render(request, "quality/gold/pool.html", context, status=400 if add_method else 200)


def _promote_items(
    request: AuthenticatedRequest, project: Project, count: int, previewed_size: int | None
) -> HttpResponse:
    if previewed_size is not None:
        return redirect("job", start_gold_promotion(project, count, request.user, previewed_size).pk)
    context = {
        "project": project,
        "scheme": project.scheme,
        "growth": preview_promotion(project, count),
        "previewed_size": project.gold.count(),
    }
    return render(request, "quality/gold/growth.html", context)


@project_lead_required
def show_gold_audit(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    audit = audit_gold_pool(project)
    scores = [ChartBar(baseline.label or "nothing marked", baseline.score) for baseline in audit.clickers]
    title = "Score for always giving one answer"
    context = {
        "project": project,
        "scheme": project.scheme,
        "audit": audit,
        "telling": [feature for feature in audit.looks if feature.telling],
        "luck": BASELINE_DETECTION_RATE,
        "chart": render_bar_chart(title, scores, format_value=percent, limits=(0, 1), labels=project.scheme.labels),
    }
    return render(request, "quality/gold/audit.html", context)
