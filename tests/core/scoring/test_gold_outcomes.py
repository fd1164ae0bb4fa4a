"""Tests when a gold item keeps its answer, and when trusted judgments queue it for adjudication."""

from random import Random

import pytest

from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.scoring.aggregation import METHODS
from crowdgold_core.scoring.outcome import TrustedJudgment, resolve_outcome
from tests.factories.span_answers import SENTIML, build_answer


def make_scheme(labels="abcd", **options):
    return Scheme(
        "letters", (Layer("item", attributes=(Attribute("label", tuple(map(AttributeValue, labels)), **options),)),)
    )


def make_trusted_judgments(answers, *, graded=True):
    return [TrustedJudgment(index, worker_answer, 1.0, graded, index) for index, worker_answer in enumerate(answers)]


def resolve_labels(scheme, gold, judgments, *, graded=True, **options):
    """Resolve an outcome. `gold` and `judgments` are space-separated answers, with one letter per label."""
    answers, correct_answers = (
        [build_label_answer(scheme, *word) for word in text.split()] for text in (judgments, gold)
    )
    return resolve_outcome(scheme, make_trusted_judgments(answers, graded=graded), 3, correct_answers, **options)


@pytest.mark.parametrize("rule", METHODS)
@pytest.mark.parametrize("graded", [True, False], ids=["graded", "voted before it was gold"])
@pytest.mark.parametrize(
    ("gold", "judgments", "expected"),
    [
        ("a", "", "a"),
        ("a", "b", "a"),
        ("a", "b c", "a"),
        ("a", "a b c", "a"),
        ("a", "a a b b", "a"),
        ("a", "a a b c d", "a"),
        ("a", "b b", None),
        ("a", "a b b", None),
        ("a", "b c d", None),
        ("a b", "", "a"),
        ("a b", "b", "b"),
        ("a b", "a b c c", "a"),
        ("a b", "a b c c c", None),
    ],
)
def test_single_label_gold_is_kept_unless_outvoted(gold, judgments, expected, graded, rule):
    outcome = resolve_labels(make_scheme(), gold, judgments, graded=graded, rule=rule)
    assert (outcome.label, outcome.how) == ((expected, "gold") if expected else ("", ""))
    assert outcome.needs_adjudication == (expected is None)


@pytest.mark.parametrize(
    ("gold", "judgments", "expected"),
    [
        ("ab", "a", "a|b"),
        ("ab", "a b ab", "a|b"),
        ("a", "ab ac ad", "a"),
        ("ab", "a a ab", None),
        ("a", "ab abc a", None),
        ("a ab", "ab ab a", "a|b"),
        ("a b", "ab ab", "a"),
        ("a b c", "a b c", "a"),
        ("a b", "c d", None),
    ],
)
def test_multi_label_gold_is_contradicted_label_by_label(gold, judgments, expected):
    outcome = resolve_labels(make_scheme(multiple=True), gold, judgments)
    assert (outcome.label or None, outcome.needs_adjudication) == (expected, expected is None)


def test_span_gold_is_contradicted_by_shared_but_not_independent_errors():
    offer, winter = ("offer", "generous"), ("winter", "cruel")
    gold = build_answer(offer, winter)
    first_error, second_error = (
        build_answer((*offer, {"force": "high"}), winter),
        build_answer(offer, (*winter, {"force": "low"})),
    )

    def resolve_spans(*answers):
        return resolve_outcome(SENTIML, make_trusted_judgments(answers), 3, [gold]).answer

    assert resolve_spans() == resolve_spans(build_answer(offer)) == resolve_spans(first_error, second_error) == gold
    assert resolve_spans(first_error, first_error, gold, gold) == gold
    assert resolve_spans(first_error, first_error, gold) is None
    assert resolve_spans(build_answer(offer), build_answer(offer)) is None


def test_gold_contradiction_is_resolved_by_confirmation_or_matching_adjudication():
    scheme = make_scheme()
    assert resolve_labels(scheme, "a", "b b b", is_vouched=True).label == "a"
    assert resolve_labels(scheme, "a", "b b b", ruling=build_label_answer(scheme, "a"))[1:3] == ("a", "adjudicated")
    conflict = resolve_labels(scheme, "a", "a a a", ruling=build_label_answer(scheme, "b"))
    assert (conflict.answer, conflict.needs_adjudication) == (None, True)


@pytest.mark.parametrize("worker_count", [1, 2, 3, 5, 9])
def test_gold_contradiction_has_low_false_positive_rate_and_high_recall(worker_count):
    scheme, rng = make_scheme("abcdefgh"), Random(worker_count)
    judgment_sets = [
        " ".join("a" if rng.random() < 0.85 else rng.choice("bcdefgh") for _ in range(worker_count)) for _ in range(500)
    ]
    assert sum(resolve_labels(scheme, "a", judgments).needs_adjudication for judgments in judgment_sets) <= 0.025 * len(
        judgment_sets
    )
    if worker_count >= 3:
        assert sum(
            resolve_labels(scheme, "b", judgments).needs_adjudication for judgments in judgment_sets
        ) >= 0.9 * len(judgment_sets)
