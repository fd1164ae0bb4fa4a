import random
from fractions import Fraction
from itertools import pairwise, permutations

import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from crowdgold_core.schemes.answers import Mark
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.schemes.validation import validate_answer
from crowdgold_core.scoring.matching import match_overlapping_spans
from crowdgold_core.scoring.span_agreement import MAX_TEAM_SIZE, compute_span_agreement
from crowdgold_core.scoring.span_statistics import GroupCount, SpanStatisticsAccumulator
from crowdgold_core.scoring.unitizing import UnitizingAccumulator
from crowdgold_core.scoring.votes import MarkPosition, MarkVote
from tests.factories.span_answers import SENTIML, TEXT, build_answer, build_marks, shuffle_marks

OFFER, WINTER = ("offer", "generous"), ("winter", "cruel")
KIND_SCHEME = Scheme("kinds", (Layer("word", "span", (Attribute("kind", tuple(map(AttributeValue, "12345"))),)),))


def compute_agreement(*answers):
    return compute_span_agreement(SENTIML, [(len(TEXT), dict(enumerate(answers)))])


def test_unitizing_alpha_matches_krippendorff_2004():
    both = [(180, 240), (300, 350)]
    marked = [{"c": [(225, 295), (370, 400)], "k": both}, {"c": [(220, 300), (355, 375), (400, 420)], "k": both}]
    measure = UnitizingAccumulator()
    measure.add_item(300, [{name: [(a - 150, b - 150) for a, b in units] for name, units in m.items()} for m in marked])
    assert measure.compute_disagreement("c") == pytest.approx((0.014444, 0.053222), abs=1e-6)
    assert measure.compute_disagreement("k") == pytest.approx((0, 0.048979), abs=1e-6)
    assert [measure.compute_alpha(names) for names in ("c", "k", "ck")] == pytest.approx(
        [0.728599, 1, 0.858665], abs=1e-6
    )


def compute_reference_alpha(length, annotators):
    gaps = [[(a[1], b[0]) for a, b in pairwise([(0, 0), *units, (length, length)])] for units in annotators]
    observed = 0
    for i, j in permutations(range(len(annotators)), 2):
        for a, b in annotators[i]:
            observed += sum((a - c) ** 2 + (b - d) ** 2 for c, d in annotators[j] if a < d and c < b)
            observed += sum(2 * (b - a) ** 2 for c, d in gaps[j] if c <= a and b <= d)
    annotator_count, sizes = len(annotators), [b - a for units in annotators for a, b in units]
    expected_sum = sum(
        Fraction(len(sizes) - 1, 3) * (2 * size**3 - 3 * size**2 + size)
        + size**2 * sum(d - c - size + 1 for annotator_gaps in gaps for c, d in annotator_gaps if d - c >= size)
        for size in sizes
    )
    expected = (
        Fraction(2, length)
        * expected_sum
        / (annotator_count * length * (annotator_count * length - 1) - sum(s * (s - 1) for s in sizes))
    )
    return 1 - Fraction(observed, annotator_count * (annotator_count - 1) * length**2) / expected


@pytest.mark.parametrize("seed", range(5))
def test_incremental_unitizing_alpha_matches_concatenated_text(seed):
    rng, measure, concatenated_units = random.Random(seed), UnitizingAccumulator(), [[], [], []]
    for text in range(8):
        offsets = [sorted(rng.sample(range(31), 2 * rng.randrange(4))) for _ in concatenated_units]
        marked = [list(zip(annotator_values[::2], annotator_values[1::2], strict=True)) for annotator_values in offsets]
        measure.add_item(30, [{"x": annotator_values} for annotator_values in marked])
        for all_units, annotator_values in zip(concatenated_units, marked, strict=True):
            all_units += [(start + 30 * text, end + 30 * text) for start, end in annotator_values]
    assert measure.compute_alpha("x") == pytest.approx(float(compute_reference_alpha(240, concatenated_units)))


def test_overlap_matching_is_maximum():
    rng = random.Random(0)
    for _ in range(300):
        first_ranges, second_ranges = ([sorted(rng.sample(range(25), 2)) for _ in range(6)] for _ in range(2))
        graph = csr_array([[a < d and c < b for c, d in second_ranges] for a, b in first_ranges])
        votes = (
            [MarkVote(MarkPosition("x", (tuple(text_range),)), ()) for text_range in ranges]
            for ranges in (first_ranges, second_ranges)
        )
        assert len(match_overlapping_spans(*votes)) == (maximum_bipartite_matching(graph) >= 0).sum()


