"""Computes outcomes as they would be after a change that is not stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from annotation.models import Project, Worker
from annotation.services.assignment.judgments import decode_correct_answers
from crowdgold_core.schemes.answers import Answer, decode_answer, encode_answer
from crowdgold_core.scoring.outcome import TrustedJudgment
from quality.selectors.outcomes import OutcomeCalculator, OutcomeItemRow
from quality.services.adjudication.alignment import get_aligned_adjudication
from quality.services.gold.regrades import Regrade
from quality.services.gold.versions import GoldVersion


@dataclass(frozen=True)
class ProposedChange:
    """Replacements for stored rows of one project."""

    versions: Mapping[int, GoldVersion] = field(default_factory=dict)  # by gold id
    rulings: Mapping[int, Answer | None] = field(default_factory=dict)  # by item id; None withdraws one
    regraded: Sequence[Regrade] = ()
    workers: Sequence[Worker] = ()  # whose trust status changes without a regrade
    vouched_ids: Sequence[int] = ()  # of gold in `versions` that the change also confirms

    @property
    def changed_workers(self) -> list[Worker]:
        return [*(regrade.after for regrade in self.regraded), *self.workers]


class PreviewOutcomeCalculator(OutcomeCalculator):
    """Computes outcomes as they will be once `change` is stored."""

    def __init__(self, project: Project, change: ProposedChange) -> None:
        super().__init__(project)
        self._change = change
        self._is_graded = {regrade.judgment_id: regrade.credit is not None for regrade in change.regraded}
        self._weights.update(
            {worker.pk: None if worker.tainted else worker.weight for worker in change.changed_workers}
        )

    def _load_item_rows(self, item_ids: Sequence[int]) -> list[OutcomeItemRow]:
        return [self._replace_row(row) for row in super()._load_item_rows(item_ids)]

    def _replace_row(self, row: OutcomeItemRow) -> OutcomeItemRow:
        if row.item_id not in self._change.rulings and row.item_id not in self._change.versions:
            return row
        adjudication = self._change.rulings.get(row.item_id, None if row.ruling is None else decode_answer(row.ruling))
        if version := self._change.versions.get(row.item_id):
            adjudication = get_aligned_adjudication(self.scheme, adjudication, version.grades_by)
            is_confirmed = row.is_vouched and row.right and version.right == decode_correct_answers(row.right)
            gold_answers_json = msgspec.json.encode(version.grades_by).decode() if version.grades_by else None
            row = row._replace(
                right=gold_answers_json, is_vouched=bool(is_confirmed) or row.item_id in self._change.vouched_ids
            )
        return row._replace(ruling=None if adjudication is None else encode_answer(adjudication))

    def _load_trusted_judgments(self, item_ids: Sequence[int]) -> dict[int, list[TrustedJudgment]]:
        judgments = super()._load_trusted_judgments(item_ids)
        for gold_id in self._change.versions.keys() & judgments.keys():
            gold_judgments = judgments[gold_id]
            judgments[gold_id] = [
                judgment._replace(graded=self._is_graded.get(judgment.key, judgment.graded))
                for judgment in gold_judgments
            ]
        return judgments
