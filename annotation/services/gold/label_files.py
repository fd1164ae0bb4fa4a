"""Reads gold from a table of text, label and reason, or from a table in CrowdFlower's layout."""

import re
from pathlib import Path

from annotation.services.gold.creation import NewGold
from annotation.services.gold.span_files import read_span_gold
from corpus.services.documents import normalize_text
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.records import ParsedAnnotations
from crowdgold_core.formats.tables import LABEL, NO_COLUMN, REASON, TEXT, InputTable, read_table
from crowdgold_core.formats.tables.column_specs import normalize_header
from crowdgold_core.schemes.answers import Answer, build_label_answer, find_value
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.ui.formatting import format_count

GOLDEN_COLUMN = "_golden"


def read_gold(
    path: Path, scheme: Scheme, name: str | None = None
) -> tuple[list[NewGold], InputTable | ParsedAnnotations]:
    """Return the gold in the file at `path`, and the parsed source, which has `notes`.

    Several labels in a cell, or in several rows with the same text, are all correct.
    """
    if not scheme.label_attribute:
        return read_span_gold(path, scheme, name)
    table = _read_gold_table(path, scheme, name)
    golden_index = table.find_column_index(GOLDEN_COLUMN)
    gold_by_text: dict[str, NewGold] = {}
    row_count = 0
    for line, (text, cell, reason), cells in table:
        if golden_index is not None and cells[golden_index].strip().casefold() == "false":
            continue
        try:
            correct_answers = parse_correct_answers(cell, scheme)
        except UserError as error:
            raise UserError(f"{table.format_location(line)}: {error}") from None
        row_count += 1
        existing_gold = gold_by_text.get(normalize_text(text), NewGold(text, []))
        gold_by_text[normalize_text(text)] = existing_gold._replace(
            right=[*existing_gold.right, *(answer for answer in correct_answers if answer not in existing_gold.right)],
            reason=existing_gold.reason or reason,
        )
    if not gold_by_text:
        raise UserError(f"{name or path.name} has no rows of gold.")
    if duplicate_count := row_count - len(gold_by_text):
        table.guesses.append(
            f"{format_count(duplicate_count, 'row')} repeated a text, and each label given for it is right"
        )
    return list(gold_by_text.values()), table


def _read_gold_table(path: Path, scheme: Scheme, name: str | None) -> InputTable:
    """Read the gold table at `path`.

    CrowdFlower's layout has the columns X_gold and X_gold_reason for a question X, and may have rows that are not gold.
    """
    detected_table = read_table(path, [TEXT, LABEL.make_optional(), REASON.make_optional()], name=name)
    gold_columns = [column for column in detected_table.header if normalize_header(column).endswith("gold")]
    if (
        "label" in detected_table.taken
        and detected_table.find_column_index(GOLDEN_COLUMN) is None
        and not _find_reason_column(detected_table, gold_columns)
    ):
        gold_columns = []  # such as is_gold
    if not gold_columns:
        return read_table(path, [TEXT, LABEL, REASON.make_optional()], name=name)
    expected_keys = {
        normalize_header(f"{element.name} gold") for element in (scheme.layers[0], *scheme.layers[0].attributes)
    }
    matching_columns = [column for column in gold_columns if normalize_header(column) in expected_keys] or gold_columns
    if len(matching_columns) > 1:
        raise UserError(
            f"{detected_table.name} has gold for several questions: {', '.join(matching_columns)}. Keep one of"
            " these columns."
        )
    columns = {
        "label": matching_columns[0],
        "reason": _find_reason_column(detected_table, matching_columns) or NO_COLUMN,
    }
    return read_table(path, [TEXT, LABEL.skip_empty_rows(), REASON.make_optional()], columns=columns, name=name)


def _find_reason_column(table: InputTable, gold_columns: list[str]) -> str:
    return next(
        (f"{column}_reason" for column in gold_columns if table.find_column_index(f"{column}_reason") is not None), ""
    )


def parse_correct_answers(cell: str, scheme: Scheme) -> list[Answer]:
    labels = parse_labels(cell, scheme)
    if scheme.label_attribute and scheme.label_attribute.multiple:
        return [build_label_answer(scheme, *labels)]
    return [build_label_answer(scheme, label) for label in labels]


def parse_labels(cell: str, scheme: Scheme) -> list[str]:
    attribute = scheme.label_attribute
    if attribute is None:
        raise UserError(f"The scheme {scheme.name} takes more than a label, so a table of labels cannot answer it.")
    try:
        return [find_value(attribute, cell)]
    except UserError:
        parts = [part.strip() for part in re.split(r"[|;,/\n]", cell) if part.strip()] or [cell]
        return list(dict.fromkeys(find_value(attribute, part) for part in parts))
