"""Reads judgments: a table of item, worker and label, Crowdgold's own export, or a CrowdFlower Full report."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats import crowdflower
from crowdgold_core.formats.tables import ITEM, LABEL, WORKER, InputTable, read_table
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, choose_canonical_spellings, normalize_label
from crowdgold_core.scoring.aggregation.encoded_judgments import EncodedJudgments
from crowdgold_core.scoring.aggregation.judgment_table import JudgmentTable

Selection = tuple[str, ...]
# Item, worker, the label's cell, tainted, trust, the labels that a gold accepts.
JudgmentRow = tuple[str, str, str, bool, float | None, Selection]
EXPORT_COLUMNS = {"gold", "tainted", "counted", "trust"}


def read_judgments(
    path: Path | str,
    *,
    question: str | None = None,
    item: str | None = None,
    worker: str | None = None,
    gold: Path | str | None = None,
    everything: bool = False,
) -> tuple[JudgmentTable, list[str]]:
    """Return the table at `path`, and notes on skipped rows. `question`, `item` and `worker` name columns.

    With `everything`, the file's taint, trust and gold are ignored, since a replay grades workers itself.
    """
    table = read_table(path, [ITEM, WORKER, LABEL.make_optional()], columns={"item": item, "worker": worker})
    is_report = crowdflower.is_report(table)
    if is_report:
        report = crowdflower.read_report(path, question)
        table, rows = report.table, _iterate_report_rows(report, everything)
        table.guesses.append(f"a CrowdFlower report; took the question {report.question!r}.")
    else:
        columns = {"item": item, "worker": worker, "label": question}
        table = read_table(path, [ITEM, WORKER, LABEL.skip_empty_rows()], columns=columns)
        rows = (
            _iterate_export_rows(table)
            if set(table.header) >= EXPORT_COLUMNS and not everything
            else _iterate_plain_rows(table)
        )
    judgments, notes = _build_judgment_table(table.name, rows)
    judgments = replace(judgments, is_crowdflower_report=is_report)
    if gold:
        judgments = _add_gold(judgments, gold, notes)
    if len(judgments.labels) > limits.MAX_LABELS:
        raise UserError(
            f"{table.name} has more than {limits.MAX_LABELS} labels. Is the right column taken as the label?"
        )
    return judgments, table.notes + notes


def _iterate_plain_rows(table: InputTable) -> Iterator[JudgmentRow]:
    return ((item, worker, label, False, None, ()) for _, (item, worker, label), _ in table)


def _iterate_export_rows(table: InputTable) -> Iterator[JudgmentRow]:
    gold, tainted, trust = map(table.header.index, ("gold", "tainted", "trust"))
    for line, (item, worker, label), cells in table:
        if not crowdflower.read_flag(cells[gold], table, line):  # an answer to a gold is no vote
            is_tainted = crowdflower.read_flag(cells[tainted], table, line)
            yield item, worker, label, is_tainted, crowdflower.read_trust(cells[trust], table, line), ()


def _iterate_report_rows(report: crowdflower.CrowdflowerReport, everything: bool) -> Iterator[JudgmentRow]:
    for row in report:
        label = "\n".join(row.ticks)
        yield row.unit, row.worker, label, *((False, None, ()) if everything else (row.tainted, row.trust, row.right))


def _build_judgment_table(name: str, rows: Iterator[JudgmentRow]) -> tuple[JudgmentTable, list[str]]:
    items, workers, cells = (defaultdict[str, int](count().__next__) for _ in range(3))
    encoded, trust, gold, tainted_count, unanswered_count = array("q"), {}, {}, 0, 0
    for item, worker, cell, is_tainted, reported_trust, correct_labels in rows:
        if is_tainted or not cell:
            tainted_count, unanswered_count = tainted_count + is_tainted, unanswered_count + (not is_tainted)
            continue
        encoded.extend((items[item], workers[worker], cells[cell]))
        if reported_trust is not None:
            trust[workers[worker]] = reported_trust
        if correct_labels:
            gold[items[item]] = correct_labels
    if not encoded:
        raise UserError(f"{name} has no {'untainted ' * bool(tainted_count)}judgments.")
    if any(cell.startswith('[{"layer":') for cell in cells):
        raise UserError(f"{name} holds marks, such as spans, and not labels. `crowdgold report` gives their agreement.")
    item_column, worker_column, cell_column = np.asarray(encoded).reshape(-1, 3).T
    first_rows = np.sort(np.unique(item_column * len(workers) + worker_column, return_index=True)[1])
    answers, answer_indexes = _index_answers(list(cells), np.bincount(cell_column).tolist())
    judgments = EncodedJudgments(
        item_column, worker_column, np.array(answer_indexes)[cell_column], len(items), len(answers)
    ).select_rows(first_rows)
    skipped_counts = {
        "as tainted": tainted_count,
        "for not answering the question": unanswered_count,
        "because the same worker had already judged the item": len(item_column) - len(first_rows),
    }
    notes = [
        f"{name}: left out {row_count:,} row{'s' * (row_count > 1)} {reason}."
        for reason, row_count in skipped_counts.items()
        if row_count
    ]
    return JudgmentTable(
        list(items), list(workers), answers, judgments, trust, _normalize_gold_spellings(answers, gold)
    ), notes


def _index_answers(cells: list[str], counts: list[int]) -> tuple[list[Selection], list[int]]:
    """Return the distinct answers after normalizing spellings, and the answer index of each of `cells`."""
    selections, label_counts = list(map(_parse_selection, cells)), Counter[str]()
    for selection, cell_count in zip(selections, counts, strict=True):
        label_counts.update(dict.fromkeys(selection, cell_count))
    spelling, answers = choose_canonical_spellings(label_counts), defaultdict[Selection, int](count().__next__)
    answer_indexes = [answers[tuple(dict.fromkeys(spelling[label] for label in selection))] for selection in selections]
    return list(answers), answer_indexes


def _normalize_gold_spellings(answers: Sequence[Selection], gold: Mapping[int, Selection]) -> dict[int, Selection]:
    spellings = {normalize_label(label): label for selection in answers for label in selection}
    return {
        item: tuple(spellings.setdefault(normalize_label(label), label) for label in correct_labels)
        for item, correct_labels in gold.items()
    }


def _parse_selection(cell: str) -> Selection:
    return crowdflower.parse_selection(cell.replace(LABEL_SEPARATOR, "\n")) or (cell,)


def _add_gold(judgments: JudgmentTable, path: Path | str, notes: list[str]) -> JudgmentTable:
    """Return `judgments` with the gold at `path`. All labels in all rows of an item are correct."""
    table, item_indexes = read_table(path, [ITEM, LABEL]), {item: index for index, item in enumerate(judgments.items)}
    gold, unjudged_count = defaultdict[int, Selection](tuple), 0
    for _, (item, cell), _ in table:
        if item in item_indexes:
            gold[item_indexes[item]] += _parse_selection(cell)
        else:
            unjudged_count += 1
    if not gold:
        raise UserError(f"None of the items of {table.name} has a judgment.")
    normalized_gold = _normalize_gold_spellings(judgments.answers, gold)
    if {label for correct_labels in normalized_gold.values() for label in correct_labels}.isdisjoint(judgments.labels):
        raise UserError(f"No worker gave any label of {table.name}. They gave: {', '.join(judgments.labels[:20])}.")
    notes += table.notes + [f"{table.name}: {unjudged_count:,} of its rows name an item that nobody judged."] * bool(
        unjudged_count
    )
    return replace(judgments, gold=normalized_gold)
