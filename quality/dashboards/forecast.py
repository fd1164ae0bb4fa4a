"""Forecasts the remaining time and cost from the rates so far."""

import math
from decimal import Decimal
from typing import NamedTuple

from annotation.models import Judgment, Project
from annotation.money import CENT
from annotation.selectors.hit_pricing import get_hit_pricing
from annotation.services.assignment.budget import REAL_ITEMS_PER_HIT
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.policy_names import ADAPTIVE_POLICY, DEFAULT_POLICY, PAPER_POLICY
from crowdgold_core.scoring.trust import HIT_SIZE
from quality.services.planning import (
    UNUSED_HIT_SHARES,
    count_planned_items,
    find_changed_inputs,
    get_default_assumptions,
)
from quality.tasks.planning import get_last_plan_job

MIN_MEASURED_VOTE_COUNT = 100  # below it, quizzes, which yield no votes, dominate the price
RECENT_STEP_COUNT = 10


class Overhead(NamedTuple):
    factor: float  # on the judgments of ordinary HITs, for tainted work
    judgments_per_worker: float  # in the quiz and checks


# Fitted to the planner's medians for its default guesses. The adaptive allowance already includes some of both.
OVERHEADS = {
    DEFAULT_POLICY: Overhead(1.085, 7.5),
    PAPER_POLICY: Overhead(1.04, 5.5),
    ADAPTIVE_POLICY: Overhead(0.84, 7.5),
}


class CompletionForecast(NamedTuple):
    judgments: int
    money: Decimal
    seconds: float | None  # of work, excluding pauses
    votes_an_hour: float | None
    tainted_share: float | None
    cost_of_a_label: Decimal | None
    is_planned: bool  # `money` is the planner's estimate


def compute_completion_forecast(project: Project, metrics: Metrics) -> CompletionForecast:
    work = metrics["work"]
    remaining_count, cost = work["needed"], Decimal(work["cost"])
    pilot_vote_count = _count_pilot_votes(project)
    vote_count, paid_count = work["votes"] - pilot_vote_count, max(0, metrics["judgments"] - pilot_vote_count)
    has_measured_price = vote_count >= MIN_MEASURED_VOTE_COUNT
    assumptions = get_default_assumptions(project)
    items_per_hit = REAL_ITEMS_PER_HIT if assumptions.gold else HIT_SIZE
    if project.adaptive and remaining_count:
        # Later judgments are requested one at a time, so the judgment budget is a better estimate than open slots.
        item_count = count_planned_items(project)
        judgment_budget = project.adaptive.get_budget_per_item(has_gold=assumptions.gold) * item_count
        vote_ratio = vote_count / paid_count if has_measured_price else items_per_hit / HIT_SIZE
        # Just after a change of policy, `metrics` still holds the targets of the previous one.
        ordered_count = remaining_count if paid_count else min(remaining_count, item_count)
        remaining_count = max(ordered_count, round((judgment_budget - paid_count) * vote_ratio))
    planned_cost = _get_planned_cost(project) if remaining_count and not paid_count else None
    if not remaining_count:
        remaining_cost = Decimal(0)
    elif has_measured_price and cost:
        remaining_cost = cost * remaining_count / vote_count
    elif planned_cost is not None:
        remaining_cost = planned_cost
    elif not paid_count and _expects_quizzes(project):
        remaining_cost = _estimate_cost(
            project, _estimate_total_hits(project, remaining_count, assumptions.workers), assumptions.workers
        )
    else:
        remaining_cost = _estimate_cost(project, math.ceil(remaining_count / items_per_hit), assumptions.workers)
    recent_vote_counts = [step["votes"] for step in work["timeline"] if step["votes"]][-RECENT_STEP_COUNT:]
    votes_per_second = (
        sum(recent_vote_counts) / (len(recent_vote_counts) * work["step"])
        if len(recent_vote_counts) > 1 and has_measured_price
        else None
    )
    tainted_ratio = work["tainted"] / metrics["judgments"] if metrics["judgments"] else None
    cost_per_label = cost / metrics["agreed"] if metrics["agreed"] else None
    seconds, votes_per_hour = (
        (remaining_count / votes_per_second, votes_per_second * 3600) if votes_per_second else (None, None)
    )
    return CompletionForecast(
        remaining_count,
        remaining_cost.quantize(CENT),
        seconds,
        votes_per_hour,
        tainted_ratio,
        cost_per_label,
        planned_cost is not None,
    )


def _expects_quizzes(project: Project) -> bool:
    """An invited team under a fixed policy may finish without gold, so it is priced with quizzes once it has some."""
    needs_gold = project.crowd == Project.Crowd.PUBLIC or project.policy == Project.Policy.ADAPTIVE
    return bool(project.scheme.labels) and (needs_gold or project.gold_in_use.exists())


def _count_pilot_votes(project: Project) -> int:
    worker_ids = list(project.workers.filter(pilot_vote_count__gt=0).values_list("pk", flat=True))
    return Judgment.objects.filter(worker__in=worker_ids, pilot_round__isnull=False, superseded=False).count()


def _estimate_total_hits(project: Project, vote_count: int, worker_count: int) -> int:
    """Approximate the planner's likely HIT count for a job with gold that has not begun, without its simulation."""
    overhead = OVERHEADS[project.policy]
    judgment_count = vote_count * HIT_SIZE / REAL_ITEMS_PER_HIT
    entry_count = worker_count * overhead.judgments_per_worker
    total = max(judgment_count, judgment_count * overhead.factor + entry_count)
    return math.ceil(total / HIT_SIZE + worker_count * UNUSED_HIT_SHARES[1])


def _get_planned_cost(project: Project) -> Decimal | None:
    """Return the planner's likely cost of the policy in use; None without a current plan."""
    job = get_last_plan_job(project)
    if job is None or find_changed_inputs(project, job.result["plan"]):
        return None
    return Decimal(str(job.result["plan"]["policies"][project.policy]["cost"]["likely"]))


def _estimate_cost(project: Project, hit_count: int, max_worker_count: int) -> Decimal:
    pricing = get_hit_pricing(project)
    worker_count = min(max_worker_count, math.ceil(hit_count / max(1, pricing.covered_hit_count)))
    return pricing.compute_cost(hit_count, worker_count)
