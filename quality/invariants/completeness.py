"""Every corpus item that needs no more judgments is in the gold corpus or in the adjudication queue."""

from collections.abc import Iterator

from django.db.models import Q

from annotation.models import Item, Project, Recount
from crowdgold_core.scoring.gold_contradiction import is_accepted
from quality.selectors.adjudication_queue import get_queue_sources
from quality.selectors.outcomes import OutcomeCalculator, iterate_id_batches
from quality.services.crowd_model import get_stale_result_ids


def find_completeness_violations(project: Project) -> Iterator[str]:
    """Compare the computed outcomes of `project` with its adjudication queue. Call it within a snapshot.

    Stored results are stale while recomputations are pending, so the queue is compared only when none is.
    """
    is_queue_current = _are_results_current(project)
    queued_ids = {pk for rows in get_queue_sources(project) for pk in rows.values_list("pk", flat=True)}
    closed_items = project.items.filter(document__isnull=False).exclude(status=Item.Status.OPEN)
    item_ids = list(closed_items.order_by("pk").values_list("pk", flat=True))
    awaiting_ids = _find_items_awaiting_source(project)
    calculator = OutcomeCalculator(project)
    for batch in iterate_id_batches(item_ids):
        gold_by_id = project.gold_in_use.in_bulk(batch)
        for item_outcome in calculator.compute_outcomes(batch):
            item_id, answer = item_outcome.item_id, item_outcome.outcome.answer
            if answer is not None:
                if item_id in gold_by_id and not is_accepted(project.scheme, answer, gold_by_id[item_id].right):
                    yield f"item {item_id}: its exported answer contradicts its gold"
            elif is_queue_current and item_id not in queued_ids and item_id not in awaiting_ids:
                yield f"item {item_id}: it needs no more judgments, but is neither exported nor queued for adjudication"


def _are_results_current(project: Project) -> bool:
    projects = [project, *([project.source] if project.source else [])]
    if Recount.objects.filter(project__in=projects).exists():
        return False
    return not any(get_stale_result_ids(member).exists() for member in projects)


def _find_items_awaiting_source(project: Project) -> set[int]:
    """Return the ids of the items that inherit their label from an item that still needs judgments."""
    is_source_open = Q(source__status=Item.Status.OPEN) | Q(source__source__status=Item.Status.OPEN)
    is_source_open |= Q(source__source__source__status=Item.Status.OPEN)  # a duplicate clause of a duplicate sentence
    return set(project.items.filter(is_source_open, source__isnull=False).values_list("pk", flat=True))
