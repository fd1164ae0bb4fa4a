"""Predicts a label for every row of a table, in order and in constant memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from classifier.dataset_reader import DATASET_COLUMN_SPECS, DatasetRow, align_clauses, is_clause_table
from classifier.inference import PASSAGES_PER_CHUNK, ClassifierModel
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import TEXT, InputTable
from crowdgold_core.progress import ProgressCallback, ignore_progress

OUTPUT_COLUMNS = ("text", "label", "confidence")
CLAUSE_OUTPUT_COLUMNS = (*OUTPUT_COLUMNS, "row", "sentence", "ranges")
# A row with no text is kept, so that the output rows align with the input.
INPUT_COLUMN_SPECS = (replace(TEXT, if_empty="keep"), *(role.make_optional() for role in DATASET_COLUMN_SPECS[1:]))


def predict_table(
    model: ClassifierModel, table: InputTable, *, by_clause: bool = False, progress: ProgressCallback = ignore_progress
) -> tuple[Sequence[str], Iterator[Sequence[Any]]]:
    """Return the output's column names and rows.

    `table` is validated first, so that an error leaves no partial output.
    """
    if by_clause and not model.card.features.grammar:
        raise UserError("This model cannot cut clauses, which needs a model of English text and spaCy's pipeline.")
    total = sum(1 for _ in table)
    if not total:
        raise UserError(f"{table.name} has no text to predict for.")
    result_columns = CLAUSE_OUTPUT_COLUMNS if by_clause else OUTPUT_COLUMNS
    input_columns = _name_input_columns(table, result_columns)

    def generate_rows() -> Iterator[Sequence[Any]]:
        processed_count = 0
        for chunk, input_cells in _iterate_chunks(table, list(input_columns)):
            progress(processed_count, total, "Predicting")
            texts = [row.text for row in chunk]
            if by_clause:
                for row_number, sentence in enumerate(model.annotate_sentences(texts), processed_count + 1):
                    cells = input_cells[row_number - processed_count - 1]
                    for one in sentence.clauses:
                        ranges = list(map(list, one.ranges))
                        yield one.text, one.label, one.confidence, row_number, sentence.text, ranges, *cells
            else:
                clauses = is_clause_table(table) and [passage for _, passage in align_clauses(chunk)]
                predictions = model.predict_clauses(clauses) if clauses else model.predict(texts)
                for text, prediction, cells in zip(texts, predictions, input_cells, strict=True):
                    yield text, prediction.label, prediction.confidence, *cells
            processed_count += len(chunk)

    return (*result_columns, *input_columns.values()), generate_rows()


def _name_input_columns(table: InputTable, result_columns: Sequence[str]) -> dict[int, str]:
    """Return the output name of each column of `table` but the text, by index. A name in use gets `input_` before."""
    used_names = set(result_columns)
    names_by_index = {}
    for index, name in enumerate(table.header):
        if index == table.taken["text"]:
            continue
        while name in used_names:
            name = f"input_{name}"
        used_names.add(name)
        names_by_index[index] = name
    return names_by_index


def _iterate_chunks(table: InputTable, column_indexes: list[int]) -> Iterator[tuple[list[DatasetRow], list[list[str]]]]:
    """Yield batches of the rows of `table`, each with those rows' cells at `column_indexes`.

    A batch ends between sentences where it can, and early when the texts are long.
    """
    chunk: list[DatasetRow] = []
    input_cells: list[list[str]] = []
    size = 0.0
    for _, values, cells in table:
        row = DatasetRow(*values)
        if size >= PASSAGES_PER_CHUNK and (
            size >= 2 * PASSAGES_PER_CHUNK or not row.sentence_id or row.sentence_id != chunk[-1].sentence_id
        ):
            yield chunk, input_cells
            chunk, input_cells, size = [], [], 0
        chunk.append(row)
        input_cells.append([cells[index] for index in column_indexes])
        size += max(1, len(row.text) / 500)
    yield chunk, input_cells
