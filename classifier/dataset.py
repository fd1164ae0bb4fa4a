"""Labelled sentences and clauses for training."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

from corpus.nlp.clauses import ClauseRanges

Level = Literal["sentence", "clause"]
MIN_ITEM_COUNT = 20  # at each level


class Passage(NamedTuple):
    """A sentence, or one clause as ranges in its sentence."""

    sentence: str
    ranges: ClauseRanges

    @classmethod
    def from_sentence(cls, sentence: str) -> "Passage":
        return cls(sentence, ((len(sentence) - len(sentence.lstrip()), len(sentence.rstrip())),))

    @property
    def text(self) -> str:
        return " ".join(self.sentence[start:end] for start, end in self.ranges)


class TrainingExample(NamedTuple):
    id: str
    passage: Passage
    label: str
    genre: str
    sentence_id: str
    sentence: str  # decides the split; the passage has another only when a clause was not found in this one


class DatasetSource(Struct, frozen=True):
    name: str
    sha256: str
    rows: int
    simulated: bool = False  # its labels came from simulated workers


@dataclass
class Dataset:
    examples: dict[Level, list[TrainingExample]]  # only the levels that have any, sentences first
    labels: list[str]
    language: str
    sources: list[DatasetSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
