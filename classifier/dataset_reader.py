"""Reads exported corpora and plain tables of text and label as a dataset."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from classifier.dataset import Dataset, DatasetSource, Level, Passage, TrainingExample
from classifier.text.language import UNKNOWN_LANGUAGE, is_probably_english
from corpus.nlp.clauses import ClauseRanges, locate_clauses
from corpus.nlp.sentences import get_primary_language
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import GENRE, ID, LABEL, TEXT, ColumnSpec, InputTable, read_table
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, choose_canonical_spellings, normalize_label
from crowdgold_core.schemes.loading import load_scheme

DATASET_COLUMN_SPECS = (
    TEXT,
    LABEL.skip_empty_rows(),
    GENRE.make_optional(),
    ColumnSpec("id", ("clause_id", *ID.synonyms)).make_optional(),
    ColumnSpec("sentence_id", ("sent_id", "parent_id")).make_optional(),
    ColumnSpec("sentence").make_optional(),
    ColumnSpec("ranges").make_optional(),
    ColumnSpec("simulated").make_optional(),
)


class DatasetRow(NamedTuple):
    text: str
    label: str
    genre: str
    id: str
    sentence_id: str
    sentence: str
    ranges: str = ""  # JSON
    simulated: str = ""


def read_dataset(
    path: Path, clauses_path: Path | None = None, *, language: str = "", names: Sequence[str] = ("", "")
) -> Dataset:
    """Read a dataset from `path`, which may itself hold clauses, and `clauses_path`.

    `names` are the two files' names in messages and in the model card.
    """
    rows: dict[Level, list[DatasetRow]] = {}
    sources, notes = [], []
    for level, file, name in (("sentence", path, names[0]), ("clause", clauses_path, names[1])):
        if file is None:
            continue
        table = read_table(file, DATASET_COLUMN_SPECS, name=name or None)
        if level == "sentence" and is_clause_table(table):
            if clauses_path:
                raise UserError(f"{table.name} holds clauses. Give the sentences first, and the clauses beside them.")
            level = "clause"
        elif level == "clause" and not {"sentence_id", "sentence"} & set(table.taken):
            raise UserError(f"{table.name} has no sentence_id column to say which sentence each clause is from.")
        file_rows = rows["clause" if level == "clause" else "sentence"] = list(_read_rows(table))
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        sources.append(
            DatasetSource(table.name, digest, len(file_rows), any(row.simulated.lower() == "true" for row in file_rows))
        )
        notes += table.notes
    return build_dataset(rows, language, sources, notes)


def build_dataset(
    rows: dict[Level, list[DatasetRow]], language: str, sources: list[DatasetSource], notes: list[str]
) -> Dataset:
    canonical_labels = choose_canonical_spellings(Counter(row.label for level in rows.values() for row in level))
    kept_labels = set(canonical_labels.values()) - _find_other_emotion_labels(set(canonical_labels.values()))
    if len(kept_labels) > limits.MAX_LABELS:
        raise UserError(
            f"There are {len(kept_labels):,} different labels, and {limits.MAX_LABELS} is the most. Is the"
            " column right?"
        )
    sentences = [
        TrainingExample(
            row.id, Passage.from_sentence(row.text), row.label, row.genre, row.sentence_id or row.id, row.text
        )
        for row in rows.get("sentence", [])
    ]
    all_examples: dict[Level, list[TrainingExample]] = {
        "sentence": sentences,
        "clause": _build_clause_examples(rows.get("clause", []), sentences),
    }
    examples: dict[Level, list[TrainingExample]] = {}
    for level in rows:
        normalized_examples = (
            example._replace(label=canonical_labels[example.label]) for example in all_examples[level]
        )
        examples[level] = [example for example in normalized_examples if example.label in kept_labels]
        if excluded_count := len(all_examples[level]) - len(examples[level]):
            notes.append(f"Left out as other-emotion, which is no one class: {excluded_count:,} of the {level}s.")
    notes += [f"The labels in {source.name} came from simulated workers." for source in sources if source.simulated]
    texts = [row.text for level in rows.values() for row in level]
    if not language and not is_probably_english(texts):
        language = UNKNOWN_LANGUAGE
        notes.append("The text does not look English, so no English tool was used. Name its language if it is English.")
    return Dataset(examples, _sort_labels(kept_labels), get_primary_language(language or "en"), sources, notes)


def is_clause_table(table: InputTable) -> bool:
    has_clause_numbers = any(
        table.find_column_index(column) is not None for column in ("clause_id", "clause_no", "sentence_clause")
    )
    return "sentence_id" in table.taken and (has_clause_numbers or "sentence" in table.taken)


def _read_rows(table: InputTable) -> Iterator[DatasetRow]:
    for line, values, _ in table:
        row = DatasetRow(*values)
        if LABEL_SEPARATOR in row.label or row.label.startswith(("[", "{")):
            raise UserError(
                f"{table.format_location(line)} has the labels {row.label[:60]}; a model learns one label an item."
            )
        if len(row.label) > limits.MAX_NAME_LENGTH:
            raise UserError(
                f"{table.format_location(line)} has a label of more than {limits.MAX_NAME_LENGTH} characters."
            )
        yield row


def _get_emotion_indices() -> dict[str, int]:
    attribute = load_scheme("plutchik8").label_attribute
    values = attribute.values if attribute else ()
    return {normalize_label(name): index for index, value in enumerate(values) for name in (value.name, *value.aliases)}


def _find_other_emotion_labels(labels: set[str]) -> set[str]:
    """Return the `labels` that mean other-emotion. A plain "other" does so only if all the labels are emotions."""
    emotion_indices = _get_emotion_indices()
    if all(normalize_label(label) in emotion_indices for label in labels):
        return {label for label in labels if emotion_indices[normalize_label(label)] == emotion_indices["otheremotion"]}
    return {label for label in labels if normalize_label(label) == "otheremotion"}


def _sort_labels(labels: set[str]) -> list[str]:
    emotion_indices = _get_emotion_indices()
    return sorted(labels, key=lambda label: (emotion_indices.get(normalize_label(label), len(emotion_indices)), label))


def _build_clause_examples(rows: list[DatasetRow], sentences: list[TrainingExample]) -> list[TrainingExample]:
    text_by_sentence_id = {sentence.sentence_id: sentence.sentence for sentence in sentences if sentence.sentence_id}
    rows = [row._replace(sentence=row.sentence or text_by_sentence_id.get(row.sentence_id, "")) for row in rows]
    return [
        TrainingExample(row.id, passage, row.label, row.genre, row.sentence_id, sentence)
        for row, (sentence, passage) in zip(rows, align_clauses(rows), strict=True)
    ]


def align_clauses(rows: Sequence[DatasetRow]) -> list[tuple[str, Passage]]:
    """Return the sentence and passage of each of `rows`.

    A clause that is not in its sentence is a passage by itself.
    """
    indices_by_sentence = defaultdict(list)
    for index, row in enumerate(rows):
        indices_by_sentence[row.sentence_id, row.sentence or ("" if row.sentence_id else row.text)].append(index)
    aligned = {}
    for (_, known_sentence), indices in indices_by_sentence.items():
        texts = [rows[index].text.strip() for index in indices]
        sentence = known_sentence or " ".join(texts)  # without a sentence, join its clauses
        clause_ranges = [_get_declared_ranges(rows[index], sentence) for index in indices]
        if not all(clause_ranges):
            clause_ranges = locate_clauses(sentence, texts)
        for index, text, ranges in zip(indices, texts, clause_ranges, strict=True):
            aligned[index] = sentence, Passage(sentence, ranges) if ranges else Passage.from_sentence(text)
    return [aligned[index] for index in range(len(rows))]


def _get_declared_ranges(row: DatasetRow, sentence: str) -> ClauseRanges | None:
    """Return the exported ranges of `row`, or else the whole sentence's, if they match the clause's text."""
    try:
        ranges = (
            msgspec.json.decode(row.ranges, type=ClauseRanges) if row.ranges else Passage.from_sentence(sentence).ranges
        )
    except msgspec.DecodeError:
        return None
    is_in_bounds = all(0 <= start < end <= len(sentence) for start, end in ranges)
    return ranges if is_in_bounds and Passage(sentence, ranges).text == row.text.strip() else None
