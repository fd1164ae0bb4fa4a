import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from crowdgold_core.scoring.agreement import (
    compute_acc2,
    compute_cohen_kappa,
    compute_fleiss_kappa,
    compute_krippendorff_alpha,
    compute_pearson_correlation,
    compute_per_label,
    count_label_pairs,
)
from tests.helpers.agreement import compute_reference_alpha

# Fleiss 1971, Psychological Bulletin 76(5), p. 379.
FLEISS_RATINGS = """444444 222555 233335 555555 222444 113333 333355 113334 114444 555555
144444 124444 222333 144444 224445 333335 111455 111112 224444 133555
555555 244444 224555 114444 144445 222224 111155 224444 133333 555555"""
# Krippendorff 2004, Content Analysis, p. 230.
KRIPPENDORFF_RATINGS = "11.1 2232 3333 3333 2222 1234 4444 1121 2222 .555 ..11 ..3."
MEASURES = [compute_fleiss_kappa, compute_krippendorff_alpha]


def parse_rating_counts(ratings):
    return np.array([[item.count(label) for label in "12345"] for item in ratings.split()])


def simulate_vote_counts(rng, item_count, label_count=4, accuracy=0.7):
    probabilities = np.full((label_count, label_count), (1 - accuracy) / (label_count - 1))
    np.fill_diagonal(probabilities, accuracy)
    truth = rng.choice(label_count, item_count, p=np.arange(1, label_count + 1) / sum(range(label_count + 1)))
    return rng.multinomial(rng.integers(1, 6, item_count), probabilities[truth])


def test_fleiss_kappa_matches_published_value():
    assert compute_fleiss_kappa(parse_rating_counts(FLEISS_RATINGS)).value == pytest.approx(0.430245, abs=1e-6)


def test_fleiss_kappa_by_label_matches_published_values():
    values = [
        estimate.value for estimate in compute_per_label(compute_fleiss_kappa, parse_rating_counts(FLEISS_RATINGS))
    ]
    assert values == pytest.approx([0.245, 0.245, 0.520, 0.471, 0.566], abs=1e-3)


def test_krippendorff_alpha_matches_published_value():
    alpha = compute_krippendorff_alpha(parse_rating_counts(KRIPPENDORFF_RATINGS))
    assert alpha.value == pytest.approx(0.743421, abs=1e-6)
    assert alpha.items == 11


def test_reference_alpha_matches_published_value():
    assert compute_reference_alpha(parse_rating_counts(KRIPPENDORFF_RATINGS)) == pytest.approx(0.743421, abs=1e-6)


@pytest.mark.parametrize("item_count", [200, 20_000])  # below and above MAX_PACKAGE_CELLS
def test_krippendorff_alpha_matches_reference_implementation(item_count):
    counts = simulate_vote_counts(np.random.default_rng(0), item_count, label_count=8)
    assert compute_krippendorff_alpha(counts).value == pytest.approx(compute_reference_alpha(counts), abs=1e-10)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("seed", range(3))
def test_agreement_is_equal_for_pooled_sparse_and_multi_label_input(measure, seed):
    counts = simulate_vote_counts(np.random.default_rng(seed), 300)
    rows, frequencies = np.unique(counts, axis=0, return_counts=True)
    dense_result = measure(counts)
    for other in (
        measure(rows, times=frequencies),
        measure(sparse.csr_array(counts)),
        measure(counts, raters=counts.sum(axis=1)),
    ):
        assert vars(other) == pytest.approx(vars(dense_result))
    assert compute_per_label(measure, sparse.csr_array(counts)) == compute_per_label(measure, counts)


@pytest.mark.parametrize("measure", MEASURES)
def test_confidence_intervals_have_95_percent_coverage(measure):
    rng = np.random.default_rng(1)
    true_value = measure(simulate_vote_counts(rng, 200_000)).value
    estimates = [measure(simulate_vote_counts(rng, 200)) for _ in range(400)]
    assert 0.92 <= np.mean([estimate.low <= true_value <= estimate.high for estimate in estimates]) <= 0.98


@pytest.mark.parametrize("measure", MEASURES)
def test_undefined_agreement_includes_reason(measure):
    assert "same answer" in measure([[3, 0], [2, 0]]).undefined
    assert "two judgments" in measure([[1, 0], [0, 1]]).undefined
    assert measure([]).value is None
    assert compute_per_label(measure, [[2, 1, 0], [0, 3, 0]])[2].undefined == "Nobody chose this label."


def test_perfect_agreement_on_small_sample_has_wide_interval():
    small_sample, large_sample = (
        compute_fleiss_kappa([[3, 0], [0, 3]], times=[5, 5]),
        compute_fleiss_kappa([[3, 0], [0, 3]], times=[500, 500]),
    )
    assert small_sample.value == large_sample.value == 1
    assert small_sample.low < 0.5 < 0.99 < large_sample.low


def test_fleiss_kappa_compares_multi_label_sets():
    assert compute_fleiss_kappa([[2, 2, 0], [0, 2, 2]], raters=[2, 2]).value == 1
    # {a, b} and {a}; {c} and {c}. Observed 0.25, expected 0.25 + 0.1875 + 0.25.
    assert compute_fleiss_kappa([[2, 1, 0], [0, 0, 2]], raters=[2, 2]).value == pytest.approx(1 - 0.25 / 0.6875)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_label_pairs_counts_cooccurrences(form):
    pairs = count_label_pairs(form([[2, 1, 0], [0, 3, 0], [1, 0, 0]]), times=[10, 1, 1])
    assert pairs.tolist() == [[10, 20, 0], [20, 3, 0], [0, 0, 0]]


def test_cohen_kappa_matches_scikit_learn_and_bootstrap_interval():
    rng = np.random.default_rng(2)
    first = rng.choice(3, 500, p=[0.6, 0.3, 0.1])
    second = np.where(rng.random(500) < 0.6, first, rng.integers(0, 3, 500))
    table = confusion_matrix(first, second)
    kappa = compute_cohen_kappa(table)
    assert kappa.value == pytest.approx(cohen_kappa_score(first, second))
    bootstrap_values = [
        compute_cohen_kappa(resampled_table.reshape(3, 3)).value
        for resampled_table in rng.multinomial(500, table.ravel() / 500, 1500)
    ]
    assert [kappa.low, kappa.high] == pytest.approx(np.quantile(bootstrap_values, [0.025, 0.975]), abs=0.008)
    assert compute_cohen_kappa([[4, 0], [0, 0]]).value is None


def test_pearson_matches_scipy():
    first, second = [1, 2, 3, 4, 5, 9], [2, 1, 4, 3, 7, 8]
    expected, actual = stats.pearsonr(first, second), compute_pearson_correlation(first, second)
    assert [actual.value, actual.low, actual.high] == pytest.approx(
        [expected.statistic, *expected.confidence_interval()]
    )
    assert compute_pearson_correlation([1, 1, 1], [1, 2, 3]).value is None


def test_acc2_matches_published_headline_values():
    table = compute_acc2(
        {"joy": 106, "surprise": 31, "disgust": 55, "other": 0}, {"joy": 104, "surprise": 29, "disgust": 48}
    )
    assert table.by_label == pytest.approx({"joy": 0.9811, "surprise": 0.9355, "disgust": 0.8727}, abs=5e-5)
    assert table.mean == pytest.approx(0.92977, abs=5e-5)
    assert table.overall == 181 / 192
