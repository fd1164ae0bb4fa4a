"""Computes item outcomes from rows, for recomputation, reports, exports and the consistency check."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from annotation.models import Project, Worker
from annotation.models.workers import compute_vote_weight
from annotation.services.assignment.judgments import ARRIVAL_ORDER_SQL, decode_correct_answers
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import stream_rows
from crowdgold_core.formats.results.entries import ItemOutcome
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.scoring.outcome import (
    Outcome,
    Posterior,
    TrustedJudgment,
    inherit_outcome,
    inherits_label,
    resolve_outcome,
    select_counted_judgments,
)
from quality.services.crowd_model import get_belief_estimator

OUTCOME_BATCH_SIZE = 900


def iterate_id_batches(item_ids: Sequence[int], progress: ProgressCallback = ignore_progress) -> Iterator[list[int]]:
    """Yield `item_ids` in batches that fit one SQL statement, and report each batch to `progress`."""
    for start in range(0, len(item_ids), OUTCOME_BATCH_SIZE):
        progress(start, len(item_ids), "Counting judgments")
        yield list(item_ids[start : start + OUTCOME_BATCH_SIZE])


class OutcomeItemRow(NamedTuple):
    item_id: int
    genre: str
    target: int
    right: str | None  # the answers of its gold as JSON; None if it has no gold in use
    audit: bool
    ruling: str | None  # JSON
    source_id: int | None
    is_vouched: bool | None

    @property
    def inherited_id(self) -> int | None:
        """The id of the item whose outcome this item takes, if any."""
        is_gold, is_adjudicated = self.right is not None, self.ruling is not None
        is_inherited = inherits_label(has_source=bool(self.source_id), is_gold=is_gold, is_adjudicated=is_adjudicated)
        return self.source_id if is_inherited else None


class OutcomeCalculator:
    """Computes the outcomes of a project's items.

    It caches each worker's weight, so use an instance within one snapshot or under the project's lock.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.scheme = project.scheme
        self._weights: dict[int, float | None] = {}  # None: tainted
        self._source: OutcomeCalculator | None = None

    def compute_outcomes(self, item_ids: Sequence[int]) -> list[ItemOutcome]:
        """Return the outcomes of `item_ids`, in order of id. Pass at most a few thousand ids."""
        if not item_ids:
            return []
        rows, judgments = (
            list(map(OutcomeItemRow._make, self._load_item_rows(item_ids))),
            self._load_trusted_judgments(item_ids),
        )
        source_outcomes = self._compute_source_outcomes({row.inherited_id for row in rows if row.inherited_id})
        aggregation, item_outcomes = self.project.rule, []
        targets = {row.item_id: row.target for row in rows}
        posteriors = self._estimate_posteriors(targets, judgments) if aggregation == Project.Aggregation.MODEL else {}
        for row in rows:
            if row.inherited_id:
                outcome = inherit_outcome(source_outcomes[row.inherited_id])
            else:
                outcome = resolve_outcome(
                    self.scheme,
                    judgments.get(row.item_id, ()),
                    row.target,
                    decode_correct_answers(row.right) if row.right else (),
                    None if row.ruling is None else decode_answer(row.ruling),
                    aggregation,
                    posteriors.get(row.item_id),
                    is_vouched=bool(row.is_vouched),
                )
            is_gold = row.right is not None
            item_outcomes.append(
                ItemOutcome(row.item_id, row.genre, row.target, is_gold, row.source_id, outcome, bool(row.audit))
            )
        return item_outcomes

    def iterate_outcomes(self, item_ids: Sequence[int] | None = None) -> Iterator[ItemOutcome]:
        """Iterate over the outcomes of `item_ids`, or by default of the items from `get_active_item_ids`."""
        return chain.from_iterable(self.iterate_outcome_batches(item_ids))

    def iterate_outcome_batches(
        self, item_ids: Sequence[int] | None = None, progress: ProgressCallback = ignore_progress
    ) -> Iterator[list[ItemOutcome]]:
        return map(
            self.compute_outcomes,
            iterate_id_batches(self.get_active_item_ids() if item_ids is None else item_ids, progress),
        )

    def get_active_item_ids(self) -> Sequence[int]:
        """Return the sorted ids of the items that are judged, adjudicated or gold, or that inherit a label."""
        rows = stream_rows(
            "SELECT item_id FROM annotation_judgment WHERE project_id = %s"
            " UNION SELECT item_id FROM quality_ruling WHERE project_id = %s"
            " UNION SELECT item_id FROM annotation_gold WHERE project_id = %s AND NOT retired"
            # Without "+ 0", SQLite reads every item in order to save sorting the few.
            " UNION SELECT id + 0 FROM annotation_item WHERE source_id > 0 AND project_id + 0 = %s ORDER BY 1",
            [self.project.pk] * 4,
        )
        return array("q", (item_id for (item_id,) in rows))

    def _load_item_rows(self, item_ids: Sequence[int]) -> list[OutcomeItemRow]:
        rows = sql.fetch_rows(
            "SELECT i.id, i.genre, i.target, CASE WHEN NOT g.retired THEN g.answers END, i.audit, r.answer,"
            " i.source_id, g.vouched FROM annotation_item i LEFT JOIN annotation_gold g ON g.item_id = i.id"
            " LEFT JOIN quality_ruling r ON r.item_id = i.id WHERE i.id IN"
            f" ({sql.build_placeholders(item_ids)}) ORDER BY i.id",
            item_ids,
        )
        return list(map(OutcomeItemRow._make, rows))

    def _load_trusted_judgments(self, item_ids: Sequence[int]) -> dict[int, list[TrustedJudgment]]:
        rows = sql.fetch_rows(
            "SELECT id, item_id, worker_id, answer, credit FROM annotation_judgment j"
            f" WHERE item_id IN ({sql.build_placeholders(item_ids)}) AND NOT superseded ORDER BY {ARRIVAL_ORDER_SQL}",
            item_ids,
        )
        weights = self._load_worker_weights({row[2] for row in rows})
        judgments = defaultdict(list)
        for judgment_id, item_id, worker_id, answer, credit in rows:
            if (weight := weights[worker_id]) is not None:
                judgments[item_id].append(
                    TrustedJudgment(judgment_id, decode_answer(answer), weight, credit is not None, worker_id)
                )
        return judgments

    def _estimate_posteriors(
        self, targets: dict[int, int], judgments: dict[int, list[TrustedJudgment]]
    ) -> dict[int, Posterior | None]:
        stored_priors = self.project.priors.filter(pk__in=targets) if self.project.classifier_prior else ()
        priors = {prior.pk: prior.chances for prior in stored_priors}
        counted_judgments = [
            select_counted_judgments(judgments.get(item_id, ()), target) for item_id, target in targets.items()
        ]
        estimate_posteriors = get_belief_estimator(self.project)
        posteriors = estimate_posteriors(counted_judgments, list(map(priors.get, targets)))
        return dict(zip(targets, posteriors, strict=True))

    def _load_worker_weights(self, worker_ids: set[int]) -> dict[int, float | None]:
        if uncached_ids := worker_ids - self._weights.keys():
            fields = ("pk", "tainted", "gold_credit", "gold_seen", "reported_trust")
            for worker in Worker.objects.filter(pk__in=uncached_ids).values_list(*fields, named=True):
                self._weights[worker.pk] = None if worker.tainted else compute_vote_weight(*worker[2:])
        return self._weights

    def _compute_source_outcomes(self, source_ids: Iterable[int]) -> dict[int, Outcome]:
        """Return the outcomes of `source_ids`, which are items of this project or of its sentence project."""
        item_ids = list(source_ids)
        if not item_ids:
            return {}
        local_ids = set(self.project.items.filter(pk__in=item_ids).values_list("pk", flat=True))
        item_outcomes = self.compute_outcomes(list(local_ids))
        if self.project.source:
            self._source = self._source or OutcomeCalculator(self.project.source)
            item_outcomes += self._source.compute_outcomes(
                [item_id for item_id in item_ids if item_id not in local_ids]
            )
        return {item_outcome.item_id: item_outcome.outcome for item_outcome in item_outcomes}
