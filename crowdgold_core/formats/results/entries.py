"""An item with its outcome, and a corpus entry that adds its text."""

from typing import Any, NamedTuple

from crowdgold_core.scoring.outcome import Outcome


class ItemOutcome(NamedTuple):
    item_id: int
    genre: str
    target: int
    is_gold: bool
    source_id: int | None
    outcome: Outcome
    audit: bool = False

    @property
    def is_decided(self) -> bool:
        """Whether the item is in the gold corpus. Only gold from outside the corpus has the target 0."""
        return self.outcome.answer is not None and self.target > 0

    @property
    def is_split(self) -> bool:
        """Whether the item belongs in the adjudication queue."""
        return self.outcome.needs_adjudication and self.target > 0


class CorpusEntry(NamedTuple):
    id: str
    sentence_id: str
    shown: str  # for a clause, its whole sentence
    ranges: list[list[int]] | None
    columns: dict[str, Any]  # as imported
    judged: ItemOutcome

    @property
    def text(self) -> str:
        return get_judged_text(self.shown, self.ranges)

    @property
    def undecided_reason(self) -> str:
        if self.judged.is_gold:
            return "trusted workers have not borne its gold answer out"
        if self.judged.source_id:
            return "the item whose label it carries has none"
        if not self.judged.target:
            return "it is a retired gold from outside the corpus"
        return "no agreement" if self.judged.is_split else "too few trusted judgments"


def get_judged_text(text: str, ranges: list[list[int]] | None) -> str:
    return " ".join(text[start:end] for start, end in ranges) if ranges else text
