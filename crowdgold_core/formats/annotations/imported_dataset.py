"""Annotations from another tool, in the format-independent structure that a project imports."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec import Struct

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.records import GOLD_STANDARD, AnnotatedText, ParsedAnnotations
from crowdgold_core.formats.annotations.schema_inference import extend_scheme
from crowdgold_core.formats.annotations.schema_mapping import map_tags_to_answer
from crowdgold_core.formats.annotations.spool import Spool
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme

MAX_ANNOTATOR_NAME_LENGTH = limits.MAX_NAME_LENGTH - 30  # leaves space for a suffix on duplicate names


class ImportedJudgment(Struct, array_like=True, gc=False):
    annotator: str
    answer: int  # an index into the dataset's answers, so each label is stored and encoded once
    started_at: datetime | None = None
    submitted_at: datetime | None = None


class ImportedText(Struct, array_like=True, gc=False):
    place: str
    id: str
    text: str | None  # None: the file has only the id
    columns: dict[str, str] = {}
    judgments: list[ImportedJudgment] = []  # earliest first; a later one of the same annotator revises it
    right: list[Answer] = []  # its gold answers
    reason: str = ""
    ruling: Answer | None = None  # its adjudicated answer


class ReportedTrust(NamedTuple):
    """A worker's trust and taint as a crowd platform reported them."""

    trust: float
    tainted: bool


class ImportedDataset(Struct):
    scheme: Scheme
    texts: list[ImportedText] | Spool[ImportedText]
    answers: list[Answer]
    annotators: list[str]  # in the order of their first judgments
    reported: dict[str, ReportedTrust] = {}
    notes: list[str] = []


def build_imported_dataset(parsed: ParsedAnnotations, scheme: Scheme | None) -> ImportedDataset:
    """Build a dataset from `parsed`.

    A label `scheme` must match the files; any other is extended with what they use.
    """
    if not (scheme and scheme.label_attribute):
        scheme = extend_scheme(scheme or parsed.declared or Scheme(parsed.name, ()), parsed.works, notes=parsed.notes)
    texts: list[ImportedText] = []
    answers: list[Answer] = []
    annotators: dict[str, None] = {}
    text_indexes: dict[tuple[str, str, int], int] = {}
    copy_counts: Counter[tuple[str, str, str]] = Counter()
    for annotated_text in parsed.works:
        if not annotated_text.text.strip():
            parsed.notes.append(f"{annotated_text.place} has no text, so it was left out.")
            continue
        key = annotated_text.document, annotated_text.text
        copy_counts[*key, annotated_text.annotator] += not annotated_text.revises
        index = text_indexes.setdefault((*key, copy_counts[*key, annotated_text.annotator]), len(text_indexes))
        if index == len(texts):
            texts.append(
                ImportedText(annotated_text.place, annotated_text.document, annotated_text.text, annotated_text.columns)
            )
        # No label means that the item was skipped, while no span is a valid answer.
        if annotated_text.tags is None or (scheme.label_attribute and not _has_annotation(annotated_text)):
            continue
        answer = map_tags_to_answer(scheme, annotated_text)
        if annotated_text.annotator == GOLD_STANDARD:
            texts[index].ruling = answer
        else:
            annotators[validate_annotator_name(annotated_text.annotator, annotated_text.place)] = None
            texts[index].judgments.append(
                ImportedJudgment(annotated_text.annotator, len(answers), *_compute_timestamps(annotated_text))
            )
            answers.append(answer)
    return ImportedDataset(scheme, texts, answers, list(annotators), notes=parsed.notes)


def _has_annotation(annotated_text: AnnotatedText) -> bool:
    return any(tag.kind != "item" or any(tag.attributes.values()) for tag in annotated_text.tags or ())


def validate_annotator_name(name: str, location: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > MAX_ANNOTATOR_NAME_LENGTH:
        raise UserError(f"{location}: {name[:40]!r} cannot be an annotator's name.")
    return name


def _compute_timestamps(annotated_text: AnnotatedText) -> tuple[datetime | None, datetime | None]:
    submitted_at = annotated_text.submitted_at
    if submitted_at is None or not 1970 <= submitted_at.year <= 9000:
        return None, None
    submitted_at = submitted_at.astimezone(UTC) if submitted_at.tzinfo else submitted_at.replace(tzinfo=UTC)
    has_duration = annotated_text.seconds is not None and 0 <= annotated_text.seconds < 10**8
    return (submitted_at - timedelta(seconds=annotated_text.seconds or 0) if has_duration else None), submitted_at
