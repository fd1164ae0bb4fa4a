"""Reads gold for a span scheme from a table of text, marks and reason, or from MAE or brat files."""

from pathlib import Path

from annotation.services.gold.creation import NewGold
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.archives import extract_archives
from crowdgold_core.formats.annotations.mark_cells import MARKED_TEXT_COLUMNS, read_marked_texts
from crowdgold_core.formats.annotations.records import GOLD_STANDARD, ParsedAnnotations
from crowdgold_core.formats.annotations.schema_mapping import map_tags_to_answer
from crowdgold_core.formats.annotations.sources import list_input_files
from crowdgold_core.formats.brat.reader import read_brat
from crowdgold_core.formats.mae.reader import read_mae
from crowdgold_core.formats.tables import InputTable, read_table
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.validation import validate_answer


def read_span_gold(
    path: Path, scheme: Scheme, name: str | None = None
) -> tuple[list[NewGold], InputTable | ParsedAnnotations]:
    """Return the span gold at `path`, and the parsed source.

    Several answers to one text are all correct. If the files contain a gold standard, only that is used.
    """
    source: InputTable | ParsedAnnotations
    if path.is_dir() or path.suffix.lower() in (".xml", ".ann", ".zip"):
        with extract_archives([path]) as paths:
            is_brat = any(file.suffix == ".ann" for file in list_input_files(paths))
            source = read_brat(paths, scheme) if is_brat else read_mae(paths, scheme)
        rows = _extract_gold_rows(source, scheme)
    else:
        source = read_table(path, MARKED_TEXT_COLUMNS, name=name)
        rows = list(read_marked_texts(source, scheme))
    gold_by_text: dict[str, NewGold] = {}
    for text, answer, reason in rows:
        existing_gold = gold_by_text.get(text, NewGold(text, []))
        correct_answers = existing_gold.right if answer in existing_gold.right else [*existing_gold.right, answer]
        gold_by_text[text] = NewGold(text, correct_answers, existing_gold.reason or reason)
    if not gold_by_text:
        raise UserError(f"{name or path.name} has no rows of gold.")
    return list(gold_by_text.values()), source


def _extract_gold_rows(source: ParsedAnnotations, scheme: Scheme) -> list[tuple[str, Answer, str]]:
    rows = []
    for annotated_text in [
        annotated_text for annotated_text in source.works if annotated_text.annotator == GOLD_STANDARD
    ] or source.works:
        marks = map_tags_to_answer(scheme, annotated_text)
        try:
            # Validated like editor input, since workers must be able to give this answer.
            rows.append((annotated_text.text, validate_answer(scheme, marks, annotated_text.text), ""))
        except UserError as error:
            raise UserError(f"{annotated_text.place}: {error}") from None
    return rows
