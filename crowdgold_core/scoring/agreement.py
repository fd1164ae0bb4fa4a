"""Inter-annotator agreement on labels, from a matrix [item, label] of judgment counts.

The matrix is a numpy array or a scipy CSR array. Two optional arguments have one number per row.

`times` is the number of items that the row represents, so that a database can group identical rows first.

`raters` is the item's judgment count, for multi-label judgments. Each label is then a binary question, and disagreement
is summed over the labels. With one label per judgment, this equals the usual measure.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import krippendorff
import numpy as np
from numpy.typing import ArrayLike, NDArray

Z_95 = 1.959964
# The krippendorff package builds several items x labels x labels arrays, so it gets only what fits in a few megabytes.
MAX_PACKAGE_CELLS = 500_000
NO_PAIRS_REASON = "No item has two judgments."
CONSTANT_ANSWER_REASON = "Every judgment gives the same answer, so chance alone would agree as well."

FloatArray = NDArray[np.float64]


@dataclass(frozen=True)
class AgreementEstimate:
    """A measure with its 95% interval over items, or the reason why it is undefined."""

    value: float | None
    low: float | None = None
    high: float | None = None
    items: int = 0
    undefined: str = ""


@dataclass(frozen=True)
class Acc2Scores:
    """ACC>=2: among the items with a given top label, the ratio on which two trusted judgments give that label."""

    by_label: dict[str, float]
    mean: float | None  # over labels, the paper's "IAA" row
    overall: float | None  # over items


def compute_fleiss_kappa(
    counts: Any, *, raters: ArrayLike | None = None, times: ArrayLike | None = None
) -> AgreementEstimate:
    """Return Fleiss' kappa in Gwet's form: items have equal weight, and those with one judgment are excluded."""
    return _compute_chance_corrected_agreement(*_select_pairable_rows(counts, raters, times), by_judgment=False)


def compute_krippendorff_alpha(
    counts: Any, *, raters: ArrayLike | None = None, times: ArrayLike | None = None
) -> AgreementEstimate:
    """Return Krippendorff's alpha for nominal data."""
    matrix, sizes, repeats = _select_pairable_rows(counts, raters, times)
    estimate = _compute_chance_corrected_agreement(matrix, sizes, repeats, by_judgment=True)
    if estimate.value is None or raters is not None or estimate.items * matrix.shape[1] ** 2 > MAX_PACKAGE_CELLS:
        return estimate
    value_counts = np.repeat(_convert_to_dense(matrix), repeats.astype(int), axis=0)
    return replace(estimate, value=float(krippendorff.alpha(value_counts=value_counts, level_of_measurement="nominal")))


def compute_per_label(
    measure: Callable[..., AgreementEstimate],
    counts: Any,
    *,
    raters: ArrayLike | None = None,
    times: ArrayLike | None = None,
) -> list[AgreementEstimate]:
    """Apply `measure`, `compute_fleiss_kappa` or `compute_krippendorff_alpha`, to each label against the rest."""
    matrix, sizes, repeats = _select_pairable_rows(counts, raters, times)
    columns = (_convert_to_dense(matrix[:, [label]]) for label in range(matrix.shape[1]))
    return [
        measure(column, raters=sizes, times=repeats)
        if column.any() or not len(sizes)
        else AgreementEstimate(None, items=int(repeats.sum()), undefined="Nobody chose this label.")
        for column in columns
    ]


def count_label_pairs(counts: Any, *, times: ArrayLike | None = None) -> NDArray[np.int64]:
    """Return the matrix [label, label] that counts pairs of judgments on one item. The diagonal counts agreements."""
    matrix, _, repeats = _select_pairable_rows(counts, None, times)
    pairs = _convert_to_dense(matrix.T @ (matrix * repeats[:, None]))
    np.fill_diagonal(pairs, (pairs.diagonal() - repeats @ matrix) / 2)
    return pairs.round().astype(np.int64)


def compute_cohen_kappa(confusion: ArrayLike) -> AgreementEstimate:
    """Return Cohen's kappa between two annotations, from their square `confusion` matrix."""
    table = np.asarray(confusion, dtype=float)
    item_count = table.sum()
    if not item_count:
        return AgreementEstimate(None, undefined="No item has both labels.")
    proportions = table / item_count
    row_marginals, column_marginals = proportions.sum(axis=1), proportions.sum(axis=0)
    observed, expected = 1 - proportions.trace(), 1 - row_marginals @ column_marginals
    if expected < 1e-12:
        return AgreementEstimate(None, items=int(item_count), undefined=CONSTANT_ANSWER_REASON)
    off_diagonal = 1 - np.eye(len(table))
    chance_disagreement = 2 - column_marginals[:, None] - row_marginals[None, :]
    influence = (observed * (chance_disagreement - 2 * expected) / expected - (off_diagonal - observed)) / expected
    return _build_estimate(observed, expected, float((proportions * influence**2).sum()), int(item_count))


