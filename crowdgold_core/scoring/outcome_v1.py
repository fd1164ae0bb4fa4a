"""Version 1 of the outcome rules. It exists only to verify the releases that record it, and must not change.

Under version 1, gold needs supporting judgments to be a label, an inherited label takes precedence over the item's own
gold, and every method but acc2 selects one label of a multi-label scheme.
"""

from collections.abc import Sequence

from crowdgold_core.schemes.answers import Answer, build_label_answer, format_label, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.voting import vote_for_top_label
from crowdgold_core.scoring.consensus import Decision, WeightedAnswer, compute_decision
from crowdgold_core.scoring.grading import MIN_SUPPORTING_CREDIT, compute_credit, supports_answer
from crowdgold_core.scoring.outcome import Outcome, Posterior, TrustedJudgment


def resolve_outcome_v1(
    scheme: Scheme,
    judgments: Sequence[TrustedJudgment],
    target: int,
    correct_answers: Sequence[Answer],
    adjudication: Answer | None,
    method: str,
    posterior: Posterior | None,
) -> Outcome:
    """Return an item's outcome under version 1. The parameters are those of `resolve_outcome`."""
    valid = [judgment for judgment in judgments if not judgment.graded]
    counted = valid[:target]
    weighted_answers = [(judgment.answer, judgment.weight) for judgment in counted]
    decision = compute_decision(scheme, weighted_answers, target)
    answer, decision_method, aggregated_label = decision.answer, str(decision.how), None
    if answer is not None and len(weighted_answers) == 2 and decision.draft and decision.draft.lone:
        decision_method = "disputed"
    if method != "acc2":
        aggregated_label = (
            vote_for_top_label(scheme, weighted_answers, weighted=method == "trust")
            if posterior is None
            else posterior.verdict
        )
        answer = (
            build_label_answer(scheme, aggregated_label.label)
            if aggregated_label.label and not aggregated_label.tied
            else None
        )
        decision_method = "" if answer is None else "assisted" if posterior and posterior.assisted else method
    if correct_answers and (answer is None or compute_credit(scheme, answer, correct_answers) < MIN_SUPPORTING_CREDIT):
        weighted_answers = [(judgment.answer, judgment.weight) for judgment in judgments]
        decision = compute_decision(scheme, weighted_answers, len(weighted_answers))
        answer = _find_confirmed_answer(
            scheme, weighted_answers, correct_answers, decision, min_support=2 if method == "acc2" else 1
        )
        decision_method, aggregated_label = "" if answer is None else "gold", None
    if adjudication is not None:
        answer, decision_method, aggregated_label = adjudication, "adjudicated", None
    if aggregated_label:
        outcome = Outcome(
            answer,
            aggregated_label.label if decision_method else "",
            decision_method,
            aggregated_label.confidence,
            decision,
            valid,
            counted,
            posterior,
        )
    elif answer is None or answer is decision.answer:
        outcome = Outcome(
            answer,
            decision.label if decision_method else "",
            decision_method,
            decision.confidence,
            decision,
            valid,
            counted,
        )
    else:
        confidence = _compute_support_ratio(scheme, weighted_answers, answer)
        outcome = Outcome(answer, format_label(scheme, answer), decision_method, confidence, decision, valid, counted)
    return outcome._replace(needs_adjudication=answer is None and not correct_answers and len(counted) >= target)


def _find_confirmed_answer(
    scheme: Scheme,
    weighted_answers: Sequence[WeightedAnswer],
    correct_answers: Sequence[Answer],
    decision: Decision,
    *,
    min_support: int,
) -> Answer | None:
    """Return the most supported of `correct_answers`, if it has `min_support` votes and no incorrect label has more."""
    support = [
        sum(supports_answer(scheme, judgment_answer, answer) for judgment_answer, _ in weighted_answers)
        for answer in correct_answers
    ]
    accepted = {label for answer in correct_answers for label in get_labels(scheme, answer)}
    max_incorrect_votes = max((count for label, count in decision.votes.items() if label not in accepted), default=0)
    return (
        correct_answers[support.index(max(support))] if max(support) >= max(min_support, max_incorrect_votes) else None
    )


def _compute_support_ratio(scheme: Scheme, weighted_answers: Sequence[WeightedAnswer], answer: Answer) -> float:
    total_weight = sum(weight for _, weight in weighted_answers)
    supporting_weight = sum(
        weight for judgment_answer, weight in weighted_answers if supports_answer(scheme, judgment_answer, answer)
    )
    return supporting_weight / total_weight if total_weight else 0.0
