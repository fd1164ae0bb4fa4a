"""Leases a worker's next HIT, or returns the reason why there is none."""

import json
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from annotation.models import Hit, Project, Queue, Worker
from annotation.money import to_millionths
from annotation.services.assignment import budget, gold_selection, item_queue, item_selection, sybil_detection
from annotation.services.assignment.expiry import expire_overdue_leases, release_lease
from annotation.services.assignment.item_queue import CandidateItem, LeasedItem
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.slots import get_gold_item_ids, get_real_item_ids
from annotation.services.assignment.worker_context import WorkerContext
from annotation.services.trust_status import compute_screening_finding, get_recent_credits, load_screened_judgments
from crowdgold_core.db import sql
from crowdgold_core.scoring.policies.gold import choose_gold_count
from crowdgold_core.scoring.screening import (
    EXPOSING_GOLD_PER_FOLLOW_UP,
    WINDOW_SIZE,
    ScreeningFinding,
    get_suspected_answer,
)
from crowdgold_core.scoring.trust import HIT_SIZE

# Long enough that leaving and returning is no cheap way to see which item of a HIT changes.
RELEASE_DELAY = timedelta(minutes=1)
MAX_LEASE_PERIODS = 3  # bounds the renewals of a HIT for a returning worker
KINDS_DISPLAYED_AS_WORK = (Hit.Kind.WORK, Hit.Kind.PROBE)  # both are displayed as ordinary work


class Lease(NamedTuple):
    token: str
    kind: str
    leased_at: datetime
    expires_at: datetime
    shown: list[LeasedItem]


def get_or_lease_hit(context: WorkerContext) -> Lease | NoWorkReason:
    """Return the worker's open HIT, or lease a new one, or return the reason why there is none. Idempotent."""
    open_hit = sql.fetch_instance(
        Hit, "SELECT * FROM annotation_hit WHERE worker_id = %s AND state = 'open'", [context.worker.pk]
    )
    if open_hit is None:
        return lease_new_hit(context, _find_expired_hit(context.worker))
    if _get_worker_block_reason(context) or (context.worker.tainted and open_hit.kind in KINDS_DISPLAYED_AS_WORK):
        release_lease(context.queue, context.worker.pk)
        return lease_new_hit(context)
    is_renewable = context.now < open_hit.leased_at + MAX_LEASE_PERIODS * timedelta(
        minutes=context.project.lease_minutes
    )
    if is_renewable and open_hit.expires_at <= context.now + RELEASE_DELAY:
        open_hit.expires_at = _compute_lease_expiry(context)
        open_hit.save(update_fields=["expires_at"])
    return Lease(
        open_hit.token,
        _get_displayed_kind(open_hit.kind),
        open_hit.leased_at,
        open_hit.expires_at,
        _load_leased_items(open_hit),
    )


def lease_new_hit(context: WorkerContext, expired_hit: Hit | None = None) -> Lease | NoWorkReason:
    """Lease a HIT to a worker who has no open HIT. `expired_hit` is their last HIT, if they did not submit it."""
    outcome = (
        _get_worker_block_reason(context)
        or get_project_block_reason(context.project, context.queue)
        or _compose_hit(context, expired_hit)
    )
    context.worker.idle_reason = outcome.value if isinstance(outcome, NoWorkReason) else ""
    return outcome


def shorten_lease(context: WorkerContext) -> None:
    """Make the worker's open HIT expire after RELEASE_DELAY, because they are taking a break."""
    release_at = context.now + RELEASE_DELAY
    Hit.objects.filter(worker=context.worker, state=Hit.State.OPEN, expires_at__gt=release_at).update(
        expires_at=release_at
    )


def _get_worker_block_reason(context: WorkerContext) -> NoWorkReason | None:
    if context.worker.left:
        return NoWorkReason.LEFT
    if context.worker.state != Worker.State.ACTIVE:
        return NoWorkReason.HELD if context.worker.state == Worker.State.HELD else NoWorkReason.STOPPED
    if context.project.max_hits is not None and context.worker.hits >= context.project.max_hits:
        return NoWorkReason.CAP
    return None


