"""A dataset's examples as input rows and label indices, with their train, dev and test split."""

from dataclasses import dataclass

import numpy as np

from classifier.card import ModelFeatures
from classifier.dataset import MIN_ITEM_COUNT, Dataset, Level, TrainingExample
from classifier.evaluation.scores import encode_labels
from classifier.text.inputs import FeatureInputs, extract_features
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ProgressCallback
from crowdgold_core.scoring.splits import assign_split, hash_sentence

FOLD_COUNT = 5


@dataclass
class LevelData:
    examples: list[TrainingExample]
    rows: np.ndarray
    labels: np.ndarray
    parts: np.ndarray

    @property
    def train(self) -> np.ndarray:
        return self.parts == "train"

    @property
    def dev(self) -> np.ndarray:
        return self.parts == "dev"

    @property
    def test(self) -> np.ndarray:
        return self.parts == "test"

    def select_examples(self, mask: np.ndarray) -> list[TrainingExample]:
        return [self.examples[index] for index in np.flatnonzero(mask)]


@dataclass
class TrainingTask:
    inputs: FeatureInputs
    levels: dict[Level, LevelData]
    label_count: int
    seed: int
    draws: np.ndarray  # by row: a number in [0, 1), the same for a sentence, its duplicates and its clauses

    @property
    def folds(self) -> np.ndarray:
        return (self.draws * FOLD_COUNT).astype(int)


def build_training_task(
    dataset: Dataset, features: ModelFeatures, seed: int, progress: ProgressCallback
) -> TrainingTask:
    sentences = (example.sentence for example in dataset.examples.get("sentence", []))
    clauses = (example.passage for example in dataset.examples.get("clause", []))
    inputs = extract_features(features, sentences, clauses, progress, use_cache=True)
    levels = {
        level: LevelData(
            examples,
            inputs.get_row_indices(level, (example.passage for example in examples)),
            encode_labels(examples, dataset.labels),
            assign_splits(examples, seed),
        )
        for level, examples in dataset.examples.items()
    }
    # The low-order digits of the hash, which do not affect the split.
    draws = np.array([hash_sentence(sentence, seed) * 1_000 % 1 for sentence in inputs.sentences])
    return TrainingTask(inputs, levels, len(dataset.labels), seed, draws[inputs.sentence_row])


def assign_splits(examples: list[TrainingExample], seed: int) -> np.ndarray:
    split_by_sentence = {
        sentence: assign_split(sentence, seed) for sentence in {example.sentence for example in examples}
    }
    return np.array([split_by_sentence[example.sentence] for example in examples])


def check_trainable(dataset: Dataset, seed: int) -> None:
    """Raise `UserError` if `dataset`, split with `seed`, has too few examples or labels to train on."""
    for level, examples in dataset.examples.items():
        labels = {example.label for example in examples}
        if len(labels) == 1:
            raise UserError(f"Every {level} has the label {labels.pop()}. A model needs at least two labels.")
        if (distinct_count := len({example.passage for example in examples})) < MIN_ITEM_COUNT:
            raise UserError(
                f"Too little data: {distinct_count} different labelled {level}{'s' * (distinct_count != 1)}."
                " Training needs at "
                f"least {MIN_ITEM_COUNT}, and some hundreds to be of use."
            )
        if len(labels) > len(examples) / 2:
            raise UserError(f"{len(examples):,} {level}s have {len(labels):,} labels: too few of each to learn from.")
        parts = assign_splits(examples, seed)
        training_labels = {example.label for example, part in zip(examples, parts, strict=True) if part == "train"}
        if len(training_labels) < 2 or "test" not in parts:
            deficiency = "fewer than two labels to train on" if len(training_labels) < 2 else f"no {level} to test on"
            raise UserError(
                f"Too little data: the split with seed {seed} leaves {deficiency}. Add more, or try another seed."
            )
