"""Edits, retires or restores a gold item, and reverts such changes."""

import msgspec

from annotation.models import Gold, Project, Queue
from annotation.services.assignment.expiry import release_lease
from annotation.services.assignment.item_queue import update_item_queue_state
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.creation import find_items_by_text, reset_out_of_gold_flags
from annotation.services.gold.duplicates import link_duplicates, release_duplicates
from annotation.services.recomputations import schedule_item_recomputation, schedule_worker_recomputation
from annotation.services.trust_status import compute_screening_finding
from corpus.services.documents import normalize_text
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db import sql
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import format_label
from crowdgold_core.scoring.screening import ScreeningFinding
from crowdgold_core.ui.formatting import format_count
from quality.models import Fit, GoldChange
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.adjudication.alignment import align_adjudications
from quality.services.gold.disputes import resolve_disputes
from quality.services.gold.regrades import (
    Regrade,
    compute_gold_regrades,
    compute_version_token,
    count_consequences,
    describe_regrades,
)
from quality.services.gold.sentence_corrections import adjudicate_sentence, flag_sentence, plan_sentence_correction
from quality.services.gold.sources import get_source_answers
from quality.services.gold.versions import GoldVersion, build_revised_version, decode_gold_version, get_gold_version


class StalePreviewError(UserError):
    """The effects of the change now differ from the preview that the lead saw."""


def change_gold(
    project: Project,
    gold: Gold,
    version: GoldVersion,
    actor: User | None,
    *,
    version_token: str | None = None,
    reply: str = "",
) -> GoldChange:
    """Save `gold` as `version`, regrade its workers, and return the change.

    Trust statuses change at once. The workers' items are recomputed later in small batches, so the lock is held only
    briefly. `version_token` is the preview's. `reply` is sent to the workers whose dispute the change upholds.
    """
    # Found before the lock is taken, since this can read every item.
    duplicate_ids = _find_duplicate_ids(project, gold) if gold.retired and not version.retired else []
    with lock_project(project.pk) as queue:
        project.refresh_from_db()
        gold.refresh_from_db()
        before, regraded = get_gold_version(gold), compute_gold_regrades(project, gold, version)
        if version_token not in (None, compute_version_token(gold, regraded)):
            raise StalePreviewError("Work has gone on since the preview, and the change would now do something else.")
        if version == before and not regraded:
            raise UserError("This is the gold as it stands, so there is nothing to change.")
        gold.retired_by_origin &= (version.right, version.retired) == (before.right, before.retired)
        gold.frozen_until, gold.pending = 0, ""
        change = store_gold_change(project, queue, gold, version, regraded, actor=actor, reply=reply)
        link_duplicates(project, queue, duplicate_ids)
        align_adjudications(project, actor, [gold.pk])
        if version.right != before.right:
            correct_sentence(project, gold, actor)
        return change


def correct_sentence(project: Project, gold: Gold, actor: User | None) -> bool:
    """Make the label of a clause gold's sentence agree with the gold, and return whether it had to change.

    Needs the lock of `project`, and takes that of its sentence project second.
    """
    if gold.retired or not (project.source_id and gold.item.source_id):
        return False
    with lock_project(project.source_id):
        correction = plan_sentence_correction(project, gold.item, gold.right)
        if correction is None:
            return False
        if not correction.is_allowed(actor):
            flag_sentence(correction, project, actor)
        elif correction.gold:
            change_gold(correction.project, correction.gold, correction.gold_version, actor)
            confirm_gold(
                correction.project, correction.gold, actor
            )  # or its earlier votes would send it to adjudication
        else:
            adjudicate_sentence(correction, actor)
        # Stored now, since until then the gold would count as a lead's edit against its source.
        if source := get_source_answers(project, [gold]).get(gold.pk):
            gold.origin_answers = msgspec.to_builtins(source.right)
            gold.save(update_fields=["origin_answers"])
        if correction.is_allowed(actor):
            confirm_contradicted_gold(project, gold)
    return True


def confirm_contradicted_gold(project: Project, gold: Gold) -> None:
    """Vouch for `gold` if its judgments so far contradict it. Needs the project's lock.

    For a clause gold whose sentence a lead has just decided, which needs no second adjudication.
    """
    if OutcomeCalculator(project).compute_outcomes([gold.pk])[0].outcome.needs_adjudication:
        gold.vouched = True
        gold.save(update_fields=["vouched"])


def _find_duplicate_ids(project: Project, gold: Gold) -> list[int]:
    text = normalize_text(gold.item.judged_text)
    return list(find_items_by_text(project, {text})[text])


