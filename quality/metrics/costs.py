"""When the ledger's cost was incurred. Amounts are in millionths, and times in epoch seconds."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from annotation.models import Project
from annotation.money import from_millionths, to_millionths
from annotation.services.pay.charges import ZERO, SubmissionUsage, add_hit, compute_charge
from crowdgold_core.db.transactions import stream_rows
from quality.metrics.records import SECOND, parse_epoch_seconds

SUBMITTED_HITS = "FROM annotation_hit h WHERE h.project_id = %s AND h.submitted_at IS NOT NULL"
HAS_SUBMISSION = "EXISTS (SELECT 1 FROM annotation_platformsubmission s WHERE s.worker_id = h.worker_id)"


class TimedAmount(NamedTuple):
    second: int
    amount: int


def compute_cost_by_second(project: Project) -> Counter[int]:
    """Return the cost with rewards and fees, which sums to the ledger's. Call it within a snapshot."""
    costs = Counter[int]()
    direct_query = f"SELECT {SECOND.format('h')}, SUM(h.pay) {SUBMITTED_HITS} AND NOT {HAS_SUBMISSION} GROUP BY 1"
    for time, pay in stream_rows(direct_query, [project.pk]):
        costs[parse_epoch_seconds(time)] += int(pay)
    for cost in _iterate_submission_costs(project):
        costs[cost.second] += cost.amount
    return costs


def _iterate_submission_costs(project: Project) -> Iterator[TimedAmount]:
    """Yield what each HIT adds to its submission's charge, so a reward falls on the submission's first HIT."""
    submissions = list(project.submissions.all())
    if not submissions:
        return
    entrances, hits_by_worker = project.entrances.defer("consent").in_bulk(), _load_platform_hits(project)

    @cache
    def compute_cost(usage: SubmissionUsage, entrance_id: int) -> int:
        return to_millionths(sum(compute_charge(usage, entrances[entrance_id]), ZERO))

    for submission in submissions:
        usage, previous_cost = SubmissionUsage(submission.status, 0, ZERO, ZERO), 0
        start_index = submission.first_hit_index
        hits = hits_by_worker[submission.worker_id][start_index : start_index + submission.hit_count]
        if not hits and (cost := compute_cost(usage, submission.entrance_id)):
            yield TimedAmount(int(submission.started_at.timestamp()), cost)
        for hit in hits:
            usage = add_hit(usage, entrances[submission.entrance_id], from_millionths(hit.amount))
            cost = compute_cost(usage, submission.entrance_id)
            yield TimedAmount(hit.second, cost - previous_cost)
            previous_cost = cost


def _load_platform_hits(project: Project) -> defaultdict[int, list[TimedAmount]]:
    """Return the time and pay of each platform worker's HITs, in order of submission, by worker id."""
    hits_by_worker = defaultdict[int, list[TimedAmount]](list)
    columns = f"h.worker_id, {SECOND.format('h')}, h.pay"
    query = f"SELECT {columns} {SUBMITTED_HITS} AND {HAS_SUBMISSION} ORDER BY h.submitted_at, h.id"
    for worker_id, time, pay in stream_rows(query, [project.pk]):
        hits_by_worker[worker_id].append(TimedAmount(parse_epoch_seconds(time), pay))
    return hits_by_worker
