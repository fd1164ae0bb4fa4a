"""Forecasts a project's cost, time and accuracy under each policy, from a lead's assumptions and the work so far."""

from collections import Counter
from dataclasses import dataclass
from statistics import mean
from typing import Any

import msgspec
from django.db.models import Avg, Count, F, Q, Sum

from annotation.models import Hit, Item, Judgment, Project, Queue
from annotation.selectors.hit_pricing import get_hit_pricing
from annotation.services.pilot_workers import PILOT_ONLY_FILTER
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.scoring.trust import FULL_CREDIT, HIT_SIZE

MIN_OBSERVATION_COUNT = 30  # items, gold answers or HITs; below it the assumption is used
PLAN_SAMPLE_SIZE = 5_000
MAX_HIT_SECONDS = 600  # longer durations are idle time
ASSUMED_DURATION_FACTORS, MEASURED_DURATION_FACTORS = (0.5, 1, 2), (0.8, 1, 1.25)
ASSUMPTION_LIMITS: dict[str, Any] = {
    name: {"min_value": minimum, "max_value": maximum}
    for name, (minimum, maximum) in {"workers": (1, 100_000), "accuracy": (10, 99), "seconds": (1, 3_600)}.items()
}
UNUSED_HIT_SHARES = (0, 0.4, 1)  # low, likely and high: each worker's last HIT may be short, and is paid in full
WORK_INPUT = "work so far"
DECIMAL_PLACES = {"cost": 2, "accuracy": 4, "stopped": 4}


@dataclass(frozen=True)
class PlanAssumptions:
    workers: int = 20
    accuracy: int = 80  # percent
    seconds: int = 30  # for a HIT
    gold: bool = True


def get_default_assumptions(project: Project) -> PlanAssumptions:
    joined_count = project.workers.exclude(PILOT_ONLY_FILTER).count()
    has_gold = project.gold_in_use.exists()
    worker_count = (
        joined_count
        if project.queue.bought and joined_count >= project.judgments
        else max(joined_count, PlanAssumptions.workers)
    )
    return PlanAssumptions(worker_count, gold=has_gold or not project.queue.bought)


def validate_plan_inputs(project: Project, assumptions: PlanAssumptions) -> None:
    for name, limits in ASSUMPTION_LIMITS.items():
        if not limits["min_value"] <= getattr(assumptions, name) <= limits["max_value"]:
            raise UserError(f"{name.capitalize()} must be from {limits['min_value']} to {limits['max_value']:,}.")
    if len(project.scheme.labels) < 2:
        raise UserError("The planner needs a scheme that gives an item one of several labels.")
    if not count_planned_items(project):
        raise UserError(f"{project.name!r} has no items to plan for yet.")
    if assumptions.workers < project.judgments:
        raise UserError(f"{project.judgments} judgments per item need at least {project.judgments} workers.")


def count_planned_items(project: Project) -> int:
    """Count the items in the job, less those that a pilot's votes alone have finished."""
    item_count = Queue.objects.get(project=project).items
    pilot_worker_ids = list(project.workers.filter(pilot_vote_count__gt=0).values_list("pk", flat=True))
    if not pilot_worker_ids:
        return item_count
    copies = Judgment.objects.filter(worker__in=pilot_worker_ids, pilot_round__isnull=False, superseded=False)
    finished = copies.filter(item__status=Item.Status.FINISHED).values("item", "item__target")
    return item_count - finished.annotate(count=Count("pk")).filter(count__gte=F("item__target")).count()


def get_plan_inputs(project: Project) -> dict[str, str]:
    """Return everything that a plan takes from `project`, each under the name by which a page reports its change."""
    work = project.workers.aggregate(judgments=Sum("judgment_count", default=0), credit=Sum("gold_credit", default=0))
    entrances = project.entrances.filter(revoked=False).order_by("pk")
    inputs = {
        "pay": project.pay.normalize(),
        "currency": project.currency,
        "platform links": [entrance.pk for entrance in entrances if entrance.is_platform],
        "items": count_planned_items(project),
        "labels": len(project.scheme.labels),
        "judgments per item": project.judgments,
        "trust threshold": project.threshold,
        "aggregation method": project.aggregation,
        "adaptive settings": project.adaptive_settings,
        WORK_INPUT: work,
    }
    return {name: msgspec.json.encode(value).decode() for name, value in inputs.items()}


def find_changed_inputs(project: Project, stored_plan: dict[str, Any]) -> list[str]:
    """Return the names of the inputs that have changed since `stored_plan` was made; empty if it is current."""
    if "inputs" not in stored_plan:
        return ["version of Crowdgold"]
    return [name for name, value in get_plan_inputs(project).items() if stored_plan["inputs"].get(name) != value]


