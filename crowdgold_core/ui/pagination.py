"""Keyset pagination. Unlike with an offset, the last page of a million rows loads as fast as the first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from crowdgold_core.exceptions import UserError

PAGE_SIZE = 50
END_CURSOR = "end"
MAX_CURSOR_LENGTH = 18  # digits that always fit a 64-bit column


@dataclass(frozen=True)
class KeysetPage:
    rows: list[Any]
    first_url: str
    previous_url: str  # empty on the first page
    next_url: str  # empty on the last
    last_url: str

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def parse_page_request(request: HttpRequest) -> tuple[int | None, bool]:
    """Return the key in `?after=` or `?before=` (None at either end of the list), and whether to page backward."""
    is_backward = bool(request.GET.get("before"))
    cursor = request.GET.get("before" if is_backward else "after", "")
    return (None if cursor in ("", END_CURSOR) else parse_cursor(cursor)), is_backward


def parse_cursor(cursor: str) -> int:
    if not (cursor.isascii() and cursor.removeprefix("-").isdigit() and len(cursor) <= MAX_CURSOR_LENGTH):
        raise UserError(f"{cursor[:40]!r} is not a place in this list.")
    return int(cursor)


def paginate_by_key(
    request: HttpRequest, rows: QuerySet[Any, Any], *, order: str = "id", size: int = PAGE_SIZE
) -> KeysetPage:
    """Return the page of `rows` that `?after=` or `?before=` selects, in one query.

    `order` is a unique integer field, with "-" for descending order.
    """
    key_field = order.removeprefix("-")
    is_descending = order != key_field
    cursor_key, is_backward = parse_page_request(request)
    scans_descending, has_cursor = is_descending != is_backward, cursor_key is not None
    if has_cursor:
        rows = rows.filter(**{f"{key_field}__{'lt' if scans_descending else 'gt'}": cursor_key})
    page_rows = list(rows.order_by(f"-{key_field}" if scans_descending else key_field)[: size + 1])
    has_more = len(page_rows) > size
    page_rows = page_rows[:size][::-1] if is_backward else page_rows[:size]
    has_previous, has_next = (has_more, has_cursor) if is_backward else (has_cursor, has_more)

    def build_url(**cursor: object) -> str:
        query = request.GET.copy()
        query.pop("after", None)
        query.pop("before", None)
        query.update({name: str(value) for name, value in cursor.items()})
        return f"?{query.urlencode()}"

    def get_key(row: Any) -> int:
        return row[key_field] if isinstance(row, dict) else getattr(row, key_field)

    # Rows can be deleted between two requests. An empty page then links to the nearest end.
    previous_url = build_url(before=get_key(page_rows[0]) if page_rows else END_CURSOR)
    next_url = build_url(after=get_key(page_rows[-1])) if page_rows else build_url()
    return KeysetPage(
        page_rows,
        build_url(),
        previous_url if has_previous else "",
        next_url if has_next else "",
        build_url(before=END_CURSOR),
    )
