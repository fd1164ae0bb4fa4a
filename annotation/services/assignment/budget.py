"""Prices HITs and checks them against the project's budget. Requires the project's lock."""

import math
from decimal import Decimal
from typing import NamedTuple

from django.utils import timezone

from annotation.models import Hit, Project, Queue
from annotation.money import to_millionths
from annotation.services.assignment import item_queue
from annotation.services.assignment.expiry import release_lapsed_pay
from annotation.services.assignment.worker_context import WorkerContext
from annotation.services.pay.charges import add_hit, compute_hit_cost, get_usage
from annotation.services.pay.charges import add_platform_fee as add_platform_fee
from annotation.services.pay.submissions import record_hit, release_reservations, reprice_open_hit
from crowdgold_core.db import sql
from crowdgold_core.scoring.trust import HIT_SIZE

REAL_ITEMS_PER_HIT = HIT_SIZE - 1
# In a small project, a few bad workers say nothing about the crowd as a whole.
MIN_OVERRUN_JUDGMENTS = 200


class HitPrice(NamedTuple):
    pay: Decimal  # to the worker
    cost: Decimal  # to the budget


def compute_hit_price(context: WorkerContext, pay: Decimal | None = None) -> HitPrice:
    """Return the price of the next HIT that the worker submits, at `pay` or else at the project's current pay."""
    pay = context.project.pay if pay is None else pay
    if context.submission is None:
        return HitPrice(pay, pay)
    return HitPrice(pay, compute_hit_cost(get_usage(context.submission), context.submission.entrance, pay))


def can_afford_cost(project: Project, queue: Queue, cost: Decimal) -> bool:
    """Return whether `cost` fits the budget, after releasing the reservations that can no longer be spent."""
    if project.budget is None or cost <= 0:
        return True
    now = timezone.now()
    release_lapsed_pay(queue, now)
    if queue.committed + cost > project.budget:
        release_reservations(queue, now)
    return queue.committed + cost <= project.budget


def can_afford_hit(context: WorkerContext, hit: Hit) -> bool:
    """Return whether the budget covers submitting `hit` now. It may lapse `hit`, and then updates the instance."""
    budget = context.project.budget
    if budget is None or _compute_unreserved_cost(context, hit) <= 0:
        return True
    release_reservations(context.queue, context.now)
    hit.refresh_from_db(fields=["state"])
    return context.queue.committed + _compute_unreserved_cost(context, hit) <= budget


def _compute_unreserved_cost(context: WorkerContext, hit: Hit) -> Decimal:
    """Return the part of the cost of `hit` that is not reserved.

    It is positive only for a late HIT: one that has lapsed, or that shares a covered position with a newer HIT.
    """
    unreserved_cost = compute_hit_price(context, hit.pay).cost - _get_reservation(hit)
    if context.submission is None or hit.state == Hit.State.OPEN:
        return unreserved_cost
    entrance = context.submission.entrance
    usage_after = add_hit(get_usage(context.submission), entrance, hit.pay)
    for open_hit in Hit.objects.filter(worker=context.worker, state=Hit.State.OPEN):
        unreserved_cost += compute_hit_cost(usage_after, entrance, open_hit.pay) - open_hit.cost
    return unreserved_cost


def _get_reservation(hit: Hit) -> Decimal:
    return Decimal(0) if hit.state == Hit.State.LAPSED else hit.cost


def reserve_hit(context: WorkerContext, hit: Hit) -> None:
    """Commit the current cost of `hit`, after `can_afford_hit`. The caller saves `hit.cost` with its new state."""
    cost = compute_hit_price(context, hit.pay).cost
    context.queue.committed += cost - _get_reservation(hit)
    hit.cost = cost


def charge_hit(context: WorkerContext, hit: Hit) -> None:
    """Commit the final cost of `hit` and store it as submitted, after `can_afford_hit`. `hit.state` is unchanged."""
    reserve_hit(context, hit)
    sql.execute_statement(
        "UPDATE annotation_hit SET state = 'submitted', submitted_at = %s, cost = %s WHERE id = %s",
        [sql.adapt_datetime(context.now), to_millionths(hit.cost), hit.pk],
    )
    if context.submission is None:
        return
    record_hit(context.submission, hit.pay)
    if hit.state != Hit.State.OPEN:
        context.queue.committed += reprice_open_hit(context.submission)


class Headroom(NamedTuple):
    may_open: bool  # the budget covers finishing new items and all that were opened before
    is_short: bool  # it would not, if quizzes and checks took half of it


def compute_headroom(context: WorkerContext, cost: Decimal) -> Headroom:
    """Compare the judgments that the rest of the budget buys, at `cost` a HIT, with those that opened items need."""
    project, queue = context.project, context.queue
    if project.budget is None or not cost:
        return Headroom(may_open=True, is_short=False)
    affordable = (
        project.budget - queue.committed
    ) // cost * REAL_ITEMS_PER_HIT - REAL_ITEMS_PER_HIT * project.judgments
    # Every opened item took a queue position, so this upper bound avoids the SUM query until the budget is low.
    if 2 * (queue.last_ticket - queue.finished) * project.judgments <= affordable:
        return Headroom(may_open=True, is_short=False)
    open_slot_count = item_queue.count_open_slots(project.pk)
    return Headroom(may_open=open_slot_count <= max(affordable, 0), is_short=2 * open_slot_count > affordable)


def compute_overrun_limit(project: Project, queue: Queue) -> int:
    """Return the paid judgment count at which the project halts, which bounds the cost of repeatedly tainted work."""
    planned_judgments = queue.items * max(
        project.judgments, math.ceil(project.allowance or 0) if project.adaptive else 0
    )
    return max(planned_judgments * project.overrun, planned_judgments + MIN_OVERRUN_JUDGMENTS)
