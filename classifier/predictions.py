"""Prediction result types. It does not import NumPy."""

from msgspec import Struct

from corpus.nlp.clauses import ClauseRanges


class Prediction(Struct, frozen=True):
    text: str
    label: str = ""  # empty for a blank text
    confidence: float | None = None  # the probability that the label is correct
    probabilities: dict[str, float] = {}


class ClausePrediction(Prediction, frozen=True):
    ranges: ClauseRanges = ()  # code points in the sentence, ends exclusive


class SentencePrediction(Prediction, frozen=True):
    clauses: list[ClausePrediction] = []
