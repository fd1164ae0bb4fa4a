"""The details of one item: its outcome, its judgments and how it was decided."""

from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotation.models import Feedback, Item, Judgment, Project
from annotation.selectors.source_ids import get_source_ids
from crowdgold_core.scoring.aggregation.voting import is_multi_label
from quality.selectors.corpus_entries import CorpusEntry
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.adjudication.cases import get_queue_reason

MAX_FEEDBACK_COUNT = 100
DECISION_EXPLANATIONS = {
    "agreed": "At least two trusted workers agree on it.",
    "disputed": "It has the marks that both annotators made. Those that only one made wait for a lead.",
    "single": "The project asks for one judgment an item.",
    "majority": "It has the most votes.",
    "trust": "It has the most trust behind it.",
    "model": "The model of each worker's confusions finds it the likeliest.",
    "assisted": "The model of each worker's confusions finds it the likeliest, helped by the classifier.",
    "gold": "It is the gold answer, and trusted workers have not contradicted it.",
    "adjudicated": "A lead settled it.",
    "carried": "It carries the label of another item with the same text.",
}
MULTI_LABEL_EXPLANATIONS = {
    "majority": "Each of its labels has more than half of the votes.",
    "trust": "Each of its labels has more than half of the trust.",
    "model": "The model of each worker's confusions finds each of its labels more likely than not.",
    "assisted": "The model and the classifier find each of its labels more likely than not.",
}


class ItemDetail(NamedTuple):
    item: Item
    entry: CorpusEntry
    in_corpus: bool

    @property
    def why(self) -> str:
        if decision_method := self.entry.judged.outcome.how:
            is_per_label = decision_method in MULTI_LABEL_EXPLANATIONS and is_multi_label(self.item.project.scheme)
            return MULTI_LABEL_EXPLANATIONS[decision_method] if is_per_label else DECISION_EXPLANATIONS[decision_method]
        if self.in_corpus and (reason := get_queue_reason(self.item, self.entry.judged.outcome)):
            return f"It waits for adjudication. {reason}"
        return f"{'It is listed apart' if self.in_corpus else 'It has no label'}: {self.entry.undecided_reason}."

    @property
    def counted(self) -> set[int]:
        return {judgment.key for judgment in self.entry.judged.outcome.counted}

    @property
    def judgments(self) -> QuerySet[Judgment]:
        """The current judgments. A gold item may have thousands, so paginate them."""
        return self.item.judgments.filter(superseded=False).select_related("worker")

    @property
    def feedback(self) -> QuerySet[Feedback]:
        return self.item.feedback.select_related("worker").order_by("-pk")[:MAX_FEEDBACK_COUNT]


def get_item_detail(project: Project, item: Item) -> ItemDetail:
    source_id, (item_outcome,) = (
        get_source_ids([item.pk])[item.pk],
        OutcomeCalculator(project).compute_outcomes([item.pk]),
    )
    imported_columns: dict[str, Any] = item.document.columns if item.document else {}
    columns = {name: imported_columns[name] for name in project.corpus.column_names if name in imported_columns}
    return ItemDetail(
        item,
        CorpusEntry(source_id.id, source_id.sentence_id, item.text, item.ranges, columns, item_outcome),
        source_id.in_corpus,
    )
