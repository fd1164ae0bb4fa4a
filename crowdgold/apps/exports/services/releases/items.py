"""Builds a release's item records, each with its gold, adjudication and judgments."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from annotation.models import Project
from annotation.selectors.source_ids import get_sentence_item_ids, get_source_ids
from annotation.services.assignment.judgments import ARRIVAL_ORDER_SQL, decode_correct_answers
from crowdgold.apps.exports.services.exports.judgments import format_iso_timestamp
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import stream_rows
from crowdgold_core.formats.releases import record
from crowdgold_core.formats.releases.credits import compute_recorded_credit
from crowdgold_core.progress import ProgressCallback
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.schemes.scheme import Scheme
from quality.selectors.outcomes import iterate_id_batches

GOLD_COLUMNS = (
    "g.answers, g.reason, g.retired, g.vouched, g.scheme_version, g.frozen_until > 0 OR g.pending <> '',"
    " g.text <> i.text, o.project_id"
)


class ReleaseGoldRow(NamedTuple):
    """The values of GOLD_COLUMNS, which are all None for an item that is not gold."""

    answers: str
    reason: str
    retired: bool
    vouched: bool
    scheme_version: int
    has_stored_credits: bool  # they may differ from what `answers` would give
    is_embedded: bool
    origin_project_id: int | None


class ItemNumbering:
    """Numbers the items of a release from 1: all that are judged, adjudicated or gold, or inherit or supply a label."""

    def __init__(self, project: Project) -> None:
        rows = stream_rows(
            "SELECT item_id FROM annotation_judgment WHERE project_id = %s"
            " UNION SELECT item_id FROM quality_ruling WHERE project_id = %s"
            " UNION SELECT item_id FROM annotation_gold WHERE project_id = %s"
            " UNION SELECT id FROM annotation_item WHERE source_id > 0 AND project_id + 0 = %s"
            " UNION SELECT s.id FROM annotation_item c JOIN annotation_item s ON s.id = c.source_id"
            "  WHERE c.source_id > 0 AND s.project_id + 0 = %s ORDER BY 1",
            [project.pk] * 5,
        )
        self.ids = array("q", (item_id for (item_id,) in rows))

    def get_number(self, item_id: int | None) -> int | None:
        if item_id is None:
            return None
        index = bisect_left(self.ids, item_id)
        return index + 1 if index < len(self.ids) and self.ids[index] == item_id else None


def iterate_release_items(
    project: Project,
    numbering: ItemNumbering,
    sentence_numbering: ItemNumbering | None,
    pseudonyms: Mapping[int, str],
    columns: Sequence[str],
    progress: ProgressCallback,
) -> Iterator[record.ReleaseItem]:
    """Yield the record of each item in `numbering`. Call it within a snapshot.

    Imported columns may hold any data, so only those in `columns` are included.
    """
    scheme, is_clause = project.scheme, project.unit == Project.Unit.CLAUSE
    schemes = [version.scheme for version in project.scheme_versions.order_by("number")]

    @lru_cache(maxsize=1024)
    def encode_public_answer(answer_json: str) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(remove_free_text(scheme, decode_answer(answer_json))))

    for item_ids in iterate_id_batches(numbering.ids, progress):
        export_ids, judgments = get_source_ids(item_ids), _load_judgments(item_ids, pseudonyms, encode_public_answer)
        sentence_item_ids = get_sentence_item_ids(item_ids, project.source_id) if project.source_id else {}
        for (
            item_id,
            text,
            ranges,
            genre,
            target,
            audit,
            source_id,
            columns_json,
            adjudication,
            prior,
            *gold_values,
        ) in sql.fetch_rows(
            f"SELECT i.id, i.text, i.ranges, i.genre, i.target, i.audit, i.source_id,"
            f" {'d.columns' if columns else 'NULL'}, r.answer, p.chances, {GOLD_COLUMNS}"
            " FROM annotation_item i"
            " LEFT JOIN corpus_document d ON d.id = i.document_id LEFT JOIN annotation_gold g ON g.item_id = i.id"
            " LEFT JOIN quality_ruling r ON r.item_id = i.id LEFT JOIN quality_prior p ON p.item_id = i.id"
            " LEFT JOIN annotation_item o ON o.id = g.origin_id"
            f" WHERE i.id IN ({sql.build_placeholders(item_ids)}) ORDER BY i.id",
            item_ids,
        ):
            export_id, duplicate_number, gold = (
                export_ids[item_id],
                numbering.get_number(source_id),
                ReleaseGoldRow(*gold_values),
            )
            item = record.ReleaseItem(
                numbering.get_number(item_id) or 0, export_id.id, text, target, genre, judgments=judgments[item_id]
            )
            item.outside, item.audit, item.twin = not export_id.in_corpus, bool(audit), duplicate_number
            if is_clause:
                item.sentence_id, item.ranges = export_id.sentence_id, msgspec.json.decode(ranges or "null")
            if sentence_numbering:
                item.single = bool(source_id and not duplicate_number)
                item.sentence = sentence_numbering.get_number(
                    source_id if item.single else sentence_item_ids.get(item_id)
                )
            if columns_json:
                imported_columns = msgspec.json.decode(columns_json)
                item.columns = {name: imported_columns[name] for name in columns if name in imported_columns}
            if gold.answers:
                item.gold = _build_gold(project, gold)
                if gold.has_stored_credits:
                    _keep_stored_credits(schemes, item_id, item)
            if adjudication is not None:
                item.ruling = remove_free_text(scheme, decode_answer(adjudication))
            if prior and project.classifier_prior:
                item.prior = msgspec.json.decode(prior)
            yield item


def _build_gold(project: Project, row: ReleaseGoldRow) -> record.ReleaseGold:
    answers = tuple(remove_free_text(project.scheme, answer) for answer in decode_correct_answers(row.answers))
    gold = record.ReleaseGold(answers, row.reason, bool(row.retired), bool(row.vouched), row.scheme_version)
    gold.embedded = bool(row.is_embedded)
    if row.origin_project_id == project.pk:
        gold.origin = "votes"
    elif row.origin_project_id is not None:
        gold.origin = "sentence" if row.origin_project_id == project.source_id else "pilot"
    return gold


def _keep_stored_credits(schemes: Sequence[Scheme], item_id: int, item: record.ReleaseItem) -> None:
    """An upgrade regrades no past work, so record each stored credit that the gold of `item` would not give."""
    query = (
        f"SELECT {ARRIVAL_ORDER_SQL}, credit FROM annotation_judgment j WHERE item_id = %s AND as_gold AND"
        " NOT superseded"
    )
    stored_credits: dict[int, int | None] = dict(sql.fetch_rows(query, [item_id]))
    for judgment in item.judgments:
        stored_credit = stored_credits.get(judgment.order)
        answer = decode_answer(str(judgment.answer, "utf-8"))
        if stored_credit != compute_recorded_credit(schemes, item, judgment, answer):
            judgment.as_gold, judgment.kept_credit = stored_credit is not None, stored_credit


def remove_free_text(scheme: Scheme, answer: Answer) -> Answer:
    """Return `answer` without comments and imported extra data, which may name people and are never compared."""
    marks = []
    for mark in answer:
        compared_names = (attribute.name for attribute in scheme.layer[mark.layer].compared_attributes)
        attributes = {name: mark.attributes[name] for name in compared_names if name in mark.attributes}
        marks.append(replace(mark, attributes=attributes, extra={}))
    return tuple(marks)


def _load_judgments(
    item_ids: Sequence[int], pseudonyms: Mapping[int, str], encode_public_answer: Callable[[str], msgspec.Raw]
) -> dict[int, list[record.ReleaseJudgment]]:
    judgments = defaultdict(list)
    for (
        item_id,
        order,
        worker_id,
        answer,
        version,
        started_at,
        submitted_at,
        as_gold,
        suggested,
        hit_kind,
        pilot_round,
    ) in sql.fetch_rows(
        f"SELECT item_id, {ARRIVAL_ORDER_SQL}, worker_id, answer, scheme_version, CAST(started_at AS TEXT),"
        " CAST(submitted_at AS TEXT), as_gold, accepted IS NOT NULL, hit_kind, pilot_round"
        f" FROM annotation_judgment j WHERE item_id IN ({sql.build_placeholders(item_ids)}) AND NOT superseded"
        " ORDER BY 2",
        item_ids,
    ):
        metadata = (
            version,
            format_iso_timestamp(started_at),
            format_iso_timestamp(submitted_at),
            bool(as_gold),
            bool(suggested),
        )
        judgment = record.ReleaseJudgment(order, pseudonyms[worker_id], encode_public_answer(answer), *metadata)
        judgment.hit_kind, judgment.pilot_round = hit_kind or "", pilot_round or 0
        judgments[item_id].append(judgment)
    return judgments
