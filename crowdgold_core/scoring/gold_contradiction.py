"""Compares an item's trusted judgments with its gold answers.

The gold counts as the lead's own vote, so it stands against one dissenter and wins a tie.
"""

from collections import Counter
from collections.abc import Sequence

from crowdgold_core.schemes.answers import Answer, encode_answer, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.voting import is_multi_label
from crowdgold_core.scoring.grading import MIN_SUPPORTING_CREDIT, compute_credit
from crowdgold_core.scoring.trust import FULL_CREDIT

MIN_DISSENTERS = 2  # who agree with each other
MIN_UNANIMOUS_DISSENTERS = 3  # who need not agree with each other, where no judgment supports the gold
MAX_RIVAL_ANSWERS = 5  # compared with every judgment, so that the cost stays linear in the number of judgments


def is_accepted(scheme: Scheme, answer: Answer, correct_answers: Sequence[Answer]) -> bool:
    """Return whether `answer` earns full credit against `correct_answers`."""
    return compute_credit(scheme, answer, correct_answers) == FULL_CREDIT


def select_gold_answer(scheme: Scheme, answers: Sequence[Answer], correct_answers: Sequence[Answer]) -> Answer:
    """Return the element of `correct_answers` that is closest to `answers`. The first one wins a tie."""
    if len(correct_answers) == 1:
        return correct_answers[0]
    return max(
        correct_answers, key=lambda correct: sum(compute_credit(scheme, answer, [correct]) for answer in answers)
    )


def is_contradicted(scheme: Scheme, answers: Sequence[Answer], correct_answers: Sequence[Answer]) -> bool:
    """Return whether `answers`, the trusted judgments of a gold item, outvote all of its `correct_answers`."""
    if len(answers) < MIN_DISSENTERS:
        return False
    credits = [compute_credit(scheme, answer, correct_answers) for answer in answers]
    dissenting = [answer for answer, earned in zip(answers, credits, strict=True) if earned < FULL_CREDIT]
    if len(dissenting) < MIN_DISSENTERS or 2 * len(dissenting) <= len(answers):
        return False
    if is_multi_label(scheme):
        return _has_outvoted_label(scheme, dissenting, len(answers), correct_answers)
    if len(answers) >= MIN_UNANIMOUS_DISSENTERS and max(credits) < MIN_SUPPORTING_CREDIT:
        return True
    rivals = _find_common_answers(scheme, dissenting)
    return any(_outvotes_gold(scheme, rival, answers, credits) for rival in rivals)


def _has_outvoted_label(
    scheme: Scheme, dissenting: Sequence[Answer], judgment_count: int, correct_answers: Sequence[Answer]
) -> bool:
    """Return whether a majority adds a label that no correct answer has, or omits a label of every correct answer."""
    selection_counts = Counter(label for answer in dissenting for label in get_labels(scheme, answer))
    selections = [get_labels(scheme, answer) for answer in correct_answers]
    accepted_labels = {label for selection in selections for label in selection}
    majority = judgment_count // 2 + 1
    if any(count >= majority for label, count in selection_counts.items() if label not in accepted_labels):
        return True
    omitted_labels = {label for label in accepted_labels if len(dissenting) - selection_counts[label] >= majority}
    return all(omitted_labels.intersection(selection) for selection in selections)


def _find_common_answers(scheme: Scheme, answers: Sequence[Answer]) -> list[Answer]:
    keys = [get_labels(scheme, answer) if scheme.label_attribute else encode_answer(answer) for answer in answers]
    answer_by_key = dict(zip(keys, answers, strict=True))
    return [answer_by_key[key] for key, _ in Counter(keys).most_common(MAX_RIVAL_ANSWERS)]


def _outvotes_gold(scheme: Scheme, rival: Answer, answers: Sequence[Answer], credits: Sequence[int]) -> bool:
    """Return whether more of `answers` match `rival` than match the gold, against which they earned `credits`.

    Independent slips in span answers do not add up to a rival: each such answer is closer to the gold than to another.
    """
    rival_count = gold_count = 0
    for answer, gold_credit in zip(answers, credits, strict=True):
        rival_credit = compute_credit(scheme, answer, [rival])
        if rival_credit >= MIN_SUPPORTING_CREDIT and rival_credit > gold_credit:
            rival_count += 1
        elif gold_credit >= MIN_SUPPORTING_CREDIT:
            gold_count += 1
    return rival_count >= MIN_DISSENTERS and rival_count > gold_count
