import random

import pytest

from crowdgold_core.schemes.answers import Mark, build_label_answer
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, LinkEnd, Scheme
from crowdgold_core.schemes.validation import validate_answer
from crowdgold_core.scoring.consensus import compute_decision
from crowdgold_core.scoring.merging import AttributeTie
from tests.factories.span_answers import SENTIML, TEXT, build_answer, build_marks, shuffle_marks

VALUES = tuple(map(AttributeValue, "abcd"))
SINGLE_LABEL_SCHEME = Scheme("labels", (Layer("item", "item", (Attribute("label", VALUES),)),))
MULTI_LABEL_SCHEME = Scheme("ticks", (Layer("item", "item", (Attribute("label", VALUES, multiple=True),)),))
OFFER, WINTER = ("offer", "generous"), ("winter", "cruel")


def decide_labels(selections, weights=None, target=3, scheme=SINGLE_LABEL_SCHEME):
    weights = weights or [1] * len(selections)
    return compute_decision(
        scheme,
        [
            (build_label_answer(scheme, *selection), weight)
            for selection, weight in zip(selections, weights, strict=True)
        ],
        target,
    )


def decide_spans(*answers, target=3):
    return compute_decision(SENTIML, [(span_answer, 1.0) for span_answer in answers], target)


@pytest.mark.parametrize(
    ("votes", "target", "label", "how"),
    [
        ("aab", 3, "a", "agreed"),
        ("aa", 3, "a", "agreed"),
        ("abc", 3, "", ""),
        ("aabb", 4, "", ""),
        ("aabbb", 5, "b", "agreed"),
        ("a", 3, "", ""),
        ("a", 1, "a", "single"),
        ("", 3, "", ""),
    ],
)
def test_consensus_requires_two_votes_and_no_tie(votes, target, label, how):
    decision = decide_labels(votes, target=target)
    assert (decision.label, decision.how) == (label, how)
    assert decision.answer == (build_label_answer(SINGLE_LABEL_SCHEME, label) if label else None)


def test_consensus_tie_has_trust_weighted_top_label_but_no_answer():
    decision = decide_labels("abc", [0.7, 0.9, 0.8])
    assert (decision.top, decision.agreeing, decision.answer, decision.votes) == ("b", 1, None, dict.fromkeys("abc", 1))
    assert decision.confidence == pytest.approx(0.9 / 2.4)


def test_multi_label_consensus_keeps_labels_with_two_votes():
    decision = decide_labels(["ab", "bc", "abd"], [1, 0.5, 0.5], scheme=MULTI_LABEL_SCHEME)
    assert (decision.label, decision.top, decision.confidence) == ("a|b", "b", 1)


def test_span_consensus_requires_two_votes_and_both_link_endpoints():
    decision = decide_spans(
        build_answer(OFFER, WINTER), build_answer(OFFER, ("bridge", "cruel")), build_answer(("offer", "old"))
    )
    kept = [(mark.layer, *(TEXT[start:end] for start, end in mark.ranges)) for mark in decision.answer]
    assert kept == [("modifier", "generous"), ("target", "offer"), ("modifier", "cruel"), ("group",)]
    assert decision.answer[3].ends == {"modifier": 0, "target": 1}
    assert decision.draft.makers == ((0, 1), (0, 1, 2), (0, 1), (0, 1))
    assert len(decision.draft.lone) == 6


def test_span_consensus_leaves_tied_attribute_undecided_until_third_vote():
    high = build_answer((*OFFER, {"force": "high"}))
    tied = decide_spans(build_answer(OFFER), high, ())
    assert tied.answer is None
    assert tied.draft.ties == (AttributeTie(0, "force", ("high", "normal")),)
    assert "force" not in tied.draft.answer[0].attributes
    assert decide_spans(build_answer(OFFER), high, high).answer == high


def test_span_consensus_requires_target_judgment_count():
    assert decide_spans(build_answer(OFFER), build_answer(OFFER)).answer is None
    assert decide_spans(build_answer(OFFER), build_answer(OFFER), target=2).answer == build_answer(OFFER)
    assert decide_spans(build_answer(OFFER), target=2).answer is None


def test_span_consensus_requires_two_votes_for_empty_answer():
    assert decide_spans((), (), build_answer(OFFER)).answer == ()
    assert decide_spans((), build_answer(WINTER), build_answer(OFFER)).answer is None


def test_span_consensus_matches_duplicate_spans_by_links():
    duplicate_pairs = [("bridge", "old", {"force": "reverse"}), ("offer", "old")]
    entered = [
        validate_answer(SENTIML, shuffle_marks(build_marks(*duplicate_pairs), random.Random(n)), TEXT) for n in range(2)
    ]
    assert decide_spans(*entered, build_answer(duplicate_pairs[0])).answer == build_answer(*duplicate_pairs)
    assert decide_spans(
        build_answer(duplicate_pairs[0]), build_answer(*duplicate_pairs), build_answer(duplicate_pairs[1])
    ).answer == build_answer(*duplicate_pairs)


def test_span_consensus_compares_references_and_undirected_links_by_position():
    word = Layer("word", "span", (Attribute("head", required=False, reference=True), Attribute("note", required=False)))
    scheme = Scheme("x", (word, Layer("same", "link", ends=(LinkEnd("from"), LinkEnd("to")), undirected=True)))
    first_answer = (
        Mark("word", {"head": "w2", "note": "unsure"}, ((0, 1),), id="w1"),
        Mark("word", {}, ((2, 3),), id="w2"),
        Mark("same", ends={"from": 0, "to": 1}),
    )
    second_answer = (
        Mark("word", {}, ((2, 3),), id="w1"),
        Mark("word", {"head": "w1", "note": "clear"}, ((0, 1),), id="w9"),
        Mark("same", ends={"from": 0, "to": 1}),
    )
    first, second, link = compute_decision(scheme, [(first_answer, 1), (second_answer, 1)], 2).answer
    assert first.attributes == {"head": second.id, "note": "unsure"}
    assert sorted(link.ends.values()) == [0, 1]
