"""The alerts on a project's overview. Each function detects one kind of problem."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from django.urls import reverse
from django.utils import timezone

from annotation.models import Project
from annotation.selectors.gold_balance import get_constant_answer_risk
from annotation.selectors.idle_workers import WorkerAvailability
from annotation.selectors.project_status import StatusName
from annotation.services.assignment.budget import REAL_ITEMS_PER_HIT
from annotation.services.assignment.no_work_reasons import NoWorkReason
from crowdgold_core.jobs import worker_registry
from crowdgold_core.jobs.models import Job
from crowdgold_core.scoring.trust import HIT_SIZE
from crowdgold_core.ui.formatting import duration, format_count, money, percent
from quality.dashboards.alert_context import Alert, AlertAction, AlertContext
from quality.models import MainJob
from quality.selectors.adjudication_queue import count_adjudication_queue
from quality.services.gold.disputes import count_open_disputes

SEVERITIES = ("bad", "warn", "info")
PILOT_JOB_NAME = "quality.pilot_main"
SETUP_JOB_NAMES = ("annotation.stock", "quality.take_gold", PILOT_JOB_NAME)
STALL_TIMEOUT = timedelta(minutes=30)
LOW_GOLD_DIVISOR, LOW_GOLD_COUNT = 4, 5  # warn when a worker has a quarter of the pool left, or five items
HIGH_TAINT_RATIO, MIN_JUDGMENT_COUNT = 0.25, 100


def get_alerts(context: AlertContext) -> list[Alert]:
    """Return the project's alerts, the most severe first."""
    checks = (
        *(
            _find_setup_alerts,
            _find_task_worker_alerts,
            _find_halt_alerts,
            _find_held_worker_alerts,
            _find_gold_alerts,
            _find_suspect_gold_alerts,
            _find_dispute_alerts,
        ),
        *(
            _find_worker_shortage_alerts,
            _find_taint_alerts,
            _find_budget_alerts,
            _find_low_pay_alerts,
            _find_adjudication_alerts,
            _find_new_row_alerts,
        ),
        *(_find_pilot_alerts, _find_incomplete_corpus_alerts),
    )
    return sorted(
        (alert for check in checks for alert in check(context)), key=lambda alert: SEVERITIES.index(alert.tone)
    )


def _find_setup_alerts(context: AlertContext) -> Iterator[Alert]:
    job = Job.objects.filter(project_id=context.project.pk, name__in=SETUP_JOB_NAMES).order_by("pk").last()
    if job is None or job.state == Job.State.DONE:
        return
    actions = [AlertAction("See the job", reverse("job", args=[job.pk]))]
    if job.state != Job.State.FAILED:
        yield Alert("preparing", "info", "Items are being made.", "This page follows the progress.", actions)
    elif not (job.name == PILOT_JOB_NAME and _is_synced_with_pilot(context.project)):
        yield Alert("set_up_failed", "bad", "Setting up failed.", f"{job.title}: {job.error}", actions)


def _is_synced_with_pilot(project: Project) -> bool:
    """Whether the periodic synchronization has done what a failed job left undone."""
    return project.ready and not MainJob.objects.filter(project=project, synced_version="").exists()


def _find_pilot_alerts(context: AlertContext) -> Iterator[Alert]:
    main_job = MainJob.objects.filter(project=context.project, untranslated_count__gt=0).first()
    if main_job and context.unfinished:
        headline = (
            f"{format_count(main_job.untranslated_count, 'vote of the pilot does', 'votes of the pilot do')} not count."
        )
        text = "This project's scheme lacks their labels, so those items are judged here instead."
        actions = [AlertAction("See the pilot", reverse("pilot", args=[main_job.pilot_id]))]
        yield Alert("pilot_labels", "info", headline, text, actions)


def _find_incomplete_corpus_alerts(context: AlertContext) -> Iterator[Alert]:
    if context.status.name == StatusName.WAITING_FOR_SENTENCES:
        actions = [AlertAction("Open the sentence project", reverse("project", args=[context.project.source_id]))]
        yield Alert("waiting_for_sentences", "warn", "Some clauses have no label yet.", context.status.why, actions)
    if (
        not context.status.is_done
        or not context.figures
        or not context.has_current_figures
        or context.project.recounts.exists()
    ):
        return
    missing_count = context.figures["items"] - context.figures["agreed"] - context.figures["waiting"]["disagreements"]
    if missing_count > 0:
        headline = f"{format_count(missing_count, 'item has', 'items have')} no label."
        text = "They are neither in the final corpus nor in the adjudication queue."
        yield Alert(
            "incomplete",
            "bad",
            headline,
            text,
            [context.build_action("See the items", "project-items", "?state=pending")],
        )


