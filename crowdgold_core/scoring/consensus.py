"""Computes the ACC>=2 decision from an item's counted judgments."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from crowdgold_core.schemes.answers import LABEL_SEPARATOR, Answer, Mark, format_label, get_labels
from crowdgold_core.schemes.scheme import Attribute, Scheme
from crowdgold_core.scoring.merging import MergedAnswer, merge_answers

WeightedAnswer = tuple[Answer, float]  # a counted judgment, and its worker's trust


class Decision(Struct, frozen=True):
    answer: Answer | None = None
    label: str = ""
    top: str = ""  # the label with the highest summed weight, set even without consensus
    agreeing: int = 0  # votes for `top`; for spans, the minimum over the agreed marks
    votes: dict[str, int] = {}
    confidence: float = 0.0  # the weight ratio of `top`; for spans, its mean over the agreed marks
    how: Literal["", "agreed", "single"] = ""
    draft: MergedAnswer | None = None  # for a scheme that is more than labels


def compute_decision(scheme: Scheme, weighted_answers: Sequence[WeightedAnswer], target: int) -> Decision:
    """Decide an item from `weighted_answers`, in submission order. `target` is its requested judgment count."""
    if not weighted_answers:
        return Decision()
    if not any(weight for _, weight in weighted_answers):
        weighted_answers = [(answer, 1.0) for answer, _ in weighted_answers]
    is_single = target == 1 and len(weighted_answers) == 1
    if scheme.label_attribute:
        return _decide_labels(scheme, scheme.label_attribute, weighted_answers, is_single)
    if is_single:
        return Decision(weighted_answers[0][0], agreeing=1, confidence=1.0, how="single")

    merged_answer = merge_answers(scheme, [answer for answer, _ in weighted_answers])
    # An empty answer is also a decision, and needs two judgments that agree.
    supporters_by_mark = merged_answer.makers or (
        tuple(index for index, (answer, _) in enumerate(weighted_answers) if not answer),
    )
    agreeing_count = min(map(len, supporters_by_mark))
    supporting_weight = sum(
        weighted_answers[index][1] for supporters in supporters_by_mark for index in supporters
    ) / len(supporters_by_mark)
    confidence = supporting_weight / sum(weight for _, weight in weighted_answers)
    # One more judgment can add a span that only one has made so far, but cannot add a question about the whole item.
    is_complete = len(weighted_answers) >= target or not scheme.has_spans
    if is_complete and agreeing_count >= 2 and not merged_answer.ties:
        return Decision(
            merged_answer.answer, agreeing=agreeing_count, confidence=confidence, how="agreed", draft=merged_answer
        )
    return Decision(agreeing=agreeing_count, confidence=confidence, draft=merged_answer)


def _decide_labels(
    scheme: Scheme, attribute: Attribute, weighted_answers: Sequence[WeightedAnswer], is_single: bool
) -> Decision:
    votes: dict[str, int] = {}
    weights: dict[str, float] = {}
    total_weight = 0.0
    for answer, weight in weighted_answers:
        total_weight += weight
        for label in get_labels(scheme, answer):
            votes[label] = votes.get(label, 0) + 1
            weights[label] = weights.get(label, 0.0) + weight
    if not votes:
        return Decision()
    # Among labels of equal weight the newest wins, as at CrowdFlower, so the scheme's order has no effect.
    top_label = max(reversed(votes), key=lambda label: (round(weights[label], 9), votes[label]))
    statistics = (top_label, votes[top_label], votes, weights[top_label] / total_weight)
    if is_single:
        return Decision(weighted_answers[0][0], format_label(scheme, weighted_answers[0][0]), *statistics, "single")

    min_votes = 2 if attribute.multiple else max(2, *votes.values())
    agreed_labels = sorted(label for label, count in votes.items() if count >= min_votes)
    if not agreed_labels or (len(agreed_labels) > 1 and not attribute.multiple):
        return Decision(None, "", *statistics)
    mark = Mark(
        scheme.layers[0].name, {attribute.name: tuple(agreed_labels) if attribute.multiple else agreed_labels[0]}
    )
    return Decision((mark,), LABEL_SEPARATOR.join(agreed_labels), *statistics, "agreed")
