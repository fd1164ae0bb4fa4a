from collections import defaultdict
from itertools import count
from typing import TYPE_CHECKING, Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.models import Project, Worker
from annotation.services.project_deletion import describe_unpaid_work
from crowdgold.apps.pilots.forms import PilotForm
from crowdgold.apps.pilots.selectors.annotators import list_pilot_annotators
from crowdgold.apps.pilots.services import pilots
from crowdgold.apps.pilots.tasks.pilots import get_failed_sample_job, start_main_job, start_pilot
from crowdgold_core import limits
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.charts import ChartBar, render_bar_chart
from crowdgold_core.ui.downloads import build_csv_download
from crowdgold_core.ui.parameters import parse_unsigned_int
from quality.metrics.display import is_interval_reliable
from quality.models import Pilot
from quality.selectors.pilot_arms import PilotArm, read_arms

if TYPE_CHECKING:
    from crowdgold_core.scoring.agreement import AgreementEstimate


@lead_required
def list_pilots(request: AuthenticatedRequest) -> HttpResponse:
    form = PilotForm(request.user, request.POST or None)
    if form.is_valid():
        try:
            return redirect("job", start_pilot(request.user, **form.get_pilot_arguments())[1].pk)
        except UserError as error:
            form.add_error(None, str(error))
    context = {"form": form, "pilots": pilots.get_managed_pilots(request.user).select_related("corpus").order_by("-pk")}
    return render(request, "quality/pilots.html", context, status=400 if form.errors else 200)


@login_required
@never_cache
def show_pilot(request: AuthenticatedRequest, pilot_id: int) -> HttpResponse:
    pilot = get_object_or_404(pilots.get_accessible_pilots(request.user), pk=pilot_id)
    is_lead, arms = pilots.get_managed_pilots(request.user).filter(pk=pilot_id).exists(), read_arms(pilot)
    if "csv" in request.GET:
        return build_csv_download("pilot.csv", *_build_labels_table(arms))
    viewer_workers = {
        worker.project_id: worker for worker in Worker.objects.filter(user=request.user, project__round__pilot=pilot)
    }
    main_jobs = list(pilot.main_jobs.select_related("project").order_by("pk"))
    paid_rounds = Project.objects.filter(round__pilot=pilot, queue__committed__gt=0) if is_lead else []
    context = {
        "pilot": pilot,
        "unpaid_warning": " ".join(filter(None, map(describe_unpaid_work, paid_rounds))),
        "failed_sample_job": is_lead and get_failed_sample_job(pilot),
        "main_jobs": main_jobs,
        "promoted_arms": {main_job.arm for main_job in main_jobs},
        "main_job_name": _suggest_main_job_name(pilot),
        "can_start_round": pilot.annotators.count() >= pilots.MIN_ANNOTATOR_COUNT,
        "leads_it": is_lead,
        "arms": [
            _build_arm_context(arm, viewer_workers.get(arm.last.project.pk), _get_label_order(arms)) for arm in arms
        ],
        "members": list_pilot_annotators(request, request.user, pilot, arms),
    }
    return render(request, "quality/pilot.html", context)


def _suggest_main_job_name(pilot: Pilot) -> str:
    """Return a name that no project has."""
    stem = f"{pilot.corpus.name[: limits.MAX_NAME_LENGTH - 20]} sentences"
    names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if not Project.objects.filter(name=name).exists())


def _get_label_order(arms: list[PilotArm]) -> list[str]:
    """Return the labels of all `arms` in one order, so that a label has the same color in every chart."""
    return list(dict.fromkeys(label for arm in arms for label in arm.scheme.labels))


def _build_kappa_bar(round_number: int, kappa: "AgreementEstimate") -> ChartBar:
    if not is_interval_reliable(kappa.low, kappa.high, kappa.items):
        return ChartBar(f"Round {round_number}", kappa.value)
    return ChartBar(f"Round {round_number}", kappa.value, low=kappa.low, high=kappa.high)