def _find_task_worker_alerts(context: AlertContext) -> Iterator[Alert]:
    if not worker_registry.can_start_jobs():
        text = (
            "Judgments are kept, but labels and figures stand still until it is back. "
            "An admin can start it: crowdgold serve runs one, or crowdgold worker and crowdgold scheduler with Redis."
        )
        yield Alert("no_task_worker", "bad", "No task worker is running.", text, [])


def _find_halt_alerts(context: AlertContext) -> Iterator[Alert]:
    if context.status.name == StatusName.HALTED:
        actions = [
            context.build_action("Check the gold", "project-gold"),
            context.build_action("Change the rules", "project-settings"),
        ]
        yield Alert("halted", "bad", "Work is halted, to bound its cost.", context.status.why, actions)
    if context.status.name == StatusName.PAUSED:
        resume_action = context.build_action("Resume", "project-pause")._replace(post={"paused": "false"})
        yield Alert("paused", "info", "The project is paused.", context.status.why, [resume_action])


def _find_held_worker_alerts(context: AlertContext) -> Iterator[Alert]:
    if context.unfinished and (held_count := context.crowd.held):
        headline = f"{format_count(held_count, 'worker waits', 'workers wait')} for your decision."
        text = "They missed too much gold. Look at their misses, then reinstate or reject them."
        yield Alert(
            "held_workers", "warn", headline, text, [context.build_action("Decide", "project-workers", "?show=held")]
        )


