"""Detects two strategies that keep a worker's trust above the threshold: a constant answer, and a switch to guessing.

Both tests read only the worker's latest judgments. Weak evidence requests a follow-up HIT of hidden gold, which has no
real item. Strong evidence fails the worker. A change here requires a new version in `rule_versions`.
"""

from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import takewhile
from math import ceil, lgamma, log
from typing import Any, NamedTuple

from crowdgold_core.schemes.answers import Answer, get_labels
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.grading import MIN_SUPPORTING_CREDIT
from crowdgold_core.scoring.policy_names import PAPER_POLICY
from crowdgold_core.scoring.trust import FULL_CREDIT, HIT_SIZE, MAX_CHECKS
from crowdgold_core.scoring.votes import extract_votes

WINDOW_SIZE = 150  # judgments

# Missed gold within one run of identical answers. The first count is for a run that began in or just after the quiz.
CONSTANT_MISSES_TO_TAINT = 3
CONSTANT_MISSES_TO_STOP = 6
MIN_RUN_LENGTH_BEFORE_MISS = 4 * HIT_SIZE
EXPOSING_GOLD_PER_FOLLOW_UP = 2
# A few answers are soon learnt, so a larger pool needs more gold that differs from its dominant answer.
MIN_EXPOSING_RATIO = 0.05
SUFFICIENT_EXPOSING_COUNT = 10

# The beta prior of a worker's accuracy, as counts of gold.
PRIOR_CORRECT, PRIOR_MISSED = 4, 1
MIN_EARLIER_GOLD_COUNT = 10  # after a shorter record, a few misses bring trust under the threshold anyway
FOLLOW_UP_LOG_RATIO = 2.8
# The likelihood ratio that fails a worker grows with their record, or a long record would fail by chance.
FAILURE_RATIO_PER_GOLD = 60
MIN_GUESS_ACCURACY = 0.1


class ScreeningFinding(IntEnum):
    """In order of severity."""

    CLEAR = 0
    SUSPECTED_CONSTANT_ANSWER = 1
    SUSPECTED_ACCURACY_DROP = 2
    CONSTANT_ANSWER = 3  # until they give another answer in a check; one more miss in the run then stops them
    PERSISTENT_CONSTANT_ANSWER = 4
    ACCURACY_DROP = 5

    @property
    def taints(self) -> bool:
        return self >= ScreeningFinding.CONSTANT_ANSWER

    def must_stop(self, checks_used: int) -> bool:
        return self > ScreeningFinding.CONSTANT_ANSWER or (self.taints and checks_used >= MAX_CHECKS)


class ScreenedJudgment(NamedTuple):
    answer: Any
    credit: int | None  # None for a real item
    hit_kind: str  # quiz, work, check or probe


class ScreeningRules(NamedTuple):
    policy: str
    threshold: int  # percent
    guess_accuracy: float
    get_answer_key: Callable[[Any], object] = lambda answer: answer

    @classmethod
    def from_scheme(cls, scheme: Scheme, policy: str, threshold: int) -> "ScreeningRules":
        """Build the rules of a project. Write-ins and comments do not make two answers differ."""

        def get_answer_key(answer: Answer) -> object:
            return get_labels(scheme, answer) or extract_votes(scheme, answer)

        return cls(policy, threshold, compute_guess_accuracy(len(scheme.labels)), get_answer_key)


def is_screening_enabled(policy: str, threshold: int) -> bool:
    return policy != PAPER_POLICY and threshold > 0


def compute_guess_accuracy(label_count: int) -> float:
    """Return the credit that random clicks earn on average. `label_count` is 0 for a scheme of spans."""
    return max(MIN_GUESS_ACCURACY, 1 / label_count if label_count else 0)


def is_miss(credit: int | None) -> bool:
    return credit is not None and credit < MIN_SUPPORTING_CREDIT


