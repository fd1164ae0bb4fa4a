"""Grades an answer against gold, with partial credit."""

from collections.abc import Sequence

from crowdgold_core.schemes.answers import Answer, get_labels
from crowdgold_core.schemes.scheme import Attribute, Scheme
from crowdgold_core.scoring.matching import iterate_overlaps, match_exact_positions, match_greedily
from crowdgold_core.scoring.questions import get_questions, restrict_answer
from crowdgold_core.scoring.trust import FULL_CREDIT
from crowdgold_core.scoring.votes import MarkVote, VoteValue, extract_votes

# Under half, so that a worker who finds the words but leaves every attribute at its default stays under 0.7.
POSITION_CREDIT_RATIO = 0.4
MIN_SUPPORTING_CREDIT = 700


def compute_credit(scheme: Scheme, answer: Answer, correct_answers: Sequence[Answer]) -> int:
    """Return the maximum credit of `answer` over `correct_answers`.

    Credit ranges from 0 to FULL_CREDIT, which needs an exact match.
    """
    if scheme.label_attribute and not scheme.label_attribute.multiple:
        label = get_labels(scheme, answer)
        return (
            FULL_CREDIT if any(get_labels(scheme, correct_answer) == label for correct_answer in correct_answers) else 0
        )
    votes = extract_votes(scheme, answer)
    max_similarity = max(
        (
            _compute_answer_similarity(scheme, votes, extract_votes(scheme, correct_answer))
            for correct_answer in correct_answers
        ),
        default=0.0,
    )
    return FULL_CREDIT if max_similarity == 1 else min(round(max_similarity * FULL_CREDIT), FULL_CREDIT - 1)


def compute_versioned_credit(
    scheme: Scheme, answer: Answer, correct_answers: Sequence[Answer], *, answer_scheme: Scheme, gold_scheme: Scheme
) -> int:
    """Like `compute_credit`, on only the questions that both `answer` and a correct answer were asked or answered.

    `answer_scheme` and `gold_scheme` are the versions of `scheme` under which each side was given.
    """
    if scheme.label_attribute:
        return compute_credit(scheme, answer, correct_answers)
    answer_questions = get_questions(answer_scheme, answer)
    credits = []
    for correct_answer in correct_answers:
        shared = answer_questions & get_questions(gold_scheme, correct_answer)
        credits.append(
            compute_credit(scheme, restrict_answer(answer, shared), [restrict_answer(correct_answer, shared)])
        )
    return max(credits, default=0)


def get_grading_signature(scheme: Scheme) -> frozenset[object]:
    """Return the parts of `scheme` that `compute_credit` reads. Stored credits can change only when this value does."""
    if scheme.label_attribute and not scheme.label_attribute.multiple:
        return frozenset()
    parts: set[object] = {(layer.name, layer.undirected) for layer in scheme.layers}
    for layer in scheme.layers:
        for attribute in layer.compared_attributes:
            option_count = len(attribute.values) if attribute.multiple else None
            parts.add((layer.name, attribute.name, attribute.reference, option_count))
    return frozenset(parts)


def supports_answer(scheme: Scheme, judgment_answer: Answer, answer: Answer) -> bool:
    """Return whether `judgment_answer` includes all the labels of `answer`, or for other schemes most of its marks."""
    if scheme.label_attribute:
        return set(get_labels(scheme, answer)) <= set(get_labels(scheme, judgment_answer))
    return compute_credit(scheme, judgment_answer, [answer]) >= MIN_SUPPORTING_CREDIT


def _compute_answer_similarity(scheme: Scheme, actual: Sequence[MarkVote], expected: Sequence[MarkVote]) -> float:
    """Return an F1 score with partial matches, in which a spurious mark costs as much as a missing one."""
    if not actual or not expected:
        return float(not actual and not expected)
    exact_matches = match_exact_positions(actual, expected)
    total = sum(_compute_mark_similarity(scheme, actual[i], expected[j]) for i, j in exact_matches)
    matched_actual, matched_expected = {i for i, _ in exact_matches}, {j for _, j in exact_matches}
    spurious = [vote for i, vote in enumerate(actual) if i not in matched_actual]
    missed = [vote for j, vote in enumerate(expected) if j not in matched_expected]
    partial_matches = {
        (i, j): overlap * _compute_mark_similarity(scheme, spurious[i], missed[j])
        for overlap, i, j in iterate_overlaps(spurious, missed)
    }
    total += sum(
        partial_matches[pair] for pair in match_greedily([(score, *pair) for pair, score in partial_matches.items()])
    )
    return 2 * total / (len(actual) + len(expected))


def _compute_mark_similarity(scheme: Scheme, actual: MarkVote, expected: MarkVote) -> float:
    layer = scheme.layer[actual.position.layer]
    similarities = [
        _compute_value_similarity(attribute, actual_value, expected_value)
        for attribute, actual_value, expected_value in zip(
            layer.compared_attributes, actual.values, expected.values, strict=True
        )
        if actual_value is not None or expected_value is not None
    ]
    similarity = sum(similarities) / len(similarities) if similarities else 1.0
    return (
        similarity
        if layer.kind == "item" or similarity == 1
        else POSITION_CREDIT_RATIO + (1 - POSITION_CREDIT_RATIO) * similarity
    )


def _compute_value_similarity(attribute: Attribute, actual: VoteValue, expected: VoteValue) -> float:
    if actual == expected or not (isinstance(actual, frozenset) and isinstance(expected, frozenset)):
        return float(actual == expected)
    # The Jaccard index, capped at recall minus false positive rate, so that selecting every option scores 0.
    true_positives = len(actual & expected)
    false_positive_rate = len(actual - expected) / max(1, len(attribute.values) - len(expected))
    return max(0.0, min(true_positives / len(actual | expected), true_positives / len(expected) - false_positive_rate))
