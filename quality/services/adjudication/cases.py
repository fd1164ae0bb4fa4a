"""Collects the data that a lead needs to adjudicate one item."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from annotation.models import Gold, Item, Project
from crowdgold_core.formats.annotations.offsets import get_covered_text
from crowdgold_core.schemes.answers import Answer, Mark, decode_answer, get_labels
from crowdgold_core.schemes.scheme import Layer, Scheme
from crowdgold_core.scoring.merging import merge_answers
from crowdgold_core.scoring.outcome import Outcome
from quality.models import Doubt, Ruling
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.adjudication.alignment import get_governing_gold


class CaseJudgment(NamedTuple):
    worker_id: int
    name: str
    trust: float | None
    answer: Answer
    labels: Sequence[str]
    tainted: bool
    counted: bool
    is_graded: bool  # it was given to the item as gold


class UnresolvedTie(NamedTuple):
    words: str
    layer: str
    attribute: str
    values: Sequence[str]
    mark_index: int  # index into `AdjudicationCase.start`


class AdjudicationCase(NamedTuple):
    item: Item
    outcome: Outcome
    judgments: list[CaseJudgment]
    ruling: Ruling | None
    doubt: str
    start: Answer  # the adjudication, or else the gold, or else the agreed marks
    ties: list[UnresolvedTie]
    scheme: Scheme  # against which an adjudication is validated
    gold: Gold | None  # the gold in use that the item is or duplicates

    @property
    def is_gold_contradicted(self) -> bool:
        """Whether the item is gold, and waits in the queue because workers or its adjudication contradict it."""
        return self.gold is not None and self.gold.pk == self.item.pk and self.outcome.needs_adjudication

    @property
    def queue_reason(self) -> str:
        return get_queue_reason(self.item, self.outcome)

    @property
    def stamp(self) -> str:
        """A version token that changes with each adjudication of the item."""
        return self.ruling.created_at.isoformat() if self.ruling else ""


def get_queue_reason(item: Item, outcome: Outcome) -> str:
    """Return why `item` needs adjudication, or "" if it does not or if its own votes are the reason."""
    if not outcome.needs_adjudication:
        return ""
    gold = getattr(item, "gold", None)
    if gold is None or gold.retired:
        return "It inherits its label from an item that is undecided." if item.source_id else ""
    if hasattr(item, "ruling"):
        return "Its adjudication contradicts its gold answer."
    return "Trusted workers contradict its gold answer."


def get_adjudication_case(project: Project, item: Item) -> AdjudicationCase:
    scheme = project.scheme
    outcome = OutcomeCalculator(project).compute_outcomes([item.pk])[0].outcome
    counted_ids = {trusted_judgment.key for trusted_judgment in outcome.counted}
    judgments = []
    for judgment in item.judgments.filter(superseded=False).select_related("worker").order_by("pk"):
        worker, answer = judgment.worker, decode_answer(judgment.answer)
        labels = get_labels(scheme, answer) or _format_item_values(scheme, answer)
        is_counted, is_graded = judgment.pk in counted_ids, judgment.credit is not None
        judgments.append(
            CaseJudgment(worker.pk, worker.name, worker.trust, answer, labels, worker.tainted, is_counted, is_graded)
        )

    initial_answer, ties, gold = outcome.answer, [], get_governing_gold(item)
    if initial_answer is None and gold and not scheme.label_attribute:
        initial_answer = gold.right[0]
    trusted_answers = [judgment.answer for judgment in judgments if not judgment.tainted]
    if initial_answer is None and not scheme.label_attribute:
        merged_answer = outcome.decision.draft or merge_answers(scheme, trusted_answers)
        initial_answer = merged_answer.answer
        for tie in merged_answer.ties:
            mark = initial_answer[tie.mark]
            mark_text = _get_mark_text(item.text, mark, initial_answer)
            ties.append(UnresolvedTie(mark_text, mark.layer, tie.attribute, tie.values, tie.mark))
    known_answers = [*trusted_answers, *(gold.right if gold else ())]
    layers = tuple(_relax_layer(layer, known_answers, ties) for layer in scheme.layers)
    adjudication, review_flag = Ruling.objects.filter(item=item).first(), Doubt.objects.filter(item=item).first()
    validation_scheme = scheme if scheme.label_attribute else replace(scheme, layers=layers)
    return AdjudicationCase(
        item,
        outcome,
        judgments,
        adjudication,
        review_flag.reason if review_flag else "",
        initial_answer or (),
        ties,
        validation_scheme,
        gold,
    )


def _format_item_values(scheme: Scheme, answer: Answer) -> list[str]:
    return [
        f"{name}: {value if isinstance(value, str) else ', '.join(value)}"
        for mark in answer
        if scheme.layer[mark.layer].kind == "item"
        for name, value in mark.attributes.items()
    ]


def _get_mark_text(text: str, mark: Mark, answer: Answer) -> str:
    spans = [answer[mark_index] for mark_index in mark.ends.values()] or [mark]
    return " + ".join(filter(None, (get_covered_text(text, span.ranges) for span in spans)))


def _relax_layer(layer: Layer, answers: Sequence[Answer], ties: Sequence[UnresolvedTie]) -> Layer:
    """Return `layer` with its tied attributes required, and with whatever any of `answers` omits optional.

    Other tools let annotators omit attributes and endpoints, and a lead need not supply those.
    """
    marks = [mark for answer in answers for mark in answer if mark.layer == layer.name]
    tied_names = {tie.attribute for tie in ties if tie.layer == layer.name}
    attributes = tuple(
        replace(
            attribute,
            required=(attribute.required or attribute.name in tied_names)
            and all(layer_mark.attributes.get(attribute.name) for layer_mark in marks),
        )
        for attribute in layer.attributes
    )
    endpoints = tuple(
        replace(endpoint, required=endpoint.required and all(endpoint.name in layer_mark.ends for layer_mark in marks))
        for endpoint in layer.ends
    )
    return replace(layer, attributes=attributes, ends=endpoints)
