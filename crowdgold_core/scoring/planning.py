"""Forecasts each policy's cost and accuracy by running it on many synthetic crowds that fit the observations.

Item difficulty and the correlation of workers' errors are rarely known. They are sampled from the range that real
crowds show, and the samples that match the observed agreement and gold accuracy are kept.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray

from crowdgold_core.scoring.policies.adaptive import AdaptivePolicy
from crowdgold_core.scoring.policies.synthetic_crowd import SyntheticCrowd, compute_correct_probability
from crowdgold_core.scoring.policy_names import ADAPTIVE_POLICY, POLICIES
from crowdgold_core.scoring.replay import replay_policy
from crowdgold_core.scoring.trust import DEFAULT_THRESHOLD, HIT_SIZE, MAX_CHECKS

CROWD_COUNT = 24  # their range covers the true outcome with probability 0.92
CANDIDATE_COUNT = 4_000
MAX_SIMULATED_ITEMS = 1_500  # per simulated job; the results are scaled up
MIN_SIMULATED_WORKERS, MAX_SIMULATED_WORKERS = 20, 1_000
DIFFICULTY_RANGE, DISTRACTOR_RANGE, SPAMMER_RANGE, SIMILARITY_RANGE = (0.3, 2.5), (0.1, 0.8), (0.0, 0.25), (5, 60)
DEFAULT_SKILL_PRIOR = (5, 3)  # a beta distribution of accuracy beyond chance
ASSUMED_ACCURACY_ERROR = (
    0.05  # of an accuracy that a lead states, or that gold gives: gold is seldom a fair sample of the items
)
JUDGMENT_COUNT_MARGIN = 0.02  # for the short HITs and uneven workloads of a real job
MAX_WORKLOAD_FACTOR = 3  # relative to the average worker


class Measurement(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True)
class PlannedJob:
    items: int
    labels: int
    workers: int
    has_gold: bool
    accuracy: Measurement | None = None  # of a worker who reads the items
    agreement: Measurement | None = None  # the ratio of agreeing judgment pairs on one item
    shares: Sequence[float] = ()  # of the labels
    judgments: int = 3
    threshold: int = DEFAULT_THRESHOLD
    method: str = "acc2"
    adaptive: AdaptivePolicy = field(default_factory=AdaptivePolicy)


class ForecastRange(NamedTuple):
    low: float
    likely: float
    high: float

    def scale_by(self, low: float, likely: float, high: float) -> "ForecastRange":
        return ForecastRange(self.low * low, self.likely * likely, self.high * high)


class PolicyForecast(NamedTuple):
    judgments: ForecastRange  # all paid judgments
    accuracy: ForecastRange  # over all items; one with no label counts as wrong
    stopped: ForecastRange  # the ratio of workers
    gold: ForecastRange  # so that the busiest worker does not run out


def estimate_mean(ratios: Sequence[float], systematic_error: float = 0) -> Measurement | None:
    """Return the mean of the per-item `ratios` with its standard error, or None if there are fewer than HIT_SIZE."""
    if len(ratios) < HIT_SIZE:
        return None
    # The last term prevents a zero error for a small sample of identical values.
    return Measurement(
        float(np.mean(ratios)), float(np.sqrt(systematic_error**2 + (np.var(ratios) + 1 / len(ratios)) / len(ratios)))
    )


def compute_pair_agreement(counts: Sequence[int]) -> float:
    """Return the ratio of agreeing judgment pairs on one item, from per-label `counts` that sum to at least 2."""
    return sum(count * (count - 1) for count in counts) / (sum(counts) * (sum(counts) - 1))


def forecast_policies(
    job: PlannedJob, seed: int = 1, progress: Callable[[int, int], None] | None = None
) -> dict[str, PolicyForecast]:
    """Return the forecast of each policy for `job`. `progress` receives the completed and total crowd counts."""
    rng = np.random.default_rng(seed)
    item_count = min(job.items, MAX_SIMULATED_ITEMS)
    scale = job.items / item_count
    worker_count = min(max(round(job.workers / scale), MIN_SIMULATED_WORKERS), job.workers, MAX_SIMULATED_WORKERS)
    gold_count = job.has_gold * (HIT_SIZE * (1 + MAX_CHECKS) + item_count * job.judgments // worker_count)
    runs: dict[str, list[tuple[float, ...]]] = {policy: [] for policy in POLICIES}
    for index, (crowd, label_ratios) in enumerate(_sample_crowds(job, worker_count, rng)):
        true_labels = rng.choice(job.labels, gold_count + item_count, p=label_ratios)
        table = crowd.generate_judgments(true_labels, gold_count, max(MIN_SIMULATED_WORKERS, 2 * job.judgments), rng)
        for policy, run_metrics in runs.items():
            method = None if policy == ADAPTIVE_POLICY else job.method
            options = {"judgments": job.judgments, "threshold": job.threshold}
            result = replay_policy(table, policy, seed + index, adaptive=job.adaptive, method=method, **options)
            is_correct = [
                aggregated_label.label == str(label) and not aggregated_label.tied
                for aggregated_label, label in zip(result.verdicts, true_labels, strict=True)
            ]
            remaining_workers = max(1, job.workers * (1 - result.stopped / result.workers))
            hidden_gold_count = max(0, result.on_gold - HIT_SIZE * result.workers) * scale
            required_gold_count = job.has_gold * (
                HIT_SIZE + hidden_gold_count * min(1, MAX_WORKLOAD_FACTOR / remaining_workers)
            )
            run_metrics.append(
                (
                    sum(result.bought) * scale,
                    float(np.mean(is_correct[gold_count:])),
                    result.stopped / result.workers,
                    required_gold_count,
                )
            )
        if progress:
            progress(index + 1, CROWD_COUNT)
    return {policy: _summarize_runs(run_metrics) for policy, run_metrics in runs.items()}


def _summarize_runs(run_metrics: list[tuple[float, ...]]) -> PolicyForecast:
    judgments, *other_ranges = (
        ForecastRange(*quantiles) for quantiles in np.quantile(run_metrics, [0, 0.5, 1], axis=0).T.tolist()
    )
    return PolicyForecast(judgments.scale_by(1 - JUDGMENT_COUNT_MARGIN, 1, 1 + JUDGMENT_COUNT_MARGIN), *other_ranges)


def _sample_crowds(
    job: PlannedJob, worker_count: int, rng: np.random.Generator
) -> Iterator[tuple[SyntheticCrowd, NDArray[np.float64]]]:
    # Agreement cannot distinguish accuracy from correlated errors, so without an accuracy the default prior applies.
    skill_prior = (1, 1) if job.accuracy else DEFAULT_SKILL_PRIOR
    accuracy = np.minimum(0.99, 1 - (1 - 1 / job.labels) * (1 - rng.beta(*skill_prior, CANDIDATE_COUNT)))
    difficulty, distractor_ratio = (
        rng.uniform(*DIFFICULTY_RANGE, CANDIDATE_COUNT),
        rng.uniform(*DISTRACTOR_RANGE, CANDIDATE_COUNT),
    )
    easiness, weights = hermegauss(15)
    correct_probability = compute_correct_probability(accuracy[:, None], difficulty[:, None], easiness)
    same_error = (distractor_ratio**2 + (1 - distractor_ratio**2) / (job.labels - 1))[:, None]
    agreement = (correct_probability**2 + (1 - correct_probability) ** 2 * same_error) @ weights / weights.sum()
    negative_log_likelihood = np.zeros(CANDIDATE_COUNT)
    for sampled, observed in ((accuracy, job.accuracy), (agreement, job.agreement)):
        if observed:
            negative_log_likelihood += ((sampled - observed.value) / max(observed.error, 0.01)) ** 2 / 2
    likelihood = np.exp(negative_log_likelihood.min() - negative_log_likelihood)
    for index in rng.choice(CANDIDATE_COUNT, CROWD_COUNT, p=likelihood / likelihood.sum()):
        similarity = np.exp(rng.uniform(*np.log(SIMILARITY_RANGE)))
        skill = rng.beta(accuracy[index] * similarity, (1 - accuracy[index]) * similarity, worker_count)
        # Without gold, spammers cannot be identified, and the accuracy includes them.
        skill[: int(rng.uniform(*SPAMMER_RANGE) * worker_count * job.has_gold)] = np.nan
        concentration = np.full(job.labels, np.exp(rng.uniform(-0.5, 2.5)))
        label_ratios = np.divide(job.shares, sum(job.shares)) if any(job.shares) else rng.dirichlet(concentration)
        yield (
            SyntheticCrowd(skill, np.tile(label_ratios, (job.labels, 1)), difficulty[index], distractor_ratio[index]),
            label_ratios,
        )
