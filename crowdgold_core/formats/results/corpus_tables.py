"""Builds the gold corpus table and the table of undecided items."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crowdgold_core.formats.annotations.mark_cells import serialize_marks
from crowdgold_core.formats.results.entries import CorpusEntry
from crowdgold_core.schemes.scheme import Scheme

ColumnsAndRows = tuple[list[str], Iterator[list[Any]]]


class CorpusTableLayout(NamedTuple):
    """The project properties that determine the columns of its tables."""

    scheme: Scheme
    unit: str
    rule: str
    adaptive: bool
    simulated: bool
    imported: list[str]  # the names of the user's own columns


def build_gold_table(layout: CorpusTableLayout, decided: Iterable[CorpusEntry]) -> ColumnsAndRows:
    is_clause, has_marks = layout.unit == "clause", layout.scheme.label_attribute is None
    standard_columns = [
        "id",
        "text",
        "marks" if has_marks else "label",
        "genre",
        "votes",
        "confidence",
        "decided",
        "rule",
        "simulated",
    ]
    standard_columns += ["sentence_id", "sentence", "ranges"] if is_clause else []
    standard_columns += get_top_label_columns(layout)
    standard_columns += ["distribution"] if layout.rule == "model" else []
    standard_columns += ["audit"] if layout.adaptive else []
    imported_columns, method = layout.imported, layout.rule

    def build_row(entry: CorpusEntry) -> list[Any]:
        outcome = entry.judged.outcome
        return [
            *(entry.id, entry.text, serialize_marks(entry.text, outcome.answer or ()) if has_marks else outcome.label),
            *(entry.judged.genre, len(outcome.counted) if has_marks else outcome.decision.votes),
            *(round(outcome.confidence, 4), outcome.how, method, layout.simulated),
            *((entry.sentence_id, entry.shown, entry.ranges) if is_clause else ()),
            *(get_top_label_cells(entry) if "top" in standard_columns else ()),
            *(
                [{label: round(probability, 4) for label, probability in outcome.distribution.items()}]
                if "distribution" in standard_columns
                else ()
            ),
            *([entry.judged.audit] if "audit" in standard_columns else ()),
            *map(entry.columns.get, imported_columns),
        ]

    return standard_columns + _rename_conflicting_columns(standard_columns, imported_columns), map(build_row, decided)


def get_top_label_columns(layout: CorpusTableLayout) -> list[str]:
    """Return, for a multi-label scheme, the columns for the label with the most trust weight, as in CrowdFlower."""
    attribute = layout.scheme.label_attribute
    return ["top", "top_confidence"] if attribute and attribute.multiple else []


def get_top_label_cells(entry: CorpusEntry) -> tuple[str, float]:
    decision = entry.judged.outcome.decision
    return decision.top, round(decision.confidence, 4)


def _rename_conflicting_columns(standard_columns: list[str], imported_columns: list[str]) -> list[str]:
    """Return `imported_columns`, prefixing `orig_` to those in `standard_columns`, as CrowdFlower's reports do."""
    taken, names = {name.casefold() for name in standard_columns + imported_columns}, []
    for name in imported_columns:
        if name.casefold() in standard_columns:
            while (name := f"orig_{name}").casefold() in taken:
                pass
            taken.add(name.casefold())
        names.append(name)
    return names


def build_undecided_table(layout: CorpusTableLayout, undecided: Iterable[CorpusEntry]) -> ColumnsAndRows:
    top_label_columns = get_top_label_columns(layout)
    rows = (
        [
            entry.id,
            entry.text,
            entry.judged.genre,
            entry.judged.outcome.decision.votes,
            entry.undecided_reason,
            layout.simulated,
            *(get_top_label_cells(entry) if top_label_columns else ()),
        ]
        for entry in undecided
    )
    return ["id", "text", "genre", "votes", "why", "simulated", *top_label_columns], rows
