"""A single-clause sentence has one label in both corpora, so correcting its clause gold corrects the sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from annotation.models import Gold, Item, Project
from annotation.permissions import get_managed_projects
from annotation.services.assignment.lock import lock_project
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.schemes.answers import Answer, build_label_answer, get_labels
from crowdgold_core.scoring.gold_contradiction import is_accepted
from quality.models import Ruling
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.adjudication.alignment import summarize_answer
from quality.services.adjudication.review_flags import flag_items
from quality.services.gold.preview_outcomes import PreviewOutcomeCalculator, ProposedChange
from quality.services.gold.sources import get_deciding_item_id
from quality.services.gold.versions import GoldVersion


class SentenceCorrection(NamedTuple):
    project: Project
    item: Item
    right: tuple[Answer, ...]  # in the sentence project's scheme; empty if that scheme lacks the gold's labels
    gold: Gold | None  # the sentence's own gold in use
    is_withdrawal: bool  # its workers agree with the new answer, so it needs no adjudication any more

    @property
    def gold_version(self) -> GoldVersion:
        return GoldVersion(self.right, "", retired=False)

    @property
    def ruling(self) -> Answer | None:
        return None if self.is_withdrawal else self.right[0]

    def is_allowed(self, actor: User | None) -> bool:
        """Return whether `actor` may apply the correction; if not, the sentence is flagged for its own leads.

        A command has no actor and is always allowed.
        """
        return bool(self.right) and (actor is None or get_managed_projects(actor).filter(pk=self.project.pk).exists())


def plan_sentence_correction(
    project: Project, item: Item, correct_answers: Sequence[Answer]
) -> SentenceCorrection | None:
    """Return the correction that the sentence of clause `item` needs if `correct_answers` do not accept its label."""
    source = project.source
    if not (source and correct_answers and item.source and item.source.project_id == source.pk):
        return None
    calculator = OutcomeCalculator(source)
    sentence_id = get_deciding_item_id(calculator.compute_outcomes([item.source.pk])[0])
    label_sets = [get_labels(project.scheme, answer) for answer in correct_answers]
    known_sets = [labels for labels in label_sets if set(labels) <= set(source.scheme.labels)]
    converted = tuple(build_label_answer(source.scheme, *labels) for labels in known_sets)
    current_answer = calculator.compute_outcomes([sentence_id])[0].outcome.answer
    if current_answer is None or (converted and is_accepted(source.scheme, current_answer, converted)):
        return None
    crowd_outcome = (
        PreviewOutcomeCalculator(source, ProposedChange(rulings={sentence_id: None}))
        .compute_outcomes([sentence_id])[0]
        .outcome
    )
    is_withdrawal = (
        bool(converted) and crowd_outcome.agreed and is_accepted(source.scheme, crowd_outcome.answer or (), converted)
    )
    gold = source.gold_in_use.filter(pk=sentence_id).first()
    return SentenceCorrection(source, Item.objects.get(pk=sentence_id), converted, gold, is_withdrawal)


def adjudicate_sentence(correction: SentenceCorrection, actor: User | None) -> None:
    """Apply `correction` to a sentence that is not gold. Needs the sentence project's lock."""
    project, item_id = correction.project, correction.item.pk
    project.rulings.filter(pk=item_id).delete()
    if correction.ruling is None:
        audit.record_event(actor, "ruling.withdrawn", project.pk, item=item_id)
    else:
        Ruling.objects.create(
            item_id=item_id, project=project, answer=msgspec.to_builtins(correction.ruling), author=actor
        )
        answer = summarize_answer(project, correction.ruling)
        audit.record_event(actor, "item.adjudicated", project.pk, item=item_id, answer=answer)
    schedule_item_recomputation(project.pk, [item_id])


def withdraw_sentence_ruling(project: Project, gold: Gold, actor: User | None) -> None:
    """Return the sentence of clause gold `gold` to its workers, whose label the gold then follows.

    For a gold that was restored to an answer that those workers once gave, and may no longer give.
    Needs the lock of `project`, and takes that of its sentence project second.
    """
    source, sentence = project.source, gold.item.source
    if not (source and sentence and gold.origin_id == sentence.pk):
        return
    with lock_project(source.pk):
        correction = SentenceCorrection(source, sentence, tuple(gold.right), None, is_withdrawal=True)
        is_gold = source.gold_in_use.filter(pk=sentence.pk).exists()
        if not is_gold and source.rulings.filter(pk=sentence.pk).exists() and correction.is_allowed(actor):
            adjudicate_sentence(correction, actor)


def flag_sentence(correction: SentenceCorrection, clause_project: Project, actor: User | None) -> None:
    reason = f"A lead of {clause_project.name!r} gave this sentence another label as clause gold."
    flag_items(correction.project, [correction.item.pk], reason, actor)