def test_span_f1_matches_worked_example():
    metrics = compute_agreement(
        build_answer(OFFER, WINTER), build_answer(OFFER, ("winter", "a cruel"), ("bridge", "old"))
    )
    assert (metrics.spans.exact_f1, metrics.spans.overlap_f1) == (2 * 3 / 10, 2 * 4 / 10)
    assert metrics.span_layers["modifier"].exact_f1 == 2 * 1 / 5
    assert (metrics.links.f1, metrics.links.f1_given_ends) == (2 * 1 / 5, 1)


def test_span_f1_is_pairwise_mean_for_team_and_pooled_for_crowd():
    short_answer, long_answer = build_answer(OFFER), build_answer(OFFER, WINTER, ("bridge", "old"))
    team = compute_agreement(short_answer, short_answer, long_answer)
    assert [pair.exact_f1 for pair in team.pairs] == [1, 0.5, 0.5]
    assert team.spans.exact_f1 == pytest.approx(2 / 3)
    items = [(len(TEXT), {n: short_answer, n + 1: short_answer, n + 2: long_answer}) for n in range(MAX_TEAM_SIZE)]
    crowd = compute_span_agreement(SENTIML, items)
    assert (crowd.pooled, crowd.pairs, crowd.spans.exact_f1) == (True, [], 2 * 6 / 20)


def test_span_agreement_is_independent_of_mark_order():
    entered = build_marks(OFFER, (*WINTER, {"force": "high"}), ("bridge", "cruel", {"force": "low"}))
    answers = [validate_answer(SENTIML, shuffle_marks(entered, random.Random(n)), TEXT, lenient=True) for n in range(3)]
    metrics = compute_agreement(*answers)
    assert (metrics.spans.exact_f1, metrics.spans.unitizing_alpha, metrics.links.f1) == (1, 1, 1)
    by_name = {
        (attribute_metrics.layer, attribute_metrics.attribute): attribute_metrics
        for attribute_metrics in metrics.attributes
    }
    assert by_name["modifier", "force"].fleiss_kappa.value == 1
    assert by_name["group", "orientation"].fleiss_kappa.undefined


def compute_attribute_metrics(rows):
    items = [
        (
            5,
            {
                annotator: () if kind == "." else (Mark("word", {"kind": kind}, ((0, 5),)),)
                for annotator, kind in enumerate(row)
            },
        )
        for row in rows.split()
    ]
    return compute_span_agreement(KIND_SCHEME, items).attributes[0]


def test_attribute_kappa_matches_fleiss_1971():
    metrics = compute_attribute_metrics(
        "444444 222555 233335 555555 222444 113333 333355 113334 114444 555555 "
        "144444 124444 222333 144444 224445 333335 111455 111112 224444 133555 "
        "555555 244444 224555 114444 144445 222224 111155 224444 133333 555555"
    )
    assert (metrics.matched, metrics.fleiss_kappa.value) == (30, pytest.approx(0.430245, abs=1e-6))


def test_attribute_alpha_matches_krippendorff_2004_on_matched_spans():
    metrics = compute_attribute_metrics("11.1 2232 3333 3333 2222 1234 4444 1121 2222 .555 ..11 ..3.")
    assert (metrics.matched, metrics.krippendorff_alpha.value) == (11, pytest.approx(0.743421, abs=1e-6))


def test_span_agreement_is_undefined_for_empty_answers():
    metrics = compute_agreement((), ())
    assert (metrics.items, metrics.spans.exact_f1, metrics.spans.unitizing_alpha) == (1, None, None)


def test_span_statistics_count_groups_and_detect_inconsistent_orientation():
    second_text = "Cruel jokes"
    accumulator = SpanStatisticsAccumulator(SENTIML)
    accumulator.add_item(1, TEXT, build_answer(OFFER, (*WINTER, {"orientation": "negative", "force": "high"})))
    accumulator.add_item(2, second_text, build_answer(("jokes", "Cruel"), text=second_text))
    corpus = accumulator.compute_statistics()
    assert corpus.marks == {"target": 3, "modifier": 3, "group": 3}
    assert corpus.groups == [
        GroupCount("positive", "appreciation", "high", 1),
        GroupCount("positive", "appreciation", "normal", 2),
    ]
    (word,) = corpus.inconsistent_words
    assert (word.word, word.layer, word.examples) == ("cruel", "modifier", {"negative": [1], "positive": [2]})