def get_project_block_reason(project: Project, queue: Queue) -> NoWorkReason | None:
    """Return why `project` assigns no HIT to any worker, or None if it does assign them."""
    if not project.ready:
        return NoWorkReason.PREPARING
    if queue.finished >= queue.items:
        return NoWorkReason.LEASED if _has_urgent_recomputations(project) else NoWorkReason.DONE
    if project.paused:
        return NoWorkReason.PAUSED
    return NoWorkReason.OVERRUN if queue.bought >= budget.compute_overrun_limit(project, queue) else None


def _compose_hit(context: WorkerContext, expired_hit: Hit | None) -> Lease | NoWorkReason:
    worker = context.worker
    expire_overdue_leases(context.queue, context.now)
    if sybil_detection.is_on_probation(worker) and (block_reason := sybil_detection.get_network_block_reason(worker)):
        return block_reason
    if expired_hit and (lease := _renew_expired_hit(context, expired_hit)):
        return lease
    price = budget.compute_hit_price(context)
    if not budget.can_afford_cost(context.project, context.queue, price.cost):
        return NoWorkReason.NO_BUDGET

    if worker.tainted or not worker.gold_seen:
        if quiz := gold_selection.select_quiz_gold(worker, HIT_SIZE, context.rng):
            return _create_lease(context, Hit.Kind.CHECK if worker.tainted else Hit.Kind.QUIZ, quiz, price)
        if worker.tainted:
            return NoWorkReason.NO_GOLD
    if worker.needs_follow_up and (follow_up := _select_follow_up_gold(context)):
        return _create_lease(context, Hit.Kind.PROBE, follow_up, price)
    return _compose_work_hit(context, price)


def _compose_work_hit(context: WorkerContext, price: budget.HitPrice) -> Lease | NoWorkReason:
    worker = context.worker
    selected_gold = gold_selection.select_hidden_gold(worker, _compute_gold_count(context))
    if worker.out_of_gold and context.project.crowd == Project.Crowd.PUBLIC:
        return NoWorkReason.NO_GOLD
    can_open_items, is_short = budget.compute_headroom(context, price.cost)
    own_gold = [gold_item.shown for gold_item in selected_gold]
    items, gold = item_selection.select_items(
        context, own_gold, can_open_items=can_open_items, prefers_sharing=is_short
    )
    if not items:
        if _has_urgent_recomputations(context.project) or _has_unjudged_leased_items(worker):
            return NoWorkReason.LEASED
        return NoWorkReason.NO_WORK if can_open_items else NoWorkReason.NO_BUDGET

    if selected_gold and selected_gold[-1].shown in gold:
        worker.gold_cursor = selected_gold[-1].position
    leased_items = [LeasedItem(item.item_id, item.text, item.ranges) for item in items] + gold
    context.rng.shuffle(leased_items)
    return _create_lease(context, Hit.Kind.WORK, leased_items, price, items)


def _select_follow_up_gold(context: WorkerContext) -> list[LeasedItem]:
    """Return the gold of a follow-up HIT; none if the suspicion has gone, or if no unseen gold can test it."""
    worker = context.worker
    finding = compute_screening_finding(context.project, worker)
    exposing_gold = []
    if finding == ScreeningFinding.CLEAR:
        return []
    if finding == ScreeningFinding.SUSPECTED_CONSTANT_ANSWER:
        answer = get_suspected_answer(load_screened_judgments(worker, WINDOW_SIZE))
        exposing_gold = gold_selection.find_exposing_gold(worker, answer, EXPOSING_GOLD_PER_FOLLOW_UP)
        if not exposing_gold:
            return []
    ordinary_gold = [gold for gold in gold_selection.select_hidden_gold(worker, HIT_SIZE) if gold not in exposing_gold]
    ordinary_gold = ordinary_gold[: HIT_SIZE - len(exposing_gold)]
    if ordinary_gold:
        worker.gold_cursor = ordinary_gold[-1].position
    leased_items = [gold.shown for gold in exposing_gold + ordinary_gold]
    context.rng.shuffle(leased_items)
    return leased_items


def _find_expired_hit(worker: Worker) -> Hit | None:
    latest_id_query = "SELECT MAX(id) FROM annotation_hit WHERE worker_id = %s"
    query = f"SELECT * FROM annotation_hit WHERE id = ({latest_id_query}) AND state IN ('expired', 'lapsed')"
    return sql.fetch_instance(Hit, query, [worker.pk])


