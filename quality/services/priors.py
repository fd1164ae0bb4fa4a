"""Stores classifier predictions as priors, for the projects that enable them. The test split gets none."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import F

from annotation.models import Project
from annotation.services.assignment.item_queue import UNOPENED_POSITION_BITS
from annotation.services.assignment.lock import lock_project
from annotation.services.item_targets import AUDIT_MODULUS
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import read_snapshot, stream_rows
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.aggregation.voting import aggregate_votes, is_multi_label
from crowdgold_core.scoring.splits import DEFAULT_SEED, assign_split
from quality.models import Fit
from quality.selectors.outcomes import OutcomeCalculator, iterate_id_batches
from quality.services.crowd_model import get_current_fit_inputs, get_fitted_projects

MIN_PRIOR_JUDGMENT_COUNT = 200
RETRAINING_GROWTH_FACTOR = 1.5  # training is expensive, so it waits for 50% more judgments


class PriorExample(NamedTuple):
    item_id: int
    sentence: str
    ranges: list[list[int]] | None
    label: str | None  # from gold, adjudication or votes, never from a prior; several are joined


def get_projects_due_for_priors() -> list[tuple[Project, int]]:
    """Return each project that needs new priors, with its current judgment count for `record_prior_update`."""
    projects = get_fitted_projects().filter(classifier_prior=True, fit__isnull=False, paused=False)
    due_projects = []
    for project in projects.exclude(queue__finished__gte=F("queue__items")):
        previous_count = Fit.objects.values_list("guessed_at", flat=True).get(project=project)
        if (judgment_count := get_current_fit_inputs(project).judgments) >= max(
            MIN_PRIOR_JUDGMENT_COUNT, previous_count * RETRAINING_GROWTH_FACTOR
        ):
            due_projects.append((project, judgment_count))
    return due_projects


def record_prior_update(project: Project, judgment_count: int) -> None:
    with lock_project(project.pk):
        Fit.objects.filter(project=project).update(guessed_at=judgment_count)


def get_prior_examples(project: Project) -> list[PriorExample]:
    """Return every item of `project` outside the test split."""
    with read_snapshot():
        labels = dict(_iterate_training_labels(project))
        items = stream_rows(
            "SELECT id, text, ranges FROM annotation_item WHERE project_id = %s ORDER BY id", [project.pk]
        )
        return [
            PriorExample(item_id, text, msgspec.json.decode(ranges or "null"), labels.get(item_id))
            for item_id, text, ranges in items
            if assign_split(text, DEFAULT_SEED) != "test"
        ]


def _iterate_training_labels(project: Project) -> Iterator[tuple[int, str]]:
    scheme = project.scheme
    for item_outcome in OutcomeCalculator(project).iterate_outcomes():
        outcome = item_outcome.outcome
        if outcome.how in ("gold", "adjudicated"):
            label = outcome.label
        elif is_multi_label(scheme) and outcome.counted:
            label = aggregate_votes(
                scheme, [(judgment.answer, judgment.weight) for judgment in outcome.counted], weighted=True
            ).label
        else:
            label = outcome.decision.top
        if label:
            yield item_outcome.item_id, label


def store_priors(project: Project, item_ids: Sequence[int], probabilities: Sequence[Sequence[float]]) -> None:
    """Store the priors of `item_ids`, and queue the unopened items in order of increasing certainty.

    `probabilities` has a row for each item and a column for each label of the scheme, with NaN for no prediction. The
    classifier learns most from the least certain items.
    """
    labels, probabilities_by_id = project.scheme.labels, dict(zip(item_ids, probabilities, strict=True))
    for batch in iterate_id_batches(item_ids):
        priors = {item_id: _build_prior(labels, probabilities_by_id[item_id]) for item_id in batch}
        with lock_project(project.pk):
            sql.execute_many(
                "INSERT INTO quality_prior (item_id, project_id, chances) VALUES (%s, %s, %s)"
                " ON CONFLICT (item_id) DO UPDATE SET chances = excluded.chances",
                [(item_id, project.pk, msgspec.json.encode(prior).decode()) for item_id, prior in priors.items()],
            )
            # Audit items keep their random queue position, and every position keeps its random digits.
            unopened_items = project.items.filter(pk__in=batch, ticket__lt=0, audit=False).values_list("pk", "ticket")
            certainties = {item_id: _compute_certainty(project.scheme, prior) for item_id, prior in priors.items()}
            sql.execute_many(
                "UPDATE annotation_item SET ticket = %s WHERE id = %s",
                [
                    (_compute_queue_position(certainties[item_id], -queue_position % AUDIT_MODULUS), item_id)
                    for item_id, queue_position in unopened_items
                    if queue_position
                ],
            )
            schedule_item_recomputation(project.pk, project.results.filter(pk__in=batch).values_list("pk", flat=True))


def _build_prior(labels: Sequence[str], probabilities: Sequence[float]) -> dict[str, float]:
    pairs = zip(labels, probabilities, strict=True)
    return {label: round(float(probability), 4) for label, probability in pairs if not math.isnan(probability)}


def _compute_certainty(scheme: Scheme, prior: Mapping[str, float]) -> float:
    """Return the probability that the classifier's most likely answer is correct."""
    if is_multi_label(scheme):
        return math.prod(max(probability, 1 - probability) for probability in prior.values())
    return max(prior.values())


def _compute_queue_position(certainty: float, digits: int) -> int:
    return -(int((1 - certainty) * 2**UNOPENED_POSITION_BITS) // AUDIT_MODULUS * AUDIT_MODULUS + AUDIT_MODULUS + digits)
