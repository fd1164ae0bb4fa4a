"""Download responses for small files that are generated within the request."""

from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from crowdgold_core.formats.table_writers import stream_csv


def build_text_download(file_name: str, text: str, content_type: str = "text/csv") -> HttpResponse:
    disposition = content_disposition_header(True, file_name)
    return HttpResponse(text, f"{content_type}; charset=utf-8", headers={"Content-Disposition": disposition})


def build_csv_download(file_name: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> HttpResponse:
    buffer = StringIO()
    stream_csv(buffer, columns, rows)
    return build_text_download(file_name, buffer.getvalue())
