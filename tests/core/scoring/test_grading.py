import random
from statistics import fmean

import pytest

from crowdgold_core.schemes.answers import Mark, build_label_answer
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, LinkEnd, Scheme
from crowdgold_core.schemes.validation import validate_answer
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.votes import extract_votes
from tests.factories.span_answers import (
    SENTIML,
    TEXT,
    build_answer,
    build_group,
    build_marks,
    build_span,
    shuffle_marks,
)

PLUTCHIK = load_scheme("plutchik8")
TOPICS = Scheme(
    "topics", (Layer("topic", "item", (Attribute("label", tuple(map(AttributeValue, "abcd")), multiple=True),)),)
)
PAIRS = (("offer", "generous"), ("winter", "cruel", {"orientation": "negative"}))
CORRECT_ANSWERS = [build_answer(*PAIRS)]


def test_label_credit_is_binary_and_accepts_any_correct_answer():
    correct_answers = [build_label_answer(PLUTCHIK, "joy"), build_label_answer(PLUTCHIK, "trust")]
    credits = [
        compute_credit(PLUTCHIK, build_label_answer(PLUTCHIK, label), correct_answers)
        for label in ("joy", "trust", "fear")
    ]
    assert credits == [1000, 1000, 0]


@pytest.mark.parametrize(("ticks", "earned"), [("abc", 1000), ("ab", 667), ("abcd", 0), ("d", 0)])
def test_multi_label_credit_is_zero_for_selecting_all_labels(ticks, earned):
    assert compute_credit(TOPICS, build_label_answer(TOPICS, *ticks), [build_label_answer(TOPICS, *"abc")]) == earned


def test_span_credit_is_independent_of_mark_order():
    entered = validate_answer(SENTIML, shuffle_marks(build_marks(*PAIRS), random.Random(1)), TEXT, lenient=True)
    filled = validate_answer(SENTIML, entered, TEXT)
    assert entered != filled
    assert compute_credit(SENTIML, filled, CORRECT_ANSWERS) == 1000
    assert {vote.position for vote in extract_votes(SENTIML, entered)} == {
        v.position for v in extract_votes(SENTIML, filled)
    }


def test_span_partial_credit_matches_worked_examples():
    # One of a modifier's four attributes is wrong: five marks count 1, and that one 0.4 + 0.6 * 3/4.
    assert compute_credit(SENTIML, build_answer(PAIRS[0], ("winter", "cruel")), CORRECT_ANSWERS) == round(
        1000 * 5.85 / 6
    )
    # Three of six marks made: 2 * 3 / (3 + 6).
    assert compute_credit(SENTIML, build_answer(PAIRS[0]), CORRECT_ANSWERS) == 667
    # "A generous" for "generous" shares 16 of 18 characters, for the span and for its link.
    assert compute_credit(SENTIML, build_answer(("offer", "A generous"), PAIRS[1]), CORRECT_ANSWERS) == round(
        1000 * (4 + 2 * 16 / 18) / 6
    )


def test_empty_answer_earns_credit_only_for_empty_gold():
    assert [
        compute_credit(SENTIML, (), CORRECT_ANSWERS),
        compute_credit(SENTIML, (), [()]),
        compute_credit(SENTIML, CORRECT_ANSWERS[0], [()]),
    ] == [0, 1000, 0]


def test_span_credit_of_spam_strategies_is_below_threshold():
    words = TEXT.split()[1:7]
    all_pairs = [build_span(layer, word) for layer in ("target", "modifier") for word in words]
    all_pairs += [build_group(i, len(words) + j) for i in range(len(words)) for j in range(len(words))]
    whole_text = [build_span("target", TEXT), build_span("modifier", TEXT), build_group(0, 1)]
    assert compute_credit(SENTIML, validate_answer(SENTIML, all_pairs, TEXT), CORRECT_ANSWERS) < 200
    assert compute_credit(SENTIML, validate_answer(SENTIML, whole_text, TEXT), CORRECT_ANSWERS) < 200

    correct_marks = [
        build_span("target", "offer", type="action"),
        build_span("modifier", "generous", attitude="judgement"),
        build_group(0, 1),
    ]
    correct_marks[1]["attributes"]["orientation"] = "positive"
    defaults = [{**mark, "attributes": {}} for mark in correct_marks]
    assert (
        compute_credit(
            SENTIML, validate_answer(SENTIML, defaults, TEXT), [validate_answer(SENTIML, correct_marks, TEXT)]
        )
        < 700
    )

    rng = random.Random(0)
    assert (
        fmean(compute_credit(SENTIML, build_answer(rng.sample(TEXT.split(), 2)), CORRECT_ANSWERS) for _ in range(200))
        < 150
    )


def test_span_credit_handles_cyclic_links():
    scheme = Scheme("x", (Layer("word", "span"), Layer("link", "link", ends=(LinkEnd("to", ("link",)),))))
    cyclic_links = (Mark("link", ends={"to": 1}), Mark("link", ends={"to": 0}))
    assert compute_credit(scheme, cyclic_links, [cyclic_links]) == 1000
