"""Computes an item's outcome from its judgments, gold and adjudication, for projects and releases."""

from collections.abc import Sequence
from typing import NamedTuple

from crowdgold_core.schemes.answers import LABEL_SEPARATOR, Answer, build_label_answer, format_label, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.voting import (
    AggregatedLabel,
    aggregate_votes,
    allows_empty_selection,
    is_multi_label,
)
from crowdgold_core.scoring.consensus import Decision, WeightedAnswer, compute_decision
from crowdgold_core.scoring.gold_contradiction import is_accepted, is_contradicted, select_gold_answer
from crowdgold_core.scoring.grading import supports_answer


class TrustedJudgment(NamedTuple):
    """An untainted judgment."""

    key: int
    answer: Answer
    weight: float
    graded: bool  # an answer to gold, which is not a vote
    worker: object = None  # the worker's key in the crowd model


class Posterior(NamedTuple):
    """The crowd model's estimate from an item's counted judgments."""

    verdict: AggregatedLabel
    distribution: dict[str, float]
    doubt: float
    assisted: bool  # the classifier's prior was used


class Outcome(NamedTuple):
    answer: Answer | None  # None if the item is undecided
    label: str
    how: str  # agreed, disputed, single, a method, assisted, gold, adjudicated or carried; empty without an answer
    confidence: float
    decision: Decision  # from the judgments alone: the counted votes, or for gold all the judgments
    valid: Sequence[TrustedJudgment]  # the votes, earliest first
    counted: Sequence[TrustedJudgment]  # the first `target` of them
    belief: Posterior | None = None
    needs_adjudication: bool = False  # `answer` is None, and no pending judgment will supply one

    @property
    def agreed(self) -> bool:
        """Whether the answer came from the crowd and two trusted workers gave it, under any aggregation method."""
        by_crowd = self.how not in ("", "gold", "adjudicated") and bool(self.counted)
        return by_crowd and self.decision.how == "agreed" and self.decision.label == self.label

    @property
    def distribution(self) -> dict[str, float]:
        return self.belief.distribution if self.belief else {}


def select_counted_judgments(judgments: Sequence[TrustedJudgment], target: int) -> list[TrustedJudgment]:
    return [judgment for judgment in judgments if not judgment.graded][:target]


def inherits_label(*, has_source: bool, is_gold: bool, is_adjudicated: bool) -> bool:
    """Return whether an item takes its source's outcome. Its own adjudication and gold take precedence."""
    return has_source and not is_gold and not is_adjudicated


def resolve_outcome(
    scheme: Scheme,
    judgments: Sequence[TrustedJudgment],
    target: int,
    right: Sequence[Answer] = (),
    ruling: Answer | None = None,
    rule: str = "acc2",
    posterior: Posterior | None = None,
    *,
    is_vouched: bool = False,
) -> Outcome:
    """Return an item's outcome from its `judgments`, which are in submission order.

    `right` holds its gold answers, and `ruling` is its adjudication. The aggregation method `rule` = "model" requires
    `posterior`. `is_vouched` states that a lead has confirmed the gold, so that no judgment contradicts it.
    """
    crowd_outcome = _compute_crowd_outcome(scheme, judgments, target, rule, posterior)
    if right:
        return _resolve_gold(scheme, judgments, crowd_outcome, right, ruling, is_confirmed=is_vouched)
    if ruling is not None:
        return _override_answer(scheme, crowd_outcome, crowd_outcome.counted, ruling, "adjudicated")
    return crowd_outcome


def inherit_outcome(source: Outcome) -> Outcome:
    """Return the outcome of an item that inherits its label from `source`. The `assisted` flag is inherited too."""
    return source._replace(how="carried" if source.how not in ("", "assisted") else source.how, valid=(), counted=())