def compute_plan(
    project: Project, assumptions: PlanAssumptions, progress: ProgressCallback = ignore_progress
) -> dict[str, Any]:
    """Forecast `project` under each policy. Each metric is a range (low, likely, high) and includes completed work."""
    from crowdgold_core.scoring.planning import (
        ASSUMED_ACCURACY_ERROR,
        ForecastRange,
        Measurement,
        PlannedJob,
        compute_pair_agreement,
        estimate_mean,
        forecast_policies,
    )

    validate_plan_inputs(project, assumptions)
    with read_snapshot():
        vote_counts, gold_accuracies, hit_durations = (
            _sample_vote_counts(project),
            _get_gold_accuracies(project),
            _get_hit_durations(project),
        )
        inputs, pricing, item_count = get_plan_inputs(project), get_hit_pricing(project), count_planned_items(project)
    pair_agreements = [compute_pair_agreement(list(counts.values())) for counts in vote_counts]
    agreement = estimate_mean(pair_agreements) if len(pair_agreements) >= MIN_OBSERVATION_COUNT else None
    accuracy = (
        estimate_mean(gold_accuracies, ASSUMED_ACCURACY_ERROR)
        if len(gold_accuracies) >= MIN_OBSERVATION_COUNT // 2
        else None
    )
    label_counts = sum(vote_counts, Counter[str]())
    job = PlannedJob(
        item_count,
        len(project.scheme.labels),
        assumptions.workers,
        assumptions.gold,
        accuracy or (None if agreement else Measurement(assumptions.accuracy / 100, ASSUMED_ACCURACY_ERROR)),
        agreement,
        [label_counts[label] + 1 for label in project.scheme.labels] if agreement else (),
        project.judgments,
        project.threshold,
        project.aggregation,
        project.adaptive_settings,
    )
    has_measured_duration = len(hit_durations) >= MIN_OBSERVATION_COUNT and not project.simulated
    seconds = mean(hit_durations) if has_measured_duration else assumptions.seconds
    policies = {}
    for policy, policy_forecast in forecast_policies(
        job, progress=lambda done, total: progress(done, total, "Simulating crowds")
    ).items():
        bounds = zip(policy_forecast.judgments, UNUSED_HIT_SHARES, strict=True)
        hits = ForecastRange(*(count / HIT_SIZE + assumptions.workers * unused_share for count, unused_share in bounds))
        ranges = policy_forecast._asdict() | {
            "cost": ForecastRange(*(float(pricing.compute_cost(hit_count, assumptions.workers)) for hit_count in hits)),
            "work_seconds": hits.scale_by(
                *(
                    seconds * factor
                    for factor in (MEASURED_DURATION_FACTORS if has_measured_duration else ASSUMED_DURATION_FACTORS)
                )
            ),
        }
        policies[policy] = {
            name: {bound: round(value, DECIMAL_PLACES.get(name)) for bound, value in metric_range._asdict().items()}
            for name, metric_range in ranges.items()
        }
    return {
        "items": job.items,
        "inputs": inputs,
        "guesses": vars(assumptions),
        "measured": {
            "accuracy": accuracy and accuracy.value,
            "agreement": agreement and agreement.value,
            "seconds": seconds if has_measured_duration else None,
        },
        "currency": project.currency,
        "simulated": project.simulated,
        "policies": policies,
    }


def _get_qualified_judgments(project: Project) -> Any:
    """Return the judgments of workers who passed the quiz.

    Those who failed it are unrepresentative. Those who were tainted later are included, or accuracy would be
    overestimated.
    """
    is_qualified = Q(worker__tainted=False) | Q(worker__gold_seen__gt=HIT_SIZE)
    return project.judgment_set.filter(is_qualified, superseded=False, pilot_round=None)


def _sample_vote_counts(project: Project) -> list[Counter[str]]:
    """Return the label counts of a sample of items with two or more votes.

    The adaptive policy selects which items get a second vote, so only its audit items are sampled.
    """
    items = project.results.filter(counted__gte=2, item__status=Item.Status.FINISHED)
    sample = (items.filter(item__audit=True) if project.adaptive else items).values("pk")[:PLAN_SAMPLE_SIZE]
    vote_counts: dict[int, Counter[str]] = {}
    for item_id, label in (
        _get_qualified_judgments(project).filter(item__in=sample, credit=None).values_list("item", "label")
    ):
        vote_counts.setdefault(item_id, Counter())[label] += 1
    return [counts for counts in vote_counts.values() if counts.total() > 1]


def _get_gold_accuracies(project: Project) -> list[float]:
    graded = _get_qualified_judgments(project).filter(item__in=project.gold.values("pk"), credit__isnull=False)
    return [credit / FULL_CREDIT for _, credit in graded.values_list("item").annotate(Avg("credit"))]


def _get_hit_durations(project: Project) -> list[float]:
    recent_hits = project.hits.filter(state=Hit.State.SUBMITTED).order_by("-pk")[:PLAN_SAMPLE_SIZE]
    intervals = recent_hits.values_list("leased_at", "submitted_at")
    return [min(MAX_HIT_SECONDS, (end - start).total_seconds()) for start, end in intervals if end]