def compute_min_exposing_count(pool_size: int) -> int:
    """Return how many of `pool_size` gold must reject an answer for the pool to expose a worker who always gives it."""
    proportional_count = min(ceil(MIN_EXPOSING_RATIO * pool_size), SUFFICIENT_EXPOSING_COUNT)
    return max(CONSTANT_MISSES_TO_TAINT, proportional_count)


def screen_worker(
    rules: ScreeningRules, judgments: Sequence[ScreenedJudgment], credit: int, seen: int
) -> ScreeningFinding:
    """Test a worker's latest `judgments`, oldest first. `credit` and `seen` are their totals over all gold."""
    if not judgments or not is_screening_enabled(rules.policy, rules.threshold):
        return ScreeningFinding.CLEAR
    window = judgments[-WINDOW_SIZE:]
    has_whole_record = len(window) < WINDOW_SIZE
    finding = _test_constant_answer(rules, window, has_whole_record)
    finding = max(finding, _test_constant_answer_outside_checks(rules, window, has_whole_record))
    # The adaptive policy samples its own follow-up gold, and has its own test: `trust.detect_accuracy_drop`.
    if rules.policy == "default" and rules.threshold > 100 * rules.guess_accuracy:
        return max(finding, _test_accuracy_drop(rules, window, credit, seen))
    return finding


def get_suspected_answer(judgments: Sequence[ScreenedJudgment]) -> Any:
    """Return the answer that a follow-up of a suspected constant answer must test: the last one outside a check."""
    return next((judgment for judgment in reversed(judgments) if judgment.hit_kind != "check"), judgments[-1]).answer


def _test_constant_answer_outside_checks(
    rules: ScreeningRules, window: Sequence[ScreenedJudgment], has_whole_record: bool
) -> ScreeningFinding:
    """Test the run without the checks, which are announced: care that is spent only on them must not end it."""
    indexes = [index for index, judgment in enumerate(window) if judgment.hit_kind != "check"]
    if len(indexes) in (0, len(window)):
        return ScreeningFinding.CLEAR
    finding = _test_constant_answer(rules, [window[index] for index in indexes], has_whole_record)
    if not finding.taints:
        return finding
    answer_key = rules.get_answer_key(window[indexes[-1]].answer)
    for judgment in reversed(window):
        if judgment.hit_kind != "check" and is_miss(judgment.credit):
            break
        if rules.get_answer_key(judgment.answer) != answer_key:
            return ScreeningFinding.SUSPECTED_CONSTANT_ANSWER  # a check after the run's last miss has another answer
    run = takewhile(
        lambda judgment: judgment.hit_kind == "check" or rules.get_answer_key(judgment.answer) == answer_key,
        reversed(window),
    )
    has_relapsed = any(rules.get_answer_key(judgment.answer) != answer_key for judgment in run)
    return ScreeningFinding.PERSISTENT_CONSTANT_ANSWER if has_relapsed else finding


def _test_constant_answer(
    rules: ScreeningRules, window: Sequence[ScreenedJudgment], has_whole_record: bool
) -> ScreeningFinding:
    """Test the run of identical answers at the end of `window`, on gold and real items alike."""
    last_key = rules.get_answer_key(window[-1].answer)
    run_start = len(window) - 1
    while run_start and rules.get_answer_key(window[run_start - 1].answer) == last_key:
        run_start -= 1
    run = window[run_start:]
    miss_indexes = [index for index, judgment in enumerate(run) if is_miss(judgment.credit)]
    # A miss counts only after some answers, so that a submit without a miss never raises the finding.
    length_at_last_miss = miss_indexes[-1] + 1 if miss_indexes else 0
    began_with_quiz = has_whole_record and all(judgment.hit_kind == "quiz" for judgment in window[:run_start])
    # A pool that cannot expose the answer gives no follow-up, and the few misses that it allows must not taint.
    # Work under Documents has neither a quiz nor follow-ups.
    is_confirmed = window[0].hit_kind != "quiz" or any(run[i].hit_kind in ("probe", "check") for i in miss_indexes)
    has_enough_misses = is_confirmed and len(miss_indexes) >= CONSTANT_MISSES_TO_TAINT

    if length_at_last_miss > HIT_SIZE and len(miss_indexes) >= CONSTANT_MISSES_TO_STOP:
        return ScreeningFinding.PERSISTENT_CONSTANT_ANSWER
    if length_at_last_miss > HIT_SIZE and began_with_quiz and has_enough_misses:
        return ScreeningFinding.CONSTANT_ANSWER
    if run_start == 0 or length_at_last_miss > (HIT_SIZE if began_with_quiz else MIN_RUN_LENGTH_BEFORE_MISS):
        return ScreeningFinding.SUSPECTED_CONSTANT_ANSWER
    return ScreeningFinding.CLEAR


