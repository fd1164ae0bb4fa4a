"""Fast label predictions for a running project, used as priors by the crowd model."""

from collections.abc import Sequence

import numpy as np

from classifier.dataset import Passage
from classifier.learning.linear import DEFAULT_COST, TfidfWeighting, compute_svm_scores, fit_svm
from classifier.learning.stacking import fit_calibrator
from classifier.learning.task import FOLD_COUNT
from classifier.text.counts import count_features
from crowdgold_core.schemes.answers import LABEL_SEPARATOR
from crowdgold_core.scoring.splits import DEFAULT_SEED, hash_sentence

MAX_TRAINING_EXAMPLES = 50_000
PASSAGES_PER_CHUNK = 20_000
BINARY_CLASSES = ("rejected", "selected")


def compute_out_of_fold_priors(
    passages: Sequence[Passage], labels: Sequence[str | None], names: Sequence[str]
) -> np.ndarray | None:
    """Return a distribution for each of `passages`, from a model that saw no label of its sentence.

    The prior is therefore independent of the item's own judgments. Return None if there is too little training data.
    """
    folds = np.array(
        [int(hash_sentence(passage.sentence, DEFAULT_SEED) * 1_000 % 1 * FOLD_COUNT) for passage in passages]
    )
    labelled_indices = np.flatnonzero([label is not None for label in labels])[:MAX_TRAINING_EXAMPLES]
    true_labels = np.array([names.index(labels[row]) for row in labelled_indices])
    if len(set(folds[labelled_indices])) < FOLD_COUNT or len(set(true_labels)) < 2:
        return None
    counts = count_features([passages[row] for row in labelled_indices], None)
    weighting = TfidfWeighting.fit(counts)
    if not len(weighting.columns):
        return None
    matrix = weighting(counts)
    training_masks = [folds[labelled_indices] != fold for fold in range(FOLD_COUNT)]
    models = [fit_svm(matrix[rows], true_labels[rows], len(names), DEFAULT_COST) for rows in training_masks]
    scores = np.empty((len(passages), len(names)), np.float32)
    for start in range(0, len(passages), PASSAGES_PER_CHUNK):
        chunk = weighting(count_features(passages[start : start + PASSAGES_PER_CHUNK], None))
        for fold, model in enumerate(models):
            rows = np.flatnonzero(folds[start : start + PASSAGES_PER_CHUNK] == fold)
            scores[start + rows] = compute_svm_scores(model, chunk[rows])
    return fit_calibrator([scores[labelled_indices]], true_labels).compute_probabilities([scores])


def compute_multi_label_priors(
    passages: Sequence[Passage], labels: Sequence[str | None], names: Sequence[str]
) -> np.ndarray | None:
    """Return each label's probability for each passage, from a binary model per label.

    An element of `labels` joins its passage's labels. The column of a label with too little to learn from is NaN, and
    the result is None if every column is.
    """
    selections = [None if joined_labels is None else joined_labels.split(LABEL_SEPARATOR) for joined_labels in labels]
    probabilities = np.full((len(passages), len(names)), np.nan, np.float32)
    for index, name in enumerate(names):
        classes = [None if selection is None else BINARY_CLASSES[name in selection] for selection in selections]
        binary_probabilities = compute_out_of_fold_priors(passages, classes, BINARY_CLASSES)
        if binary_probabilities is not None:
            probabilities[:, index] = binary_probabilities[:, 1]
    return None if np.isnan(probabilities).all() else probabilities
