"""The model card: a model's data, features and scores. It does not import NumPy."""

from msgspec import Struct

from classifier.dataset import DatasetSource, Level
from classifier.text.encoders import Encoder
from corpus.nlp.clauses import ClauseRanges


class ModelFeatures(Struct, frozen=True):
    grammar: bool = False
    predicted_clauses: bool = False
    encoders: tuple[Encoder, ...] = ()

    @property
    def names(self) -> list[str]:
        return [
            "word and character n-grams",
            *["part-of-speech tags", "adjectives, adverbs and negation"] * self.grammar,
            *["predicted clause labels (scla)"] * self.predicted_clauses,
            *(f"the encoder {encoder.name}" for encoder in self.encoders),
        ]


class ScoreEstimate(Struct, frozen=True):
    """A ratio from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


class LabelScores(Struct, frozen=True):
    items: int
    precision: float
    recall: float
    f1: float


class ClassificationScores(Struct, frozen=True):
    items: int
    accuracy: ScoreEstimate
    macro_f1: ScoreEstimate
    weighted_f1: ScoreEstimate
    by_label: dict[str, LabelScores]
    confusion: list[list[int]]  # a row for each true label


class CurvePoint(Struct, frozen=True):
    items: int
    accuracy: ScoreEstimate
    macro_f1: ScoreEstimate


class LearningCurve(Struct, frozen=True):
    points: list[CurvePoint]
    last_gain: ScoreEstimate  # in accuracy, from the last doubling of the training items


class LevelReport(Struct, frozen=True):
    sizes: dict[str, int]  # of train, dev and test
    test: ClassificationScores
    by_genre: dict[str, ClassificationScores]
    commonest_label_accuracy: float
    calibration_error: float  # the mean gap between confidence and accuracy
    curve: LearningCurve | None


class ModelCard(Struct, frozen=True):
    made_by: str
    labels: list[str]
    language: str
    seed: int
    sources: list[DatasetSource]
    features: ModelFeatures
    levels: dict[Level, LevelReport]
    notes: list[str]


class SuspectedLabelError(Struct, frozen=True):
    """An item whose label is improbable according to a model that was not trained on it.

    It is never in a model file.
    """

    level: Level
    id: str
    sentence: str
    ranges: ClauseRanges
    label: str
    probability: float  # of that label
    predicted: str
    confidence: float