def _build_arm_context(arm: PilotArm, viewer_worker: Worker | None, label_order: list[str]) -> dict[str, Any]:
    round_bars = [
        _build_kappa_bar(pilot_round.number, pilot_round.kappa) for pilot_round in arm.rounds if pilot_round.judged
    ]
    counts, labels = arm.label_counts, arm.scheme.labels
    return {
        "arm": arm,
        "own_left": viewer_worker
        and not viewer_worker.tainted
        and arm.last.project.queue.items - viewer_worker.judgment_count,
        "kappa_chart": render_bar_chart("Kappa after each round", round_bars, limits=(0, 1)),
        "label_chart": render_bar_chart(
            "Labels given", [ChartBar(label, counts[label]) for label in labels], labels=label_order
        ),
    }


def _build_labels_table(arms: list[PilotArm]) -> tuple[list[str], list[list[Any]]]:
    return ["scheme", "round", "text", "genre", "annotator", "label", "write_in"], [
        [arm.scheme.name, number, sentence.text, sentence.genre, vote.annotator, vote.given_label, vote.write_in]
        for arm in arms
        for sentence in arm.sentences
        for number, answers in sentence.rounds.items()
        for vote in answers
    ]


@login_required
def show_discussion(request: AuthenticatedRequest, pilot_id: int, arm: int) -> HttpResponse:
    pilot = get_object_or_404(pilots.get_accessible_pilots(request.user), pk=pilot_id)
    if request.method == "POST":
        segment_id = parse_unsigned_int(request.POST.get("sentence", "")) or 0
        pilots.add_remark(pilot, arm, segment_id, request.user, request.POST.get("text", ""))
        return redirect(f"{reverse('pilot-discussion', args=[pilot_id, arm])}#sentence-{segment_id}")
    pilot_arm, remarks = pilots.find_arm(pilot, arm), defaultdict(list)
    for remark in pilot.remarks.filter(arm=arm).select_related("author").order_by("pk"):
        remarks[remark.segment_id].append(remark)
    resolved_sentences = [
        sentence
        for sentence in pilot_arm.sentences
        if not sentence.disputed and (len(sentence.rounds) > 1 or sentence.segment_id in remarks)
    ]
    groups = [("Still disputed", pilot_arm.disputed), ("Resolved since", resolved_sentences)]
    sections = [
        (title, [(sentence, remarks[sentence.segment_id]) for sentence in sentences]) for title, sentences in groups
    ]
    return render(request, "quality/pilot_discussion.html", {"pilot": pilot, "arm": pilot_arm, "groups": sections})


def _get_managed_pilot(request: AuthenticatedRequest, pilot_id: int) -> Pilot:
    return get_object_or_404(pilots.get_managed_pilots(request.user), pk=pilot_id)


@lead_required
@require_POST
def create_next_round(request: AuthenticatedRequest, pilot_id: int, arm: int) -> HttpResponse:
    project = pilots.start_next_round(
        _get_managed_pilot(request, pilot_id), arm, request.user, everything="everything" in request.POST
    )
    messages.success(request, f"{project.name} is open. The annotators find it by their links.")
    return redirect("pilot", pilot_id)


@lead_required
@require_POST
def dismiss_pilot_annotator(request: AuthenticatedRequest, pilot_id: int, annotator_id: int) -> HttpResponse:
    pilot = _get_managed_pilot(request, pilot_id)
    pilots.dismiss_annotator(pilot, get_object_or_404(pilot.annotators, pk=annotator_id), request.user)
    return redirect("pilot", pilot_id)


@lead_required
@require_POST
def create_main_job(request: AuthenticatedRequest, pilot_id: int, arm: int) -> HttpResponse:
    name, majority = request.POST.get("name", ""), "majority" in request.POST
    pilot = _get_managed_pilot(request, pilot_id)
    if existing := pilot.main_jobs.filter(arm=arm).select_related("project").first():
        messages.info(request, f"This scheme already has its main job, {existing.project.name}.")
        return redirect("pilot", pilot_id)
    return redirect("job", start_main_job(pilot, arm, name, request.user, majority=majority)[1].pk)


@lead_required
@require_POST
def delete_managed_pilot(request: AuthenticatedRequest, pilot_id: int) -> HttpResponse:
    pilots.delete_pilot(_get_managed_pilot(request, pilot_id), request.user)
    return redirect("pilots")
