"""Adds the gold that a lead submits through a page, the API or a file."""

from collections.abc import Sequence
from typing import NamedTuple

from annotation.models import Gold, Item, Project
from annotation.services.gold.creation import AddGoldResult, NewGold, add_gold
from annotation.services.gold.label_files import read_gold
from corpus.services.documents import normalize_text
from crowdgold_core.accounts.models import User
from crowdgold_core.formats.uploads import UploadProtocol, save_temporary_upload
from crowdgold_core.ui.formatting import format_count
from quality.services.adjudication.alignment import align_adjudications
from quality.services.gold.changes import correct_sentence, summarize_version
from quality.services.gold.versions import GoldVersion, are_equivalent, get_gold_version, validate_gold_answers

MAX_LISTED_CONFLICTS = 100
MAX_QUOTED_LENGTH = 60


class GoldAnswerConflict(NamedTuple):
    """A text that is already gold, with answers that differ from the submitted ones."""

    gold: Gold
    sent: NewGold


class LeadGoldResult(NamedTuple):
    added: AddGoldResult
    conflicts: list[GoldAnswerConflict]
    notes: list[str]  # on the conflicts, on replaced adjudications, and on how a file was read


def build_new_gold(project: Project, subject: Item | str, answers: object, reason: str) -> NewGold:
    """Validate `answers`, and return unsaved gold for `subject`, which is an item of `project` or a new text."""
    if isinstance(subject, str):
        return NewGold(subject, validate_gold_answers(project.scheme, answers, subject), reason.strip())
    return NewGold(
        subject.judged_text, validate_gold_answers(project.scheme, answers, subject.text), reason.strip(), subject.pk
    )


def add_uploaded_gold(project: Project, upload: UploadProtocol, actor: User | None) -> LeadGoldResult:
    with save_temporary_upload(upload) as path:
        gold_items, source = read_gold(path, project.scheme, upload.name)
    result = add_lead_gold(project, gold_items, actor)
    return result._replace(notes=[*result.notes, *source.notes])


def add_lead_gold(project: Project, gold_items: Sequence[NewGold], actor: User | None) -> LeadGoldResult:
    """Add `gold_items`, align adjudications and sentence labels with them, and report conflicts with stored gold."""
    notes = []

    def align_labels(gold_ids: Sequence[int]) -> None:
        if count := align_adjudications(project, actor, gold_ids):
            notes.append(f"Replaced {format_count(count, 'adjudication')} that had another answer.")
        inheriting_gold = project.gold.filter(item__source__project=project.source_id) if project.source_id else []
        new_ids = set(gold_ids)
        if count := sum(correct_sentence(project, gold, actor) for gold in inheriting_gold if gold.pk in new_ids):
            notes.append(
                f"{format_count(count, 'sentence')} had another label in {project.source}, and will be corrected."
            )

    added = add_gold(project, gold_items, actor, on_added=align_labels)
    conflicts = _find_conflicts(project, gold_items) if added.already_gold else []
    return LeadGoldResult(added, conflicts, [*_describe_conflicts(project, conflicts), *notes])


def _find_conflicts(project: Project, gold_items: Sequence[NewGold]) -> list[GoldAnswerConflict]:
    by_id = {gold.pk: gold for gold in project.gold.select_related("item")}
    by_text = {normalize_text(gold.item.judged_text): gold for gold in by_id.values()}
    pairs = [
        (by_id.get(submitted.item_id or 0) or by_text[normalize_text(submitted.text)], submitted)
        for submitted in gold_items
    ]
    return [
        GoldAnswerConflict(gold, submitted)
        for gold, submitted in pairs
        if not are_equivalent(project.scheme, gold.right, submitted.right)
    ]


def _describe_conflicts(project: Project, conflicts: Sequence[GoldAnswerConflict]) -> list[str]:
    if not conflicts:
        return []
    texts = format_count(len(conflicts), "text is", "texts are")
    notes = [f"{texts} gold already with a different answer, which stays. Change a gold on its own page."]
    for gold, submitted in conflicts[:MAX_LISTED_CONFLICTS]:
        stored_answer = summarize_version(project, get_gold_version(gold))
        submitted_answer = summarize_version(project, GoldVersion(tuple(submitted.right), "", retired=False))
        text = submitted.text[:MAX_QUOTED_LENGTH]
        notes.append(
            f"The answer differs for {text!r} (item {gold.pk}): it is {stored_answer}, not {submitted_answer}."
        )
    return notes
