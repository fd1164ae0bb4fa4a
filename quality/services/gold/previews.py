"""Previews a change of gold. It reads a snapshot, so it blocks no annotator."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from annotation.models import Gold, Item, Judgment, Project
from crowdgold_core.accounts.models import User
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.scoring.outcome import Outcome
from quality.selectors.outcomes import OutcomeCalculator, iterate_id_batches
from quality.services.crowd_model import LEARNED_AGGREGATIONS
from quality.services.gold.effects import ProjectEffect, preview_derived_gold, preview_sentence_correction
from quality.services.gold.preview_outcomes import PreviewOutcomeCalculator, ProposedChange
from quality.services.gold.regrades import Regrade, compute_gold_regrades, compute_version_token
from quality.services.gold.sentence_corrections import SentenceCorrection, plan_sentence_correction
from quality.services.gold.versions import GoldVersion, get_gold_version

MAX_PREVIEW_ITEM_COUNT = 20_000  # takes about a second
MAX_LISTED_CHANGES = 100


class RelabelledItem(NamedTuple):
    item: Item
    before: Outcome
    after: Outcome


class GoldChangePreview(NamedTuple):
    before: GoldVersion
    after: GoldVersion
    regraded: list[Regrade]
    stamp: str
    relabelled: list[RelabelledItem]  # at most MAX_LISTED_CHANGES
    gained: int
    lost: int
    changed: int
    reopened: int  # items that had all their judgments and will need more
    uncounted: int  # further items that may change, beyond MAX_PREVIEW_ITEM_COUNT
    effects: list[ProjectEffect]  # on other gold, here and in related projects
    correction: SentenceCorrection | None  # of a clause gold's sentence


def preview_gold_change(
    project: Project, gold: Gold, version: GoldVersion, actor: User | None = None
) -> GoldChangePreview:
    """Return the effects of saving `gold` as `version`. Writes nothing."""
    with read_snapshot():
        gold.refresh_from_db()
        regraded = compute_gold_regrades(project, gold, version)
        item_ids, uncounted_count = _get_affected_item_ids(project, gold, regraded)
        change = ProposedChange({gold.pk: version}, regraded=regraded)
        is_corrected = version.right != tuple(gold.right)
        correction = plan_sentence_correction(project, gold.item, version.grades_by) if is_corrected else None
        effects = preview_derived_gold(project, change)
        if correction and correction.is_allowed(actor):
            effects += preview_sentence_correction(project, correction)
            change = replace(change, vouched_ids=[gold.pk])
        current_calculator, preview_calculator = OutcomeCalculator(project), PreviewOutcomeCalculator(project, change)
        changed_outcomes: dict[int, tuple[Outcome, Outcome]] = {}
        reopened_count = 0
        for old, new in zip(
            current_calculator.iterate_outcomes(item_ids), preview_calculator.iterate_outcomes(item_ids), strict=True
        ):
            if old.outcome.answer != new.outcome.answer:
                changed_outcomes[old.item_id] = old.outcome, new.outcome
            was_finished = old.is_gold or len(old.outcome.valid) >= old.target
            reopened_count += (
                was_finished and not (new.is_gold or new.source_id) and len(new.outcome.valid) < new.target
            )
        items = project.items.in_bulk(list(changed_outcomes)[:MAX_LISTED_CHANGES])
    gained_count = sum(old.answer is None for old, _ in changed_outcomes.values())
    lost_count = sum(new.answer is None for _, new in changed_outcomes.values())
    relabelled_items = [RelabelledItem(item, *changed_outcomes[item_id]) for item_id, item in sorted(items.items())]
    totals = (
        gained_count,
        lost_count,
        len(changed_outcomes) - gained_count - lost_count,
        reopened_count,
        uncounted_count,
    )
    return GoldChangePreview(
        get_gold_version(gold),
        version,
        regraded,
        compute_version_token(gold, regraded),
        relabelled_items,
        *totals,
        effects,
        correction,
    )


def _get_affected_item_ids(project: Project, gold: Gold, regraded: Sequence[Regrade]) -> tuple[list[int], int]:
    """Return the ids of the corpus items whose label can change, and an upper bound on the number omitted."""
    uses_weights = project.rule in LEARNED_AGGREGATIONS
    workers = [regrade.after for regrade in regraded if uses_weights or regrade.before.tainted != regrade.after.tainted]
    item_ids, uncounted_count = {gold.pk} if gold.item.document_id else set(), 0
    for worker in workers:
        remaining_capacity = max(0, MAX_PREVIEW_ITEM_COUNT - len(item_ids))
        judgments = Judgment.objects.filter(worker=worker, item__document__isnull=False)
        item_ids.update(judgments.values_list("item", flat=True)[:remaining_capacity])
        uncounted_count += max(0, worker.judgment_count - remaining_capacity)
    for batch in iterate_id_batches(sorted({gold.pk, *item_ids})):
        dependents = Item.objects.filter(source__in=batch).values_list("pk", "project")
        item_ids.update(item_id for item_id, project_id in dependents if project_id == project.pk)
    return sorted(item_ids), uncounted_count