def _compute_crowd_outcome(
    scheme: Scheme, judgments: Sequence[TrustedJudgment], target: int, method: str, posterior: Posterior | None
) -> Outcome:
    """Return the outcome of the counted votes alone, under the aggregation `method`."""
    valid = [judgment for judgment in judgments if not judgment.graded]
    counted = valid[:target]
    weighted_answers = _build_weighted_answers(counted)
    decision = compute_decision(scheme, weighted_answers, target)
    if method == "acc2":
        answer, label, decision_method, confidence = (
            decision.answer,
            decision.label,
            str(decision.how),
            decision.confidence,
        )
        if answer is not None and len(weighted_answers) == 2 and decision.draft and decision.draft.lone:
            decision_method = "disputed"  # the common marks are kept, but a 1:1 vote does not reject the others
        if answer is None and (empty_ratio := _compute_empty_agreement(scheme, weighted_answers, target)):
            answer, decision_method, confidence = (
                build_label_answer(scheme),
                "agreed" if len(weighted_answers) > 1 else "single",
                empty_ratio,
            )
    else:
        aggregated_label = (
            aggregate_votes(scheme, weighted_answers, weighted=method == "trust")
            if posterior is None
            else posterior.verdict
        )
        answer, label, decision_method, confidence = None, "", "", aggregated_label.confidence
        if (
            weighted_answers
            and not aggregated_label.tied
            and (aggregated_label.label or allows_empty_selection(scheme))
        ):
            answer, label = _build_answer(scheme, aggregated_label.label), aggregated_label.label
            decision_method = "assisted" if posterior and posterior.assisted else method
    needs_adjudication = answer is None and len(counted) >= target
    return Outcome(answer, label, decision_method, confidence, decision, valid, counted, posterior, needs_adjudication)


def _build_answer(scheme: Scheme, label: str) -> Answer:
    """Convert an aggregated `label`, which joins the selected labels of a multi-label scheme, to an answer."""
    if not is_multi_label(scheme):
        return build_label_answer(scheme, label)
    return build_label_answer(scheme, *filter(None, label.split(LABEL_SEPARATOR)))


def _compute_empty_agreement(scheme: Scheme, weighted_answers: Sequence[WeightedAnswer], target: int) -> float:
    """Return the weight ratio of the answers that select no label, or 0 unless they decide the item under acc2."""
    if not allows_empty_selection(scheme):
        return 0.0
    empty_weights = [weight for answer, weight in weighted_answers if not get_labels(scheme, answer)]
    if len(empty_weights) < min(2, max(target, 1)):
        return 0.0
    total_weight = sum(weight for _, weight in weighted_answers)
    return sum(empty_weights) / total_weight if any(empty_weights) else len(empty_weights) / len(weighted_answers)


def _resolve_gold(
    scheme: Scheme,
    judgments: Sequence[TrustedJudgment],
    crowd_outcome: Outcome,
    correct_answers: Sequence[Answer],
    adjudication: Answer | None,
    *,
    is_confirmed: bool,
) -> Outcome:
    """Return the gold's answer, unless trusted workers or a stored adjudication contradict it."""
    answers = [judgment.answer for judgment in judgments]
    if adjudication is None:
        is_undecided = not is_confirmed and is_contradicted(scheme, answers, correct_answers)
    else:
        is_undecided = not is_accepted(scheme, adjudication, correct_answers)
    # Votes from before the item was gold measure agreement, so their decision is kept where it confirms the gold.
    voters = crowd_outcome.counted
    if is_undecided or crowd_outcome.answer is None or not is_accepted(scheme, crowd_outcome.answer, correct_answers):
        voters = judgments
        crowd_outcome = crowd_outcome._replace(
            decision=compute_decision(scheme, _build_weighted_answers(judgments), len(judgments))
        )
    if is_undecided:
        return Outcome(
            None,
            "",
            "",
            0.0,
            crowd_outcome.decision,
            crowd_outcome.valid,
            crowd_outcome.counted,
            needs_adjudication=True,
        )
    if adjudication is not None:
        return _override_answer(scheme, crowd_outcome, voters, adjudication, "adjudicated")
    outcome = _override_answer(
        scheme, crowd_outcome, voters, select_gold_answer(scheme, answers, correct_answers), "gold"
    )
    return outcome if voters else outcome._replace(confidence=1.0)


def _override_answer(
    scheme: Scheme, crowd_outcome: Outcome, voters: Sequence[TrustedJudgment], answer: Answer, decision_method: str
) -> Outcome:
    """Replace the answer of `crowd_outcome`.

    The confidence is the weight ratio of the `voters` who support `answer`.
    """
    total_weight = sum(judgment.weight for judgment in voters)
    supporting_weight = sum(judgment.weight for judgment in voters if supports_answer(scheme, judgment.answer, answer))
    confidence = supporting_weight / total_weight if total_weight else 0.0
    return Outcome(
        answer,
        format_label(scheme, answer),
        decision_method,
        confidence,
        crowd_outcome.decision,
        crowd_outcome.valid,
        crowd_outcome.counted,
    )


def _build_weighted_answers(judgments: Sequence[TrustedJudgment]) -> list[WeightedAnswer]:
    return [(judgment.answer, judgment.weight) for judgment in judgments]