def store_gold_change(
    project: Project,
    queue: Queue,
    gold: Gold,
    version: GoldVersion,
    regraded: list[Regrade],
    *,
    actor: User | None = None,
    reply: str = "",
    cause: str = "",
) -> GoldChange:
    """Save `gold` as `version` with the credits in `regraded`, and record the change. Needs the project's lock."""
    before = get_gold_version(gold)
    gold.answers, gold.reason, gold.retired = msgspec.to_builtins(version.right), version.reason, version.retired
    gold.vouched &= version.right == before.right
    gold.save()
    store_regrades(queue, gold, regraded, reply)
    update_item_queue_state(queue, [gold.pk])
    schedule_item_recomputation(project.pk, [gold.pk])
    if before.retired and not version.retired:
        reset_out_of_gold_flags(project)
    if version.retired:
        release_duplicates(queue, gold)
    summaries = {"was": summarize_version(project, before), "now": summarize_version(project, version)}
    effects = {name.replace(" ", "_"): count for name, count in count_consequences(regraded).items() if count}
    audit.record_event(actor, "gold.changed", project.pk, item=gold.pk, **summaries, **effects)
    versions = {"before": msgspec.to_builtins(before), "after": msgspec.to_builtins(version)}
    return GoldChange.objects.create(
        project=project, gold=gold, effect=describe_regrades(regraded), cause=cause, author=actor, **versions
    )


def store_regrades(queue: Queue, gold: Gold, regraded: list[Regrade], reply: str = "") -> None:
    """Save the credits and trust statuses in `regraded`, and resolve the disputes of `gold`.

    Needs the project's lock.
    """
    sql.execute_many(
        "UPDATE annotation_judgment SET credit = %s WHERE id = %s",
        [(regrade.credit, regrade.judgment_id) for regrade in regraded],
    )
    workers = [regrade.after for regrade in regraded]
    sql.execute_many(
        "UPDATE annotation_worker SET gold_seen = %s, gold_credit = %s, tainted = %s, state = %s WHERE id = %s",
        [(worker.gold_seen, worker.gold_credit, worker.tainted, worker.state, worker.pk) for worker in workers],
    )
    project = Project.objects.get(pk=queue.project_id)
    sql.execute_many(
        "UPDATE annotation_worker SET needs_follow_up = %s WHERE id = %s",
        [(compute_screening_finding(project, worker) != ScreeningFinding.CLEAR, worker.pk) for worker in workers],
    )
    sql.execute_many(
        "UPDATE annotation_worker SET idle_reason = '' WHERE id = %s",
        [(regrade.after.pk,) for regrade in regraded if "let back in" in regrade.consequences],
    )
    for regrade in regraded:
        if "stopped" in regrade.consequences:
            release_lease(queue, regrade.after.pk)
    schedule_worker_recomputation(
        queue.project_id, [regrade.after.pk for regrade in regraded if regrade.before.tainted != regrade.after.tainted]
    )
    # Force a refit: changes are detected by total credit, and gains and losses may cancel out.
    Fit.objects.filter(project=queue.project_id).update(judgments=0)
    resolve_disputes(gold, reply)


def summarize_version(project: Project, version: GoldVersion) -> str:
    answers = " or ".join(
        format_label(project.scheme, answer) or format_count(len(answer), "mark") for answer in version.right
    )
    return "retired" if version.retired else answers


def get_undo_version(change: GoldChange) -> GoldVersion:
    """Return the version that reverts `change`. It is previewed and applied like any other version."""
    # The reason of derived gold follows its origin's vote count without a change of its own.
    is_latest = not change.gold.changes.filter(pk__gt=change.pk).exists()
    if not is_latest and get_gold_version(change.gold) != decode_gold_version(change.after):
        raise UserError("This gold has changed again since. Undo the later change first, or edit the gold.")
    before = decode_gold_version(change.before)
    # Checked again, since a label that nothing used any more may have been removed meanwhile.
    return build_revised_version(change.gold, msgspec.to_builtins(before.right), before.reason, before.retired)


def confirm_gold(project: Project, gold: Gold, actor: User | None) -> None:
    """Confirm a suspect `gold`, which is then not flagged again until its answers change."""
    with lock_project(project.pk):
        project.gold.filter(pk=gold.pk).update(vouched=True)
        schedule_item_recomputation(project.pk, [gold.pk])
        audit.record_event(actor, "gold.vouched", project.pk, item=gold.pk)
