from collections import Counter

import pytest

from crowdgold_core.scoring.splits import assign_split

SENTENCES = [f"Sentence number {number}." for number in range(10_000)]


def test_split_ratios_are_80_10_10():
    counts = Counter(assign_split(sentence, 1) for sentence in SENTENCES)
    assert [counts[split_name] / 10_000 for split_name in ("train", "dev", "test")] == pytest.approx(
        [0.8, 0.1, 0.1], abs=0.012
    )


def test_splits_are_independent_across_seeds():
    overlap_count = sum(assign_split(sentence, 1) == assign_split(sentence, 2) == "test" for sentence in SENTENCES)
    assert 60 < overlap_count < 140


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("I don't (really) care.", "i do n't -LRB- really -RRB- care ."),
        ("Crème  brûlée!", "cre\u0300me bru\u0302le\u0301e"),
        (":-)", " : - ) "),
    ],
)
def test_split_is_identical_for_duplicate_sentences(one, other):
    assert all(assign_split(one, seed) == assign_split(other, seed) for seed in range(100))
