"""Matches imported texts to a project's items."""

import hashlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice

from annotation.models import Project
from annotation.selectors.source_ids import get_source_ids
from corpus.services.documents import normalize_text
from crowdgold_core.formats.annotations.imported_dataset import ImportedText
from crowdgold_core.formats.annotations.spool import open_temporary_database, translate_disk_errors
from crowdgold_core.formats.results.entries import get_judged_text
from quality.selectors.outcomes import OUTCOME_BATCH_SIZE


def match_items(project: Project, texts: Iterable[ImportedText]) -> Sequence[int]:
    """Return the id of the matching item for each of `texts`, or 0 if none matches. No item is matched twice.

    It matches by id and text where both agree, or else by whichever the file has. `texts` is iterated several times.
    The candidates are stored on disk, since there may be millions.
    """
    # Span offsets are valid only for an identical text.
    normalize = str if project.scheme.has_spans else normalize_text

    def compute_digest(text: str) -> bytes:
        return hashlib.blake2b(normalize(text).encode(), digest_size=16).digest()

    requested_digests = {None if text.text is None else compute_digest(text.text) for text in texts}
    with closing(open_temporary_database()) as unmatched_database, translate_disk_errors():
        unmatched_database.execute("CREATE TABLE items (pk INTEGER PRIMARY KEY, id TEXT, digest BLOB)")
        unmatched_database.executemany(
            "INSERT INTO items VALUES (?, ?, ?)", _iterate_candidates(project, compute_digest, requested_digests)
        )
        unmatched_database.execute("CREATE INDEX by_id ON items (id, digest)")
        unmatched_database.execute("CREATE INDEX by_text ON items (digest)")

        def pop_item_id(condition: str, *values: str | bytes) -> int:
            # Two statements, since SQLite has RETURNING only from 3.35.
            [item_id] = unmatched_database.execute(
                f"SELECT COALESCE(MIN(pk), 0) FROM items WHERE {condition}", values
            ).fetchone()
            unmatched_database.execute("DELETE FROM items WHERE pk = ?", [item_id])
            return int(item_id)

        def match_by_id(text: ImportedText) -> int:
            if text.text is None:
                return pop_item_id("id = ?", text.id)
            return pop_item_id("id = ? AND digest = ?", text.id, compute_digest(text.text))

        item_ids = array("q", map(match_by_id, texts))
        for index, text in enumerate(texts):
            if not item_ids[index] and text.text is not None:
                item_ids[index] = pop_item_id("digest = ?", compute_digest(text.text))
    return item_ids


def _iterate_candidates(
    project: Project, compute_digest: Callable[[str], bytes], requested_digests: set[bytes | None]
) -> Iterator[tuple[int, str, bytes]]:
    """Yield the id, source id and digest of each item in `requested_digests`.

    If `requested_digests` includes None, every item is yielded.
    """
    items = project.items.order_by("pk").values_list("pk", "text", "ranges").iterator()
    digests = ((item_id, compute_digest(get_judged_text(text, ranges))) for item_id, text, ranges in items)
    candidates = (pair for pair in digests if None in requested_digests or pair[1] in requested_digests)
    while batch := dict(islice(candidates, OUTCOME_BATCH_SIZE)):
        for item_id, source_id in get_source_ids(list(batch)).items():
            yield item_id, source_id.id, batch[item_id]
