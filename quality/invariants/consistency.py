"""The consistency check: recomputes every denormalized value from its source rows."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from heapq import merge
from itertools import groupby
from operator import itemgetter

from django.db.models import Count, F, Q, Sum

from annotation.models import Hit, Item, Project, Queue, Recount
from annotation.services import trust_status
from annotation.services.assignment import item_queue
from annotation.services.assignment.judgments import decode_correct_answers
from annotation.services.gold.grading import GoldGrader
from crowdgold_core.db.transactions import read_snapshot, stream_rows
from crowdgold_core.schemes.answers import decode_answer, format_label
from quality.invariants.completeness import find_completeness_violations
from quality.invariants.derived_data import find_derived_data_violations
from quality.invariants.erasure import find_erasure_violations
from quality.invariants.ledger import find_ledger_violations
from quality.invariants.pilots import find_pilot_violations
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.crowd_model import find_model_inconsistencies, get_stale_result_ids
from quality.services.recomputation import get_result_fields

INVARIANTS = (
    find_completeness_violations,
    find_derived_data_violations,
    find_erasure_violations,
    find_ledger_violations,
    find_pilot_violations,
)
UNJUDGED_RESULT = ("pending", "", "", 0, 0)


def find_inconsistencies(project: Project) -> Iterator[str]:
    """Yield a message for each stored value of `project` that differs from its source rows.

    It is safe during annotation. Items with a pending recomputation are skipped, as are all results while a settings
    change is being applied.
    """
    with read_snapshot():
        project.refresh_from_db()
        pending_ids = _get_pending_item_ids(project)
        yield from _check_judgments(project)
        yield from _check_workers(project)
        yield from _check_items(project, pending_ids)
        yield from _check_totals(project)
        yield from find_model_inconsistencies(project)
        for find_violations in INVARIANTS:
            yield from find_violations(project)
        if not Recount.objects.filter(project__in=[project.pk, project.source_id], after__isnull=False).exists():
            yield from _check_results(
                project,
                _get_pending_item_ids(project, include_stale=True)
                if _uses_learned_aggregation(project)
                else pending_ids,
            )


def _describe_mismatches(what: str, **pairs: tuple[object, object]) -> Iterator[str]:
    for name, (stored, expected) in pairs.items():
        if stored != expected:
            yield f"{what}: {name.replace('_', ' ')} is stored as {stored}, but the rows give {expected}"


def _uses_learned_aggregation(project: Project) -> bool:
    return any(candidate and candidate.rule != Project.Aggregation.ACC2 for candidate in (project, project.source))


def _get_pending_item_ids(project: Project, *, include_stale: bool = False) -> set[int]:
    recomputations = Recount.objects.filter(project__in=[project.pk, project.source_id])
    pending_ids = set(recomputations.filter(item__isnull=False).values_list("item", flat=True))
    workers = recomputations.filter(worker__isnull=False).values("worker")
    pending_ids |= set(project.judgment_set.model.objects.filter(worker__in=workers).values_list("item", flat=True))
    for related_project in filter(None, (project, project.source) if include_stale else ()):
        pending_ids.update(get_stale_result_ids(related_project))
    for _ in range(2 if pending_ids else 0):  # a clause inherits from a sentence, which may be a duplicate
        dependents = Item.objects.filter(source__isnull=False, project__in=[project.pk, project.source_id])
        pending_ids |= {
            item_id
            for item_id, source_id in dependents.values_list("pk", "source").iterator()
            if source_id in pending_ids
        }
    return pending_ids


def _check_judgments(project: Project) -> Iterator[str]:
    scheme, grader = project.scheme, GoldGrader(project)
    for (
        judgment_id,
        answer_json,
        label,
        stored_credit,
        scheme_version,
        gold_answers_json,
        gold_version,
        is_credit_kept,
    ) in stream_rows(
        "SELECT j.id, j.answer, j.label, j.credit, j.scheme_version,"
        " CASE WHEN j.as_gold AND NOT g.retired THEN g.answers END,"
        " g.scheme_version, j.as_gold AND (j.id <= g.frozen_until OR g.pending <> '')"
        " FROM annotation_judgment j LEFT JOIN annotation_gold g ON g.item_id = j.item_id"
        " WHERE j.project_id = %s AND NOT j.superseded",
        [project.pk],
    ):
        answer, expected_credit = decode_answer(answer_json), stored_credit
        expected_label = format_label(scheme, answer)
        if not is_credit_kept:
            expected_credit = grader.grade_answer(
                answer,
                scheme_version,
                decode_correct_answers(gold_answers_json) if gold_answers_json else (),
                gold_version,
            )
        if (label, stored_credit) != (expected_label, expected_credit):
            yield from _describe_mismatches(
                f"judgment {judgment_id}", label=(label, expected_label), credit=(stored_credit, expected_credit)
            )
    current_judgments = project.judgment_set.filter(superseded=False).values("item", "worker")
    for duplicate in current_judgments.annotate(times=Count("pk")).filter(times__gt=1):
        yield f"item {duplicate['item']}: worker {duplicate['worker']} has {duplicate['times']} judgments of it"


def _check_workers(project: Project) -> Iterator[str]:
    submitted_hits = project.hits.filter(state=Hit.State.SUBMITTED).values("worker")
    counts = submitted_hits.annotate(
        n=Count("pk"), earned=Sum("pay"), checks=Count("pk", filter=Q(kind=Hit.Kind.CHECK))
    )
    hit_totals = {row["worker"]: (row["n"], row["earned"], row["checks"]) for row in counts}
    for worker in project.workers.all():
        gold_seen, earned_credit = trust_status.count_gold_results(worker)
        tainted, state = trust_status.compute_trust_status(project, worker)
        hit_count, earned, check_count = hit_totals.get(worker.pk, (0, Decimal(0), 0))
        judgment_totals = worker.judgments.aggregate(
            n=Count("pk", filter=Q(version=1)), hits=Count("hit", distinct=True)
        )
        yield from _describe_mismatches(
            f"worker {worker.name}",
            gold_seen=(worker.gold_seen, gold_seen),
            gold_credit=(worker.gold_credit, earned_credit),
            judgments=(worker.judgment_count, judgment_totals["n"]),
            hits=(worker.hits, hit_count),
            paid_hits=(hit_count, judgment_totals["hits"]),
            earned=(worker.earned, earned),
            checks=(worker.checks_used, check_count),
            taint=(worker.tainted, tainted),
            state=(worker.state, state),
        )


def _check_items(project: Project, pending_ids: set[int]) -> Iterator[str]:
    lease_counts = item_queue.count_leases_by_item(project.pk)
    for queue_state in map(
        item_queue.ItemQueueState._make,
        stream_rows(f"{item_queue.ITEM_QUEUE_STATE_SQL} WHERE project_id = %s", [project.pk]),
    ):
        status, open_slots = (
            queue_state.compute_status(),
            queue_state.compute_open_slots(lease_counts[queue_state.item_id]),
        )
        stored, expected = (
            (queue_state.status, queue_state.open_slots, queue_state.ticket is not None),
            (status, open_slots, open_slots > 0),
        )
        if queue_state.ticket == item_queue.LEASED_POSITION and not lease_counts[queue_state.item_id]:
            yield f"item {queue_state.item_id}: it is kept out of the queue, but no open HIT holds it"
        if stored != expected and queue_state.item_id not in pending_ids:
            names = ("status", "open_slots", "being_queued")
            yield from _describe_mismatches(
                f"item {queue_state.item_id}", **dict(zip(names, zip(stored, expected, strict=True), strict=True))
            )


def _check_totals(project: Project) -> Iterator[str]:
    queue = Queue.objects.get(project=project)
    status_counts = Counter(dict(project.items.values_list("status").annotate(Count("pk"))))
    yield from _describe_mismatches(
        "totals",
        items=(queue.items, status_counts[Item.Status.OPEN] + status_counts[Item.Status.FINISHED]),
        finished=(queue.finished, status_counts[Item.Status.FINISHED]),
        bought=(queue.bought, project.judgment_set.filter(as_gold=False, version=1, pilot_round=None).count()),
    )
    if project.items.filter(ticket__gt=F("project__queue__last_ticket")).exists():
        yield "totals: an item holds a ticket that was never given out"


def _check_results(project: Project, pending_ids: set[int]) -> Iterator[str]:
    """Compare stored and computed results. Both are streamed in order of item id, so neither is held in memory."""
    columns = "item_id, state, label, how, counted, agreeing"
    stored_rows = stream_rows(
        f"SELECT {columns} FROM quality_result WHERE project_id = %s ORDER BY item_id", [project.pk]
    )
    result_streams = (
        ((row[0], "stored", row[1:]) for row in stored_rows),
        (
            (item_outcome.item_id, "true", get_result_fields(item_outcome))
            for item_outcome in OutcomeCalculator(project).iterate_outcomes()
        ),
    )
    for item_id, rows in groupby(merge(*result_streams), key=itemgetter(0)):
        results_by_origin = {origin: result for _, origin, result in rows}
        if item_id not in pending_ids:
            yield from _describe_mismatches(
                f"item {item_id}",
                result=(
                    results_by_origin.get("stored", UNJUDGED_RESULT),
                    results_by_origin.get("true", UNJUDGED_RESULT),
                ),
            )
