"""Computes the hourly rate: workers' pay divided by the time that the study takes them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import ROUND_DOWN, ROUND_UP, Decimal
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from annotation.models import Hit, PlatformSubmission, Project, Worker
from annotation.money import CENT, MILLIONTH
from annotation.services.pay import prolific
from annotation.services.pay.charges import SubmissionStatus, compute_charge, get_usage

HIT_SAMPLE_SIZE = 1_000
MAX_WAIT = timedelta(minutes=15)  # a longer gap between HITs is a break, except while a platform's clock runs


class HourlyRate(NamedTuple):
    seconds: float  # the median for a HIT, with its share of the time outside HITs
    hourly: Decimal
    fair: Decimal | None  # None in a currency for which no minimum is known
    fair_pay: Decimal | None  # for a HIT


class HitTimes(NamedTuple):
    leased_at: datetime
    submitted_at: datetime


class HitSample(NamedTuple):
    pay: Decimal
    seconds: float


def compute_hourly_rate(project: Project) -> HourlyRate | None:
    """Return the median rate of the latest HIT_SAMPLE_SIZE HITs, or None if there are none.

    HITs of simulated workers are excluded.
    """
    samples = [sample for sample in _sample_recent_hits(project) if sample.seconds > 0]
    if not samples:
        return None
    seconds = median(sample.seconds for sample in samples)
    hourly = median(sample.pay * 3600 / Decimal(sample.seconds) for sample in samples)
    min_hourly_rate = prolific.MIN_HOURLY_RATES.get(project.currency.upper())
    min_hit_pay = (min_hourly_rate * Decimal(seconds) / 3600).quantize(CENT, ROUND_UP) if min_hourly_rate else None
    return HourlyRate(seconds, hourly.quantize(MILLIONTH).quantize(CENT, ROUND_DOWN), min_hourly_rate, min_hit_pay)


def _sample_recent_hits(project: Project) -> Iterator[HitSample]:
    if not project.workers.filter(simulated=False, hits__gt=0).exists():
        return
    recent_hits = project.hits.filter(state=Hit.State.SUBMITTED, worker__simulated=False).order_by("-pk")
    hits_by_worker = defaultdict[int, list[HitTimes]](list)
    for worker_id, leased_at, submitted_at in recent_hits.values_list("worker", *HitTimes._fields)[:HIT_SAMPLE_SIZE]:
        hits_by_worker[worker_id].append(HitTimes(leased_at, submitted_at))
    for worker in Worker.objects.prefetch_related("submissions__entrance").in_bulk(hits_by_worker).values():
        hits = sorted(hits_by_worker[worker.pk], key=lambda hit: hit.submitted_at)
        submissions = list(worker.submissions.all())
        if not submissions:
            yield from _sample_direct_hits(project, worker, hits)
        skipped_count = worker.hits - len(hits)
        for submission in submissions:
            start = submission.first_hit_index - skipped_count
            if submission_hits := hits[max(0, start) : max(0, start + submission.hit_count)]:
                yield from _sample_submission_hits(submission, submission_hits)


def _sample_direct_hits(project: Project, worker: Worker, hits: Sequence[HitTimes]) -> Iterator[HitSample]:
    """Sample the `hits` of a worker who is paid directly.

    It uses the current pay, so that a raise affects the rate immediately.
    """
    gaps = _list_gaps(hits)
    if len(hits) == worker.hits:
        gaps += [timedelta(seconds=worker.consent_seconds), hits[0].leased_at - worker.joined_at]
    return _distribute_gaps(hits, [gap for gap in gaps if gap <= MAX_WAIT], project.pay)


def _sample_submission_hits(submission: PlatformSubmission, hits: Sequence[HitTimes]) -> Iterator[HitSample]:
    gaps = _list_gaps(hits)
    if len(hits) == submission.hit_count:
        gaps.append(hits[0].leased_at - submission.started_at)
    if submission.code_given_at:
        gaps.append(submission.code_given_at - hits[-1].submitted_at)
    charge, hits_covered = compute_charge(get_usage(submission), submission.entrance), submission.entrance.hits_covered
    # The reward of an active submission is also for the covered HITs that are still to come.
    paid_hit_count = submission.hit_count
    if submission.status == SubmissionStatus.ACTIVE:
        paid_hit_count = max(paid_hit_count, hits_covered)
    return _distribute_gaps(hits, gaps, (charge.reward + charge.bonus) / paid_hit_count)


def _list_gaps(hits: Sequence[HitTimes]) -> list[timedelta]:
    return [next_hit.leased_at - previous_hit.submitted_at for previous_hit, next_hit in pairwise(hits)]


def _distribute_gaps(hits: Sequence[HitTimes], gaps: Sequence[timedelta], pay: Decimal) -> Iterator[HitSample]:
    """Give each HIT an equal share of the time spent on consent, guidelines and waiting."""
    gap_seconds = sum(max(0.0, gap.total_seconds()) for gap in gaps) / len(hits)
    for hit in hits:
        yield HitSample(pay, (hit.submitted_at - hit.leased_at).total_seconds() + gap_seconds)
