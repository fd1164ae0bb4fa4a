"""The adjudication queue: split, disputed and flagged items that need no more judgments.

A split is a corpus item that is permanently undecided: tied votes, a contradicted gold answer, or an inherited label
whose source is one of those.
"""

from django.db.models import QuerySet

from annotation.models import Item, Project
from crowdgold_core.ui.formatting import MAX_EXACT_COUNT
from quality.models import Result


def get_queue_sources(project: Project) -> list[QuerySet]:
    """Return the querysets that form the queue.

    Each is read in order from its own index, whatever the project's size.
    """
    splits = project.results.filter(state=Result.State.SPLIT)
    disputes = project.results.filter(how="disputed")
    review_flags = project.doubts.exclude(item__result__state=Result.State.SPLIT).exclude(item__result__how="disputed")
    unadjudicated = [rows.filter(item__ruling__isnull=True) for rows in (disputes, review_flags)]
    # Results can be stale, but item status cannot. A split is adjudicated only if that contradicts its gold.
    return [rows.exclude(item__status=Item.Status.OPEN) for rows in (splits, *unadjudicated)]


def count_adjudication_queue(project: Project, *, exact: bool = False) -> int:
    """Return the number of queued items.

    Unless `exact`, counting stops above the limit that the `capped` filter displays.
    """
    return sum(rows[: None if exact else MAX_EXACT_COUNT + 1].count() for rows in get_queue_sources(project))


def _get_queued_ids(project: Project, limit: int, cursor: int | None, forwards: bool) -> list[int]:
    cursor_filter = {} if cursor is None else {"pk__gt" if forwards else "pk__lt": cursor}
    id_querysets = (rows.filter(**cursor_filter).values_list("pk", flat=True) for rows in get_queue_sources(project))
    item_ids = (pk for queryset in id_querysets for pk in queryset.order_by("pk" if forwards else "-pk")[:limit])
    return sorted(item_ids, reverse=not forwards)[:limit]


def get_adjudication_items(
    project: Project, limit: int, cursor: int | None = None, *, forwards: bool = True
) -> QuerySet[Item]:
    """Return the `limit` queued items nearest to the id `cursor`, or else to the start or end of the queue."""
    return Item.objects.filter(pk__in=_get_queued_ids(project, limit, cursor, forwards))


def get_adjacent_item_id(project: Project, item_id: int = 0, *, forwards: bool = True) -> int | None:
    """Return the id of the queued item after or before `item_id`, wrapping around; never `item_id` itself."""
    item_ids = _get_queued_ids(project, 1, item_id, forwards) or _get_queued_ids(project, 1, None, forwards)
    return next((pk for pk in item_ids if pk != item_id), None)
