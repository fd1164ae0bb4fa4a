from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.models import Project
from annotation.permissions import project_lead_required
from annotation.services.projects import update_project_settings
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.formatting import format_count
from crowdgold_core.ui.parameters import parse_unsigned_int
from quality.dashboards.alert_context import AlertContext
from quality.dashboards.alerts import get_alerts
from quality.dashboards.context import build_metrics_context
from quality.dashboards.onboarding import get_clause_project_url, get_onboarding_steps

MAX_LISTED_WORKERS = 20


@project_lead_required
def show_project_overview(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    context = build_metrics_context(project)
    alert_context = AlertContext(project, context["figures"])
    # A quarter of the rows are reserved for tainted workers, however few judgments they have.
    workers = project.workers.order_by(F("judgment_count").desc(), "pk")
    tainted_workers = list(workers.filter(tainted=True)[: MAX_LISTED_WORKERS // 4])
    other_workers = workers.exclude(pk__in=[worker.pk for worker in tainted_workers])[
        : MAX_LISTED_WORKERS - len(tainted_workers)
    ]
    context |= {
        "now": alert_context,
        "aside": alert_context.figures["items"] - alert_context.queue.items if alert_context.figures else 0,
        "needs": get_alerts(alert_context),
        "steps": get_onboarding_steps(alert_context),
        "clause_project": get_clause_project_url(alert_context),
        "workers": [*other_workers, *tainted_workers],
    }
    return render(request, "quality/dashboards/overview.html", context)


@project_lead_required
@require_POST
def reduce_judgments_per_item(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if (judgment_count := parse_unsigned_int(request.POST.get("judgments", ""))) is None:
        raise UserError("Give the number of judgments as a whole number.")
    update_project_settings(project, request.user, judgments=judgment_count)
    messages.success(request, f"An item now takes {format_count(project.judgments, 'judgment')}.")
    return redirect("project", project.pk)
