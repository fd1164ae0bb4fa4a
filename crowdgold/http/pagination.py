from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.pagination import parse_cursor
from crowdgold_core.ui.parameters import parse_unsigned_int


class ApiKeysetPagination(CursorPagination):
    """Paginates by key, not by offset, so that the last page of a million rows is as fast as the first."""

    ordering = "pk"
    page_size = 100
    page_size_query_param = "size"
    max_page_size = 1_000

    def get_page_size(self, request: Request) -> int | None:
        size = request.query_params.get("size")
        if size and not parse_unsigned_int(size):
            raise UserError(f"The query parameter `size` must be a whole number of at least 1, got {size[:20]!r}.")
        return super().get_page_size(request)

    def decode_cursor(self, request: Request) -> Cursor | None:
        cursor = super().decode_cursor(request)
        if cursor and cursor.position is not None:
            parse_cursor(str(cursor.position))
        return cursor