def compute_pearson_correlation(first: ArrayLike, second: ArrayLike) -> AgreementEstimate:
    """Return Pearson's r between `first` and `second`, two ratings of the same items, with Fisher's interval."""
    ratings = np.array([first, second], dtype=float)
    item_count = ratings.shape[1]
    if item_count < 2 or not np.ptp(ratings, axis=1).all():
        return AgreementEstimate(None, items=item_count, undefined="One of the two ratings does not vary.")
    value = float(np.corrcoef(ratings)[0, 1])
    if item_count < 4:
        return AgreementEstimate(value, items=item_count)
    centre, margin = np.arctanh(np.clip(value, -1 + 1e-15, 1 - 1e-15)), Z_95 / np.sqrt(item_count - 3)
    return AgreementEstimate(value, float(np.tanh(centre - margin)), float(np.tanh(centre + margin)), item_count)


def compute_acc2(
    top_counts: Mapping[str, int], agreed_counts: Mapping[str, int], labels: Iterable[str] | None = None
) -> Acc2Scores:
    """Return ACC>=2 from `top_counts`, the item count of each top label, and `agreed_counts`, those with agreement."""
    ratios = {
        label: agreed_counts.get(label, 0) / top_counts[label]
        for label in labels or sorted(top_counts)
        if top_counts.get(label)
    }
    if not ratios:
        return Acc2Scores({}, None, None)
    return Acc2Scores(
        ratios, sum(ratios.values()) / len(ratios), sum(agreed_counts.values()) / sum(top_counts.values())
    )


def _select_pairable_rows(
    counts: Any, raters: ArrayLike | None, times: ArrayLike | None
) -> tuple[Any, FloatArray, FloatArray]:
    matrix = counts if hasattr(counts, "toarray") else np.asarray(counts)
    if matrix.ndim == 1:  # an empty list
        matrix = matrix.reshape(0, 0)
    sizes = np.asarray(matrix.sum(axis=1) if raters is None else raters, dtype=float)
    repeats = np.ones(len(sizes)) if times is None else np.asarray(times, dtype=float)
    is_pairable = (sizes >= 2) & (repeats > 0)
    return matrix if is_pairable.all() else matrix[is_pairable], sizes[is_pairable], repeats[is_pairable]


def _compute_chance_corrected_agreement(
    matrix: Any, sizes: FloatArray, repeats: FloatArray, *, by_judgment: bool
) -> AgreementEstimate:
    """Return 1 - observed / expected disagreement. `by_judgment` selects alpha's item weights instead of kappa's."""
    item_count = int(repeats.sum())
    if not item_count:
        return AgreementEstimate(None, undefined=NO_PAIRS_REASON)
    row, label = matrix.nonzero()
    ratio = np.asarray(matrix[row, label], dtype=float) / sizes[row] if len(row) else np.zeros(0)
    weight = sizes if by_judgment else np.ones(len(sizes))
    total = float(weight @ repeats)
    prevalence = np.bincount(label, ratio * (weight * repeats)[row]) / total
    expected = float(prevalence @ (1 - prevalence))
    if expected < 1e-12:
        return AgreementEstimate(None, items=item_count, undefined=CONSTANT_ANSWER_REASON)
    disagreement = np.bincount(row, ratio * (1 - ratio), len(sizes)) * sizes / (sizes - 1)
    observed = float((weight * repeats) @ disagreement / total)

    # The delta method gives what a bootstrap over items would, in one pass.
    slope = 1 - 2 * prevalence
    expected_gradient = np.bincount(row, ratio * slope[label], len(sizes)) - slope @ prevalence
    influence = (
        weight * item_count / total * (observed * expected_gradient / expected - (disagreement - observed)) / expected
    )
    if by_judgment:
        expected *= total / (total - 1)  # chance pairs are drawn without replacement
    return _build_estimate(observed, expected, float(repeats @ influence**2) / item_count, item_count)


def _build_estimate(observed: float, expected: float, variance: float, item_count: int) -> AgreementEstimate:
    value = float(1 - observed / expected)
    if item_count < 2:
        return AgreementEstimate(value, items=item_count)
    # With no disagreement the variance is zero, so the rule of three gives the margin.
    margin = Z_95 * (variance / (item_count - 1)) ** 0.5 if observed > 1e-12 else 3 / item_count / expected
    return AgreementEstimate(value, max(-1.0, float(value - margin)), min(1.0, float(value + margin)), item_count)


def _convert_to_dense(matrix: Any) -> NDArray[Any]:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