def _find_gold_alerts(context: AlertContext) -> Iterator[Alert]:
    project, crowd = context.project, context.crowd
    if not context.unfinished:
        return
    is_public, actions = project.crowd == Project.Crowd.PUBLIC, [context.build_action("Add gold", "project-gold")]
    if not context.gold:
        if is_public:
            yield Alert(
                "no_gold", "bad", "There is no gold.", "Without it, nothing tells a spammer from the rest.", actions
            )
        elif crowd.workers:
            text = "Colleagues can finish without it, but nobody gets a trust score."
            yield Alert("no_gold", "info", "There is no gold.", text, actions)
        return
    consequence = "is sent home" if is_public else "carries on unchecked"
    if risk := get_constant_answer_risk(project):
        yield Alert("gold_unbalanced", "warn", "The gold cannot expose a constant answer.", risk, actions)
    if crowd.seen_all_gold:
        headline = f"{format_count(crowd.seen_all_gold, 'worker has', 'workers have')} seen all the gold."
        yield Alert("gold_out", "warn", headline, f"Until you add more, each of them {consequence}.", actions)
    elif is_public and context.gold <= HIT_SIZE:
        text = f"The quiz alone takes {HIT_SIZE}, and a worker who has seen all the gold {consequence}."
        yield Alert("gold_low", "warn", "There is too little gold.", text, actions)
    elif crowd.max_gold_seen and not (project.max_hits and project.max_hits + HIT_SIZE <= context.gold):
        unseen_count = max(0, context.gold - crowd.max_gold_seen)
        remaining_hit_count = (context.queue.items - context.queue.finished) / REAL_ITEMS_PER_HIT
        if unseen_count <= max(LOW_GOLD_COUNT, context.gold // LOW_GOLD_DIVISOR) and unseen_count < remaining_hit_count:
            text = (
                f"Your busiest worker has {unseen_count:,} of {context.gold:,} left to see,"
                f" and after that {consequence}."
            )
            yield Alert("gold_low", "warn", "Gold is running out.", text, actions)


def _find_suspect_gold_alerts(context: AlertContext) -> Iterator[Alert]:
    if suspect_count := context.figures and len(context.figures["waiting"]["suspects"]):
        headline = f"{format_count(suspect_count, 'gold answer looks', 'gold answers look')} wrong."
        text = "Trusted workers miss it far more often than their record explains, and lose trust each time."
        yield Alert(
            "suspect_gold", "warn", headline, text, [context.build_action("Review", "project-gold", "?show=suspect")]
        )


def _find_dispute_alerts(context: AlertContext) -> Iterator[Alert]:
    if dispute_count := count_open_disputes(context.project):
        text = "Workers say that a gold answer is wrong. If it is, it costs good workers their trust."
        headline = f"{format_count(dispute_count, 'contest is', 'contests are')} open."
        yield Alert("contests", "warn", headline, text, [context.build_action("Read them", "project-feedback")])


def _find_worker_shortage_alerts(context: AlertContext) -> Iterator[Alert]:
    project, counts = context.project, context.status.idle_counts
    if not counts or project.demo:
        return
    actions, text = [context.build_action("Invite more", "project-entrances")], context.status.why
    finished_count = counts.get(NoWorkReason.NO_WORK, 0)
    available_count = sum(counts.get(availability, 0) for availability in WorkerAvailability)
    if 0 < finished_count < project.judgments and not project.adaptive:
        judgments_text = format_count(finished_count, "judgment")
        confirmation = (
            f"Ask for {judgments_text} per item instead of {project.judgments}? You can raise it again in the settings."
        )
        finish_action = context.build_action(f"Finish with {judgments_text} per item", "project-fewer-judgments")
        actions.append(finish_action._replace(post={"judgments": str(finished_count)}, confirm=confirmation))
    last_leased_at = project.hits.order_by("-pk").values_list("leased_at", flat=True).first()
    idle_time = timezone.now() - last_leased_at if last_leased_at else timedelta(0)
    if idle_time > STALL_TIMEOUT:
        text += f" Nobody has taken a HIT for {duration(idle_time)}."
    if available_count:
        actions.insert(0, context.build_action("See the workers", "project-workers"))
    if counts.get(WorkerAvailability.CAN_RETURN):
        yield Alert("workers_can_return", "warn", "Ask your workers to return.", text, actions)
    elif idle_time > STALL_TIMEOUT:
        yield Alert("stalled", "warn", "The queue has stalled, short of workers.", text, actions)
    elif available_count:
        yield Alert("workers_not_started", "info", "Waiting for workers to start.", text, actions)
    else:
        yield Alert("short_of_workers", "warn", "Short of workers.", text, actions)


def _find_taint_alerts(context: AlertContext) -> Iterator[Alert]:
    if not (context.unfinished and context.figures and context.figures["judgments"] >= MIN_JUDGMENT_COUNT):
        return
    work, crowd = context.figures["work"], context.crowd
    # Only votes are paid for again. A spammer who fails the quiz costs one HIT, which needs no alert.
    tainted_ratio = work["tainted_votes"] / max(1, work["tainted_votes"] + work["votes"])
    if tainted_ratio >= HIGH_TAINT_RATIO:
        text = f"{percent(tainted_ratio)} of the votes so far are tainted and must be bought again."
        if 2 * crowd.near_threshold >= crowd.tested > 0:
            text += (
                f" {crowd.near_threshold:,} of {format_count(crowd.tested, 'tested worker')} sit near the threshold of"
                f" {context.project.threshold}%, where luck decides who passes. Clearer guidelines, fairer gold or a"
                " lower threshold would cost less."
            )
        actions = [
            context.build_action("Check the gold", "project-gold"),
            context.build_action("Change the rules", "project-settings"),
        ]
        yield Alert("taint", "warn", "Tainted work is driving the cost.", text, actions)


def _find_budget_alerts(context: AlertContext) -> Iterator[Alert]:
    project, actions = context.project, [context.build_action("Raise the budget", "project-settings")]
    if project.budget is None or not context.unfinished:
        return
    remaining_budget = max(project.budget - context.queue.committed, Decimal(0))
    forecast_text = (
        f" Finishing takes about {money(context.forecast.money, project.currency)} more." if context.forecast else ""
    )
    if context.status.name == StatusName.OUT_OF_BUDGET:
        yield Alert("budget", "bad", "The budget is spent.", context.status.why + forecast_text, actions)
    elif context.forecast and context.forecast.money > remaining_budget:
        text = f"{money(remaining_budget, project.currency)} of it is left.{forecast_text}"
        yield Alert("budget", "warn", "The budget will not reach the end.", text, actions)


def _find_low_pay_alerts(context: AlertContext) -> Iterator[Alert]:
    project, rate = context.project, context.figures and context.figures["work"]["rate"]
    if not (rate and rate["fair"] and context.unfinished and project.crowd == Project.Crowd.PUBLIC):
        return
    if Decimal(rate["hourly"]) < Decimal(rate["fair"]):
        hourly_rate, fair_rate, fair_pay = (
            money(rate[name], project.currency) for name in ("hourly", "fair", "fair_pay")
        )
        text = f"At the usual pace it comes to {hourly_rate} an hour. {fair_pay} a HIT would reach {fair_rate}."
        yield Alert(
            "low_pay", "warn", "Pay is under the fair rate.", text, [context.build_action("See the pay", "project-pay")]
        )


def _find_adjudication_alerts(context: AlertContext) -> Iterator[Alert]:
    is_done = context.status.is_done
    if is_done and not context.has_current_figures:  # the last HIT may have split an item since the computation
        queued_count = count_adjudication_queue(context.project)
    else:
        queued_count = context.figures["waiting"]["disagreements"] if context.figures else 0
    if queued_count:
        headline = f"{format_count(queued_count, 'disagreement waits', 'disagreements wait')}."
        text = "Adjudicate them or ask for more judgments. Until then, an item with no agreement is undecided."
        actions = [context.build_action("Adjudicate", "project-adjudicate")]
        yield Alert("disagreements", "warn" if is_done else "info", headline, text, actions)


def _find_new_row_alerts(context: AlertContext) -> Iterator[Alert]:
    if context.project.ready and context.project.corpus.last_document_id > context.queue.last_document:
        add_action = context.build_action("Add them", "project-extend")._replace(post={})
        yield Alert("new_rows", "info", "The corpus has new rows.", "They are not in this project yet.", [add_action])