def _test_accuracy_drop(
    rules: ScreeningRules, window: Sequence[ScreenedJudgment], credit: int, seen: int
) -> ScreeningFinding:
    """Find the miss from which guessing explains the answers to gold best, compared with the worker's earlier record.

    A worker who sees a miss can expect a follow-up and answer it with care. So the gold of ordinary HITs is also tested
    by itself, back to the last announced check, and against guessing on only some HITs too.
    """
    partial_accuracy = (rules.guess_accuracy + rules.threshold / 100) / 2
    all_gold = ordinary_gold = _GoldCounts(0, 0)
    earlier = _GoldCounts(credit / FULL_CREDIT, seen - credit / FULL_CREDIT)
    overall_ratio = ordinary_ratio = 0.0
    has_later_check = False
    for judgment in reversed(window):
        if judgment.credit is None:
            continue
        score = judgment.credit / FULL_CREDIT
        earlier = earlier.add_score(score, -1)
        if round(sum(earlier)) < MIN_EARLIER_GOLD_COUNT:
            break
        all_gold = all_gold.add_score(score)
        has_later_check |= judgment.hit_kind == "check"
        is_ordinary = judgment.hit_kind == "work" and not has_later_check
        if is_ordinary:
            ordinary_gold = ordinary_gold.add_score(score)
        if not is_miss(judgment.credit):
            continue
        overall_ratio = max(overall_ratio, _compute_log_ratio(all_gold, earlier, rules.guess_accuracy))
        for accuracy in (rules.guess_accuracy, partial_accuracy) if is_ordinary else ():
            ordinary_ratio = max(ordinary_ratio, _compute_log_ratio(ordinary_gold, earlier, accuracy))

    if max(overall_ratio, ordinary_ratio) >= log(FAILURE_RATIO_PER_GOLD * max(seen, 1)):
        return ScreeningFinding.ACCURACY_DROP
    return ScreeningFinding.SUSPECTED_ACCURACY_DROP if overall_ratio >= FOLLOW_UP_LOG_RATIO else ScreeningFinding.CLEAR


class _GoldCounts(NamedTuple):
    correct: float
    missed: float

    def add_score(self, score: float, weight: int = 1) -> "_GoldCounts":
        return _GoldCounts(self.correct + weight * score, self.missed + weight * (1 - score))


def _compute_log_ratio(recent: _GoldCounts, earlier: _GoldCounts, accuracy: float) -> float:
    """Return the log likelihood ratio of `recent` at `accuracy`, against the beta-binomial that `earlier` predicts."""
    alpha, beta = PRIOR_CORRECT + earlier.correct, PRIOR_MISSED + earlier.missed
    if_unchanged = _compute_log_beta(alpha + recent.correct, beta + recent.missed) - _compute_log_beta(alpha, beta)
    if_dropped = recent.correct * log(accuracy) + recent.missed * log(1 - accuracy)
    return if_dropped - if_unchanged


def _compute_log_beta(alpha: float, beta: float) -> float:
    return lgamma(alpha) + lgamma(beta) - lgamma(alpha + beta)
