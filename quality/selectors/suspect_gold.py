"""Finds gold that trusted workers miss more often than their accuracy on other gold explains."""

from collections.abc import Collection
from math import exp, lgamma, log
from typing import NamedTuple

from annotation.models import Project
from crowdgold_core.db import sql
from crowdgold_core.scoring.grading import MIN_SUPPORTING_CREDIT
from crowdgold_core.scoring.trust import FULL_CREDIT, HIT_SIZE

MIN_MISS_COUNT = 3
MAX_EXPECTED_FALSE_POSITIVES = 0.2  # in a whole pool of correct gold

# Trust excludes this gold item. Otherwise wrong gold would lower the trust of the workers who contradict it.
_OTHER_CREDIT_SQL = "(w.gold_credit - j.credit)"
_IS_TRUSTED_SQL = (
    f"w.state <> 'rejected' AND w.gold_seen >= {HIT_SIZE} AND {_OTHER_CREDIT_SQL} >= (w.gold_seen - 1) * %s"
)
_STATISTICS_SQL = f"""
    SELECT g.item_id, g.vouched, COUNT(*), COUNT(CASE WHEN j.credit < {FULL_CREDIT} THEN 1 END),
        COUNT(CASE WHEN {_IS_TRUSTED_SQL} THEN 1 END), COUNT(CASE WHEN {_IS_TRUSTED_SQL}
            AND j.credit < {MIN_SUPPORTING_CREDIT} THEN 1 END),
        AVG(CASE WHEN {_IS_TRUSTED_SQL} THEN 1 - ({_OTHER_CREDIT_SQL} + {FULL_CREDIT}.0)
            / ((w.gold_seen + 1) * {FULL_CREDIT}) END)
    FROM annotation_gold g
    CROSS JOIN annotation_judgment j CROSS JOIN annotation_worker w
    WHERE j.item_id = g.item_id AND w.id = j.worker_id AND j.credit IS NOT NULL AND NOT j.superseded
"""


class GoldStatistics(NamedTuple):
    seen: int = 0
    missed: int = 0
    trusted_seen: int = 0
    trusted_missed: int = 0
    suspect: bool = False


def get_gold_statistics(project: Project, item_ids: Collection[int] | None = None) -> dict[int, GoldStatistics]:
    """Return the statistics of the gold `item_ids`, or by default of all gold, by id.

    Gold with no graded answer is omitted.
    """
    condition = (
        "g.project_id = %s" if item_ids is None else f"g.item_id IN ({sql.build_placeholders(item_ids) or 'NULL'})"
    )
    parameters = [project.pk] if item_ids is None else list(item_ids)
    min_credit = project.threshold * FULL_CREDIT // 100
    significance_level = MAX_EXPECTED_FALSE_POSITIVES / max(1, project.gold_in_use.count())
    statistics = {}
    query = f"{_STATISTICS_SQL} AND {condition} GROUP BY g.item_id, g.vouched"
    for item_id, is_confirmed, seen_count, miss_count, trusted_count, trusted_miss_count, error_rate in sql.fetch_rows(
        query, [min_credit, min_credit, min_credit, *parameters]
    ):
        is_missed_by_majority = trusted_miss_count >= MIN_MISS_COUNT and 2 * trusted_miss_count > trusted_count
        is_suspect = (
            is_missed_by_majority
            and not is_confirmed
            and compute_binomial_tail(trusted_miss_count, trusted_count, float(error_rate)) < significance_level
        )
        statistics[item_id] = GoldStatistics(seen_count, miss_count, trusted_count, trusted_miss_count, is_suspect)
    return statistics


def find_suspect_gold_ids(project: Project) -> list[int]:
    """Return the ids of all suspect gold. It reads every answer to gold, so pages use the cached metrics instead."""
    return sorted(item_id for item_id, statistics in get_gold_statistics(project).items() if statistics.suspect)


def compute_binomial_tail(count: int, trial_count: int, probability: float) -> float:
    """Return the probability of at least `count` successes in `trial_count` trials.

    It uses logarithms, since a gold item may have thousands of answers.
    """
    log_coefficients = (
        lgamma(trial_count + 1) - lgamma(k + 1) - lgamma(trial_count - k + 1) for k in range(count, trial_count + 1)
    )
    return sum(
        exp(log_coefficient + k * log(probability) + (trial_count - k) * log(1 - probability))
        for k, log_coefficient in enumerate(log_coefficients, count)
    )
