"""Previews what a lead's action does to derived gold and to grades, in this project and in its clause projects.

Every function reads a snapshot and writes nothing. It shows the direct effects: a worker whose taint changes as a
result can change further labels.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import NamedTuple

from django.db.models import F, Q

from annotation.models import Gold, Judgment, Project, Worker
from annotation.permissions import get_managed_projects
from annotation.services import trust_status
from annotation.services.scheme_versions import SchemeRevision, encode_scheme, plan_revisions
from crowdgold_core.accounts.models import User
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.changes import describe_changes
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.gold_contradiction import is_accepted
from crowdgold_core.scoring.trust import MAX_CHECKS
from crowdgold_core.ui.formatting import format_count
from quality.selectors.outcomes import iterate_id_batches
from quality.services.adjudication.alignment import get_governing_gold
from quality.services.crowd_model import LEARNED_AGGREGATIONS
from quality.services.gold.derived_gold import get_golds, plan_update
from quality.services.gold.preview_outcomes import PreviewOutcomeCalculator, ProposedChange
from quality.services.gold.regrades import Regrade, compute_regrades, describe_regrades
from quality.services.gold.sentence_corrections import SentenceCorrection, plan_sentence_correction
from quality.services.gold.sources import SourceAnswer, get_sentence_answers, get_vote_answers
from quality.services.gold.versions import GoldVersion, get_gold_version

MAX_LISTED_EFFECTS = 100
WORKER_STATES = {"reject": Worker.State.REJECTED, "reinstate": Worker.State.ACTIVE}  # by action


class GoldUpdate(NamedTuple):
    gold: Gold
    before: GoldVersion
    after: GoldVersion


class ProjectEffect(NamedTuple):
    """The effect of an action on one project."""

    project: Project
    updates: Sequence[GoldUpdate] = ()
    regraded: Sequence[Regrade] = ()
    conflict_count: int = 0  # gold that keeps a lead's answer against its source
    scheme_changes: Sequence[str] = ()  # inherited from the sentence project

    @property
    def workers(self) -> list[Regrade]:
        """One regrade for each worker, starting with those whose trust status changes."""
        by_worker = {regrade.after.pk: regrade for regrade in self.regraded}
        return sorted(by_worker.values(), key=lambda regrade: not regrade.consequences)

    @property
    def summary(self) -> str:
        retired_count = sum(update.after.retired for update in self.updates)
        restored_count = sum(update.before.retired for update in self.updates)
        gold_counts = {
            "changed": len(self.updates) - retired_count - restored_count,
            "retired": retired_count,
            "restored": restored_count,
            "kept as a lead set it, against its source": self.conflict_count,
        }
        parts = [f"{format_count(count, 'gold item')} {verb}." for verb, count in gold_counts.items() if count]
        if self.scheme_changes:
            parts.append(f"Its labels follow: {'. '.join(self.scheme_changes)}.")
        if self.regraded:
            parts.append(describe_regrades(self.regraded))
        return " ".join(parts)


class VisibleEffect(NamedTuple):
    """An effect without the workers and gold of a project that the viewer does not lead."""

    project: Project
    summary: str
    updates: Sequence[GoldUpdate]
    workers: Sequence[Regrade]


def get_visible_effects(effects: Sequence[ProjectEffect], user: User) -> list[VisibleEffect]:
    project_ids = [effect.project.pk for effect in effects]
    managed_ids = set(get_managed_projects(user).filter(pk__in=project_ids).values_list("pk", flat=True))
    visible = []
    for effect in effects:
        limit = MAX_LISTED_EFFECTS if effect.project.pk in managed_ids else 0
        visible.append(VisibleEffect(effect.project, effect.summary, effect.updates[:limit], effect.workers[:limit]))
    return visible


def describe_gold_effects(project: Project, item_id: int, answer: Answer | None) -> list[str]:
    """Return one line for each project whose gold changes. An `answer` of None withdraws the adjudication."""
    return [f"{effect.project.name}: {effect.summary}" for effect in preview_adjudication(project, item_id, answer)]


def preview_adjudication(project: Project, item_id: int, answer: Answer | None) -> list[ProjectEffect]:
    with read_snapshot():
        gold = get_governing_gold(project.items.get(pk=item_id))
        if gold is None or answer is None or is_accepted(project.scheme, answer, gold.right):
            return preview_derived_gold(project, ProposedChange(rulings={item_id: answer}))
        version = GoldVersion((answer,), "", retired=False)
        direct_effect = _build_effect(project, [GoldUpdate(gold, get_gold_version(gold), version)])
        change = ProposedChange({gold.pk: version}, {item_id: answer}, direct_effect.regraded)
        correction = plan_sentence_correction(project, gold.item, version.right)
        return [
            direct_effect,
            *preview_derived_gold(project, change),
            *preview_sentence_correction(project, correction),
        ]


def preview_worker_state(worker: Worker, state: Worker.State) -> list[ProjectEffect]:
    """Return the effects of rejecting or reinstating `worker`."""
    with read_snapshot():
        project, after = Project.objects.get(pk=worker.project_id), copy(worker)
        after.state = state
        if state == Worker.State.ACTIVE:
            after.spared_until = after.hits + MAX_CHECKS
        after.tainted, after.state = trust_status.compute_trust_status(project, after)
        return [] if after.tainted == worker.tainted else preview_derived_gold(project, ProposedChange(workers=[after]))


def preview_scheme(project: Project, scheme: Scheme) -> list[ProjectEffect]:
    """Return the effects of saving `scheme`. Raises `UserError` if it cannot be saved."""
    with read_snapshot():
        effects = [_preview_revision(project, revision) for revision in plan_revisions(project, scheme)]
    return [effect for effect in effects if effect.summary]


def _preview_revision(edited_project: Project, revision: SchemeRevision) -> ProjectEffect:
    project, regraded = revision.project, list[Regrade]()
    if revision.changes_grading:
        revised_project = copy(project)
        revised_project.scheme_json, revised_project.scheme_version = (
            encode_scheme(revision.scheme),
            project.scheme_version + 1,
        )
        regraded = compute_regrades(
            revised_project, [(gold, get_gold_version(gold)) for gold in project.gold.order_by("pk")]
        )
    changes = [] if project == edited_project else describe_changes(project.scheme, revision.scheme)
    return ProjectEffect(project, regraded=regraded, scheme_changes=changes)


def preview_sentence_correction(project: Project, correction: SentenceCorrection | None) -> list[ProjectEffect]:
    """Return the effects on the sentence project, and on its clause projects other than `project`."""
    if correction is None or not correction.right:
        return []
    source, gold = correction.project, correction.gold
    if gold is None:
        effects = preview_derived_gold(source, ProposedChange(rulings={correction.item.pk: correction.ruling}))
    else:
        direct_effect = _build_effect(source, [GoldUpdate(gold, get_gold_version(gold), correction.gold_version)])
        change = ProposedChange(
            {gold.pk: correction.gold_version}, {gold.pk: correction.right[0]}, direct_effect.regraded
        )
        effects = [direct_effect, *preview_derived_gold(source, change)]
    return [effect for effect in effects if effect.project != project]


def preview_derived_gold(project: Project, change: ProposedChange) -> list[ProjectEffect]:
    """Return the effects of `change` on the gold that `project` made from its own votes, and on clause gold."""
    item_ids = [*change.versions, *change.rulings]
    worker_ids = _get_influential_workers(project, change)
    tainted = {worker.pk: worker.tainted for worker in change.changed_workers}
    promoted_gold = project.gold.filter(origin=F("item"), item__judgments__worker__in=worker_ids).exclude(
        pk__in=item_ids
    )
    answers: dict[int, SourceAnswer] = {}
    for batch in iterate_id_batches(sorted(set(promoted_gold.values_list("pk", flat=True)))):
        answers |= get_vote_answers(project, batch, tainted)
    effects = [_preview_source_answers(project, answers)]
    calculator = PreviewOutcomeCalculator(project, change)
    for dependent in project.dependents.order_by("pk"):
        origin_ids = _get_affected_origins(dependent, item_ids, worker_ids)
        sentence_answers = get_sentence_answers(dependent, calculator, sorted(origin_ids.values()), change.versions)
        answers = {gold_id: sentence_answers[origin_id] for gold_id, origin_id in origin_ids.items()}
        effects.append(_preview_source_answers(dependent, answers))
    return [effect for effect in effects if effect.summary]


def _get_influential_workers(project: Project, change: ProposedChange) -> list[int]:
    """Return the workers whose votes count differently afterwards."""
    taint_changed_workers = [
        regrade.after for regrade in change.regraded if regrade.before.tainted != regrade.after.tainted
    ]
    workers = (
        change.changed_workers if project.rule in LEARNED_AGGREGATIONS else [*taint_changed_workers, *change.workers]
    )
    return sorted({worker.pk for worker in workers})


def _get_affected_origins(dependent: Project, item_ids: Sequence[int], worker_ids: Sequence[int]) -> dict[int, int]:
    """Return, by gold id, the origins that are or duplicate one of `item_ids` or an item that the workers judged."""
    judged_ids = Judgment.objects.filter(worker__in=worker_ids).values("item")
    is_affected = Q(origin__in=item_ids) | Q(origin__source__in=item_ids)
    if worker_ids:
        is_affected |= Q(origin__in=judged_ids) | Q(origin__source__in=judged_ids)
    return dict(dependent.gold.filter(is_affected).values_list("pk", "origin"))


def _preview_source_answers(project: Project, answers: Mapping[int, SourceAnswer]) -> ProjectEffect:
    updates, conflict_count = [], 0
    for batch in iterate_id_batches(sorted(answers)):
        for gold in get_golds(project, batch):
            before, update = get_gold_version(gold), plan_update(project.scheme, gold, answers[gold.pk])
            conflict_count += update.is_conflict
            if update.version.grades_by != before.grades_by:
                updates.append(GoldUpdate(gold, before, update.version))
    return _build_effect(project, updates)._replace(conflict_count=conflict_count)


def _build_effect(project: Project, updates: Sequence[GoldUpdate]) -> ProjectEffect:
    return ProjectEffect(
        project, updates, compute_regrades(project, [(update.gold, update.after) for update in updates])
    )
