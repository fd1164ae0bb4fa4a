"""Computes each item's outcome from a release's record, with the functions that a live project uses."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases import record
from crowdgold_core.formats.releases.reader import ProjectRecord
from crowdgold_core.formats.releases.record import ReleaseItem
from crowdgold_core.formats.releases.trust_statuses import compute_trust_statuses
from crowdgold_core.scoring.aggregation.crowd_models import are_crowd_models_equal, create_estimator, learn_crowd_model
from crowdgold_core.scoring.outcome import (
    Outcome,
    Posterior,
    TrustedJudgment,
    inherit_outcome,
    inherits_label,
    resolve_outcome,
    select_counted_judgments,
)
from crowdgold_core.scoring.outcome_v1 import resolve_outcome_v1

MAX_INHERITANCE_DEPTH = 8  # of items that each inherit the next one's label


class ReleaseOutcomeCalculator:
    """Computes outcomes.

    A trusted judgment's `key` is its index in its item, and its `worker` an index into `names`.
    """

    def __init__(self, project: ProjectRecord, source: "ReleaseOutcomeCalculator | None") -> None:
        self.project, self.source = project, source
        self._version = project.rule_versions.outcome
        self.standings = compute_trust_statuses(project)
        self.names = list(self.standings)
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._trusted = {
            name: (status.weight, self._numbers[name]) for name, status in self.standings.items() if not status.tainted
        }
        self._model = self._estimate_beliefs = None
        if project.model is not None:
            try:
                self._model = project.model | {"workers": [self._numbers[name] for name in project.model["workers"]]}
                self._estimate_beliefs = create_estimator(project.scheme, self._model, self._version)
            except (KeyError, TypeError, ValueError, OverflowError):
                raise UserError(
                    f"{project.folder}/{record.MODEL_FILE} is damaged: it is no model of these workers."
                ) from None

    def iterate_batches(self) -> Iterator[list[tuple[ReleaseItem, Outcome]]]:
        for items in self.project.iterate_batches():
            yield list(zip(items, self._compute_outcomes(items, 0), strict=True))

    def compute_outcomes_by_number(self, numbers: Iterable[int | None], depth: int = 0) -> dict[int | None, Outcome]:
        items = self.project.read_items({number for number in numbers if number})
        if not items:
            return {}
        if depth > MAX_INHERITANCE_DEPTH:
            raise UserError(
                f"{self.project.format_location(items[0].number)}: items carry each other's labels in a circle."
            )
        return {item.number: outcome for item, outcome in zip(items, self._compute_outcomes(items, depth), strict=True)}

    def is_model_reproducible(self) -> bool:
        """Return whether refitting to the judgments reproduces the stored crowd model, if there is one."""
        training_judgments = (
            (item.number, judgment.worker, judgment.answer, item.right if judgment.graded else ())
            for batch in self.project.iterate_batches()
            for item in batch
            for judgment in self._build_trusted_judgments(item)
        )
        if self._model is None:
            return True
        return are_crowd_models_equal(
            self._model, learn_crowd_model(self.project.scheme, training_judgments, self._version)
        )

    def is_counted(self, item: ReleaseItem) -> bool:
        """Return whether the metrics and tables include `item`. Version 1 omits gold that has no judgment."""
        is_corpus_gold = bool(item.right) and not item.outside
        return item.is_counted or (is_corpus_gold and self._version > 1)

    def _compute_outcomes(self, items: Sequence[ReleaseItem], depth: int) -> list[Outcome]:
        inheriting = [item for item in items if self._inherits_label(item)]
        duplicate_outcomes = self.compute_outcomes_by_number((item.twin for item in inheriting), depth + 1)
        sentence_numbers = (item.sentence for item in inheriting if item.single)
        sentence_outcomes: dict[Any, Outcome] = (
            self.source.compute_outcomes_by_number(sentence_numbers, depth + 1) if self.source else {}
        )
        judgments = [self._build_trusted_judgments(item) for item in items]
        outcomes = []
        for item, item_judgments, posterior in zip(
            items, judgments, self._compute_posteriors(items, judgments), strict=True
        ):
            if self._inherits_label(item):
                outcomes.append(
                    inherit_outcome(duplicate_outcomes[item.twin] if item.twin else sentence_outcomes[item.sentence])
                )
            else:
                outcomes.append(self._resolve_outcome(item, item_judgments, posterior))
        return outcomes

    def _inherits_label(self, item: ReleaseItem) -> bool:
        return inherits_label(
            has_source=bool(item.twin or item.single),
            is_gold=bool(item.right) and self._version > 1,  # under version 1, the source takes precedence over gold
            is_adjudicated=item.ruling is not None,
        )

    def _resolve_outcome(
        self, item: ReleaseItem, judgments: Sequence[TrustedJudgment], posterior: Posterior | None
    ) -> Outcome:
        scheme, method = self.project.scheme, self.project.rules.rule
        if self._version == 1:
            return resolve_outcome_v1(scheme, judgments, item.target, item.right, item.ruling, method, posterior)
        is_confirmed = item.gold is not None and item.gold.vouched
        return resolve_outcome(
            scheme, judgments, item.target, item.right, item.ruling, method, posterior, is_vouched=is_confirmed
        )

    def _build_trusted_judgments(self, item: ReleaseItem) -> list[TrustedJudgment]:
        project = self.project
        return [
            TrustedJudgment(
                index,
                project.decode_judgment_answer(judgment),
                trusted[0],
                project.get_credit(item, judgment) is not None,
                trusted[1],
            )
            for index, judgment in enumerate(item.judgments)
            if (trusted := self._trusted.get(judgment.worker))
        ]

    def _compute_posteriors(
        self, items: Sequence[ReleaseItem], judgments: Sequence[Sequence[TrustedJudgment]]
    ) -> Sequence[Posterior | None]:
        if self._estimate_beliefs is None:
            return [None] * len(items)
        counted = [
            select_counted_judgments(item_judgments, item.target)
            for item, item_judgments in zip(items, judgments, strict=True)
        ]
        return self._estimate_beliefs(counted, [item.prior for item in items])
