"""Maps items to their ids in the user's source data."""

from collections.abc import Sequence
from typing import NamedTuple

from crowdgold_core.db import sql


class ItemSourceId(NamedTuple):
    id: str  # the user's own if they gave one; "7.2" is the second sentence of text 7, and "7_1" a first clause
    sentence_id: str
    in_corpus: bool


def get_source_ids(item_ids: Sequence[int]) -> dict[int, ItemSourceId]:
    """Return the source id of each of `item_ids`, by item id."""
    rows = sql.fetch_rows(
        "SELECT i.id, d.id, d.external_id, s.number, p.number,"
        " EXISTS (SELECT 1 FROM corpus_segment o WHERE o.document_id = d.id AND o.kind = 'sentence' AND o.number = 2)"
        " FROM annotation_item i LEFT JOIN corpus_document d ON d.id = i.document_id"
        " LEFT JOIN corpus_segment s ON s.id = i.segment_id LEFT JOIN corpus_segment p ON p.id = s.parent_id"
        f" WHERE i.id IN ({sql.build_placeholders(item_ids)})",
        item_ids,
    )
    source_ids = {}
    for item_id, document_id, external_id, number, parent_number, has_several_sentences in rows:
        sentence_id = external_id or (str(document_id) if document_id else f"gold-{item_id}")
        if has_several_sentences and number:
            sentence_id += f".{parent_number or number}"
        export_id = f"{sentence_id}_{number}" if parent_number else sentence_id
        source_ids[item_id] = ItemSourceId(export_id, sentence_id, document_id is not None)
    return source_ids


def get_sentence_item_ids(clause_ids: Sequence[int], source_project_id: int) -> dict[int, int]:
    """Return, for each of `clause_ids`, the id of its sentence's item in the project `source_project_id`."""
    rows = sql.fetch_rows(
        "SELECT i.id, o.id FROM annotation_item i JOIN corpus_segment s ON s.id = i.segment_id"
        " JOIN annotation_item o ON o.segment_id = s.parent_id AND o.project_id + 0 = %s"
        f" WHERE i.id IN ({sql.build_placeholders(clause_ids)})",
        [source_project_id, *clause_ids],
    )
    return dict(rows)
