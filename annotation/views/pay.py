"""Views for the ledger and payout files."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.models import Entrance, Project
from annotation.permissions import project_lead_required
from annotation.services.pay import ledger, payouts, rates
from annotation.services.pay.reservations import release_overdue_reservations
from crowdgold_core.accounts.permissions import AuthenticatedRequest
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.downloads import build_csv_download, build_text_download
from crowdgold_core.ui.formatting import format_count
from crowdgold_core.ui.pagination import paginate_by_key
from crowdgold_core.ui.parameters import parse_unsigned_int


@project_lead_required
def manage_pay(request: AuthenticatedRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        try:
            messages.success(request, _apply_payout_action(request, project))
        except UserError as error:
            messages.error(request, str(error))
        return redirect("project-pay", project.pk)
    release_overdue_reservations(project.pk)
    workers = ledger.prefetch_payments(project.workers.all())
    if "csv" in request.GET:
        return build_csv_download(
            "ledger.csv", *ledger.build_ledger_table(ledger.compute_accounts(workers.order_by("pk")))
        )
    page = paginate_by_key(request, workers)
    context = {
        "project": project,
        "page": page,
        "accounts": ledger.compute_accounts(page),
        "totals": ledger.compute_totals(project),
        "rate": rates.compute_hourly_rate(project),
        "has_platform": project.entrances.filter(kind__in=Entrance.PLATFORM_KINDS).exists(),
        "channels": payouts.summarize_channels(project),
        "payouts": payouts.get_payouts_with_totals(project).order_by("-pk"),
    }
    return render(request, "annotation/pay.html", context)


def _apply_payout_action(request: AuthenticatedRequest, project: Project) -> str:
    """Confirm, void or write payouts, and return the message for the lead."""
    if "confirm" in request.POST:
        payout = get_object_or_404(project.payouts, pk=parse_unsigned_int(request.POST["confirm"]))
        payouts.confirm_payout(payout, request.user)
        return f"File {payout.pk} is confirmed as paid."
    if "void_and_remove_ids" in request.POST:
        payout = get_object_or_404(project.payouts, pk=parse_unsigned_int(request.POST["void_and_remove_ids"]))
        payouts.void_payout(payout, request.user, remove_erased_ids=True)
        return f"File {payout.pk} is voided, and its amounts are owed again. Erased workers' ids have left it."
    if "void" in request.POST:
        payout = get_object_or_404(project.payouts, pk=parse_unsigned_int(request.POST["void"]))
        message = f"File {payout.pk} is voided, and its amounts are owed again."
        if payouts.void_payout(payout, request.user):
            return f"{message} The lines of erased workers have moved to a new file, since only it has their ids."
        return message
    new_payouts = payouts.create_payouts(project, request.POST.get("channel", ""), request.user)
    return f"Wrote {format_count(len(new_payouts), 'file')}. Confirm a file once it is paid, or void it."


@project_lead_required
def download_payout(request: AuthenticatedRequest, project: Project, payout_id: int) -> HttpResponse:
    return build_text_download(*payouts.render_payout_file(get_object_or_404(project.payouts, pk=payout_id)))
