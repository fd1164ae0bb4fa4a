"""Paginates a project's items. A search scans a bounded number of rows per request, whatever the project's size."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlencode

from annotation.models import Item, Project
from annotation.selectors.source_ids import get_source_ids
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.ui.pagination import PAGE_SIZE, KeysetPage
from quality.api.serializers.item_query import END_CURSOR, parse_item_query
from quality.dashboards.item_filters import build_filter_conditions, build_record_predicate, get_candidate_rows
from quality.metrics.records import iterate_item_records
from quality.selectors.outcomes import iterate_id_batches

MAX_SCANNED_ROWS = 100_000  # per request
MAX_COMPUTED_OUTCOMES = 10_000  # per request
MAX_ITEM_ID = 2**62


class ItemListRow(NamedTuple):
    item: Item  # with its result and gold, if it has them
    own_id: str


class ItemSearchResult(NamedTuple):
    page: KeysetPage
    cut_short: bool  # the scan stopped before the page was full, and can continue


def search_items(project: Project, parameters: Mapping[str, Any], size: int = PAGE_SIZE) -> ItemSearchResult:
    """Return a page of up to `size` items of `project` that match the filters and cursor in `parameters`."""
    query = parse_item_query(parameters)
    backwards = "before" in query
    cursor = query.get("before") or query.get("after")
    start = None if cursor in (None, END_CURSOR) else int(cursor)
    with read_snapshot():
        item_ids, last_scanned_id = _find_matching_ids(project, query, start, backwards, size + 1)
        next_cursor = item_ids[size - 1] if len(item_ids) > size else last_scanned_id
        rows = get_item_rows(item_ids[:size])

    def build_url(**cursor: object) -> str:
        filter_parameters = {
            name: value for name, value in parameters.items() if value and name not in ("after", "before")
        }
        return f"?{urlencode(filter_parameters | cursor)}"

    forward_key, backward_key = ("before", "after") if backwards else ("after", "before")
    forward_url = "" if next_cursor is None else build_url(**{forward_key: next_cursor})
    backward_url = (
        ""
        if start is None
        else build_url(**{backward_key: item_ids[0] if item_ids else start + (-1 if backwards else 1)})
    )
    previous_url, next_url = (forward_url, backward_url) if backwards else (backward_url, forward_url)
    return ItemSearchResult(
        KeysetPage(rows, build_url(), previous_url, next_url, build_url(before=END_CURSOR)),
        bool(forward_url) and len(item_ids) <= size,
    )


def get_item_rows(item_ids: list[int]) -> list[ItemListRow]:
    if not item_ids:
        return []
    source_ids = get_source_ids(item_ids)
    items = Item.objects.filter(pk__in=item_ids).select_related("result", "gold").order_by("pk")
    return [ItemListRow(item, source_ids[item.pk].id) for item in items]


def _find_matching_ids(
    project: Project, query: dict[str, Any], start: int | None, backwards: bool, limit: int
) -> tuple[list[int], int | None]:
    """Return up to `limit` ids in scan order, and the last id scanned if the scan stopped before the end."""
    min_id, max_id = (0, MAX_ITEM_ID) if start is None else (0, start - 1) if backwards else (start + 1, MAX_ITEM_ID)
    rows = get_candidate_rows(project, query).order_by("-pk" if backwards else "pk").values_list("pk", flat=True)
    boundary_id = None
    if query.keys() - {"after", "before"}:
        boundary_id = next(
            iter(rows.filter(pk__gte=min_id, pk__lte=max_id)[MAX_SCANNED_ROWS : MAX_SCANNED_ROWS + 1]), None
        )
    if boundary_id:
        min_id, max_id = (boundary_id, max_id) if backwards else (min_id, boundary_id)
    rows = rows.filter(*build_filter_conditions(project, query), pk__gte=min_id, pk__lte=max_id)
    predicate = build_record_predicate(project, query)
    if predicate is None:
        return list(rows[:limit]), boundary_id
    item_ids = list(rows[:MAX_COMPUTED_OUTCOMES])

    def iterate_matches() -> Iterator[int]:
        for batch in iterate_id_batches(item_ids):
            matching_ids = {
                pk
                for pk, record in iterate_item_records(project, batch, with_columns="earlier" in query)
                if predicate(record)
            }
            yield from filter(matching_ids.__contains__, batch)

    return list(islice(iterate_matches(), limit)), item_ids[-1] if len(
        item_ids
    ) == MAX_COMPUTED_OUTCOMES else boundary_id
