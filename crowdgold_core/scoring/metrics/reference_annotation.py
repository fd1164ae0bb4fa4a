"""A reference annotation imported with the texts: a label column, or one score column per label."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from crowdgold_core.schemes.answers import normalize_label
from crowdgold_core.schemes.scheme import Scheme

NO_SCORE = "(none)"
TIE = "(tie)"
ColumnValues = Mapping[str, Any]


class ReferenceAnnotation(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The columns of a reference annotation. It is falsy if neither field is set."""

    column: str = ""
    scores: dict[str, str] = {}  # label: its column

    def __bool__(self) -> bool:
        return bool(self.column or self.scores)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.column, *self.scores.values()])))


class ReferenceReader:
    def __init__(self, scheme: Scheme, reference: ReferenceAnnotation) -> None:
        self.scheme, self.earlier = scheme, reference

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return get_label_spellings(self.scheme)

    def parse_scores(self, columns: ColumnValues) -> dict[str, float]:
        """Return each label's score in `columns`, or an empty dict if any is missing."""
        scores = {label: _parse_score(columns.get(column)) for label, column in self.earlier.scores.items()}
        return {} if None in scores.values() else scores  # type: ignore[return-value]

    def parse_label(self, columns: ColumnValues) -> str:
        """Return the label in `columns`, in the scheme's spelling if it has one, or "".

        For scores, it is the top label.
        """
        if self.earlier.column:
            raw_label = _format_cell(columns.get(self.earlier.column))
            return (
                raw_label
                if raw_label in self.scheme.labels
                else self._spellings.get(normalize_label(raw_label), raw_label)
            )
        return get_top_label(self.parse_scores(columns))


def get_top_label(scores: Mapping[str, float]) -> str:
    if not scores:
        return ""
    max_score = max(scores.values())
    first, *tied_labels = (label for label, score in scores.items() if score == max_score)
    return NO_SCORE if not any(scores.values()) else TIE if tied_labels else first


def get_label_spellings(scheme: Scheme) -> dict[str, str]:
    values = scheme.label_attribute.values if scheme.label_attribute else ()
    return {normalize_label(name): value.name for value in values for name in (value.name, *value.aliases)}


def find_score_columns(scheme: Scheme, names: Sequence[str], sample: Sequence[ColumnValues]) -> dict[str, str]:
    """Map labels to the numeric columns of `names` that are named after them, if there are at least two."""
    labels_by_spelling = get_label_spellings(scheme)
    column_by_label = {
        labels_by_spelling[normalize_label(name)]: name
        for name in names
        if normalize_label(name) in labels_by_spelling
        and _is_majority([_parse_score(cell) is not None for cell in _get_nonempty_cells(sample, name)])
    }
    return (
        {label: column_by_label[label] for label in scheme.labels if label in column_by_label}
        if len(column_by_label) >= 2
        else {}
    )


def detect_reference_annotation(
    scheme: Scheme, names: Sequence[str], sample: Sequence[ColumnValues]
) -> ReferenceAnnotation:
    """Detect score columns in `sample`, or else the first column in which most cells are labels of `scheme`."""
    if scores := find_score_columns(scheme, names, sample):
        return ReferenceAnnotation(scores=scores)
    labels_by_spelling = get_label_spellings(scheme)
    candidates = (
        name
        for name in names
        if _is_majority([normalize_label(cell) in labels_by_spelling for cell in _get_nonempty_cells(sample, name)])
    )
    return ReferenceAnnotation(column=next(candidates, ""))


def _get_nonempty_cells(sample: Sequence[ColumnValues], name: str) -> list[str]:
    return [cell for row in sample if (cell := _format_cell(row.get(name)))]


def _is_majority(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _format_cell(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _parse_score(cell: object) -> float | None:
    try:
        score = float(_format_cell(cell))
    except ValueError:
        return None
    return score if abs(score) < 1e100 and not math.isnan(score) else None
