"""Counts a project's workers by the reason why they are not working.

A stored `idle_reason` counts only while its cause persists.
"""

import math
from collections import Counter
from enum import StrEnum

from django.db.models import Case, Count, Exists, OuterRef, Q, Value, When

from annotation.models import Hit, Item, Judgment, Project, Queue, Worker
from annotation.services.assignment import item_queue
from annotation.services.assignment.budget import REAL_ITEMS_PER_HIT, add_platform_fee
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.pilot_workers import PILOT_ONLY_FILTER


class WorkerAvailability(StrEnum):
    """The state of a worker who is free to work."""

    NOT_STARTED = "not_started"
    CAN_RETURN = "can_return"


def count_idle_workers(project: Project, queue: Queue) -> Counter[str]:
    """Count the workers by `NoWorkReason` or `WorkerAvailability`. Call it while no HIT is leased."""
    cases = [
        (Q(state=Worker.State.HELD), NoWorkReason.HELD),
        (~Q(state=Worker.State.ACTIVE), NoWorkReason.STOPPED),
        (Q(left=True), NoWorkReason.LEFT),
        (Q(hits__gte=project.max_hits) if project.max_hits else None, NoWorkReason.CAP),
        (Q(idle_reason=NoWorkReason.NETWORK), NoWorkReason.NETWORK),
        (Q(idle_reason=NoWorkReason.NO_GOLD, out_of_gold=True), NoWorkReason.NO_GOLD),
        (Q(idle_reason=NoWorkReason.NO_BUDGET) if _is_budget_low(project, queue) else None, NoWorkReason.NO_BUDGET),
        (_build_no_work_filter(project), NoWorkReason.NO_WORK),
        (Q(user=None) | ~Q(exit=""), NoWorkReason.LEFT),
        (Q(hits=0), WorkerAvailability.NOT_STARTED),
    ]
    branches = [When(condition, then=Value(reason.value)) for condition, reason in cases if condition is not None]
    workers = project.workers.exclude(PILOT_ONLY_FILTER)
    workers_with_reason = workers.annotate(reason=Case(*branches, default=Value(WorkerAvailability.CAN_RETURN.value)))
    return Counter(dict(workers_with_reason.values_list("reason").annotate(Count("pk"))))


def _build_no_work_filter(project: Project) -> Q:
    """Match the workers who were told that there is no work, and have judged every item that needs a judgment now."""
    own_judgments = Judgment.objects.filter(item=OuterRef("pk"), worker=OuterRef(OuterRef("pk")))
    unjudged_items = Item.objects.filter(~Exists(own_judgments), project=project, ticket__isnull=False)
    # The items of an overdue HIT have no queue position until the next request releases them.
    has_overdue_hit = project.hits.filter(state=Hit.State.OPEN).exists()
    reasons = (
        [NoWorkReason.NO_WORK] if has_overdue_hit else [NoWorkReason.NO_WORK, NoWorkReason.DONE, NoWorkReason.LEASED]
    )
    return Q(idle_reason__in=reasons) & Q(~Exists(unjudged_items))


def _is_budget_low(project: Project, queue: Queue) -> bool:
    """Return False if the unspent budget certainly covers the open items and one more HIT of new ones."""
    if project.budget is None:
        return False
    hit_cost = max([project.pay, *(add_platform_fee(project.pay, entrance) for entrance in project.entrances.all())])
    hit_count = project.judgments + math.ceil(item_queue.count_open_slots(project.pk) / REAL_ITEMS_PER_HIT)
    return project.budget - queue.committed < hit_cost * hit_count