def _renew_expired_hit(context: WorkerContext, hit: Hit) -> Lease | None:
    """Lease `hit` again unchanged, if it is still needed. A changed HIT would reveal which of its items is the gold."""
    worker = context.worker
    if worker.tainted != (hit.kind == Hit.Kind.CHECK):
        return None
    gold_ids = get_gold_item_ids(hit.slots)
    item_ids = get_real_item_ids(hit.slots)
    if len(gold_selection.find_unseen_gold(worker, gold_ids)) < len(gold_ids):
        return None
    if item_ids and not item_queue.can_renew_item_leases(worker, item_ids):
        return None

    if not budget.can_afford_hit(context, hit):
        return None
    budget.reserve_hit(context, hit)
    hit.state, hit.leased_at, hit.expires_at = Hit.State.OPEN, context.now, _compute_lease_expiry(context)
    hit.scheme_version = context.project.scheme_version
    hit.save(update_fields=["state", "leased_at", "expires_at", "scheme_version", "cost"])
    item_queue.renew_item_leases(item_ids)
    return Lease(hit.token, _get_displayed_kind(hit.kind), hit.leased_at, hit.expires_at, _load_leased_items(hit))


def _get_displayed_kind(kind: str) -> str:
    return Hit.Kind.WORK.value if kind in KINDS_DISPLAYED_AS_WORK else str(kind)


def _compute_gold_count(context: WorkerContext) -> int:
    project, worker = context.project, context.worker
    gold_statistics = {"credit": worker.gold_credit, "seen": worker.gold_seen, "threshold": project.threshold}
    return choose_gold_count(project.policy, context.rng, recent=get_recent_credits(project, worker), **gold_statistics)


def _create_lease(
    context: WorkerContext,
    kind: Hit.Kind,
    leased_items: list[LeasedItem],
    price: budget.HitPrice,
    items: Sequence[CandidateItem] = (),
) -> Lease:
    lease = Lease(
        secrets.token_hex(12), _get_displayed_kind(kind), context.now, _compute_lease_expiry(context), leased_items
    )
    slots = json.dumps([(leased_item.item_id, leased_item.as_gold) for leased_item in leased_items])
    [(hit_id,)] = sql.fetch_rows(
        "INSERT INTO annotation_hit (project_id, worker_id, token, kind, state, slots, scheme_version, pay, cost,"
        " leased_at, expires_at) VALUES (%s, %s, %s, %s, 'open', %s, %s, %s, %s, %s, %s) RETURNING id",
        [
            *(context.project.pk, context.worker.pk, lease.token, kind.value, slots, context.project.scheme_version),
            *(
                to_millionths(price.pay),
                to_millionths(price.cost),
                sql.adapt_datetime(context.now),
                sql.adapt_datetime(lease.expires_at),
            ),
        ],
    )
    item_queue.lease_items(items, hit_id)
    context.queue.committed += price.cost
    return lease


def _compute_lease_expiry(context: WorkerContext) -> datetime:
    return context.now + timedelta(minutes=context.project.lease_minutes)


def _load_leased_items(hit: Hit) -> list[LeasedItem]:
    item_ids = [item_id for item_id, _ in hit.slots]
    rows = sql.fetch_rows(
        "SELECT i.id, i.text, i.ranges, g.text, g.ranges FROM annotation_item i"
        f" LEFT JOIN annotation_gold g ON g.item_id = i.id WHERE i.id IN ({sql.build_placeholders(item_ids)})",
        item_ids,
    )
    real_by_id = {row[0]: LeasedItem(row[0], row[1], row[2]) for row in rows}
    gold_by_id = {row[0]: LeasedItem(row[0], row[3], row[4], as_gold=True) for row in rows}
    return [(gold_by_id if as_gold else real_by_id)[item_id] for item_id, as_gold in hit.slots]


def _has_urgent_recomputations(project: Project) -> bool:
    """Return whether items may reopen, because a change of trust status has not been applied to them yet."""
    query = "SELECT 1 FROM annotation_recount WHERE project_id = %s AND urgent LIMIT 1"
    return bool(sql.fetch_rows(query, [project.pk]))


def _has_unjudged_leased_items(worker: Worker) -> bool:
    leased_ids = set(item_queue.count_leases_by_item(worker.project_id))
    return len(leased_ids) > worker.judgments.filter(item_id__in=leased_ids, superseded=False).count()
