"""Soft-deletes a project with all its work. The corpus is kept."""

import uuid
from typing import Any

from django.db.models import SET_NULL, Sum
from django.db.models.deletion import get_candidate_relations_to_delete

from annotation.models import Item, Project, Queue, Worker
from annotation.services.anonymization.scheduling import restart_erasures
from annotation.services.assignment.lock import lock_project
from annotation.services.pay.charges import SubmissionStatus
from annotation.services.pay.ledger import compute_totals, round_down_to_cents
from annotation.services.pay.reservations import release_overdue_reservations
from crowdgold_core.accounts.models import Erasure, User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job
from crowdgold_core.ui.formatting import format_count, money


def count_project_contents(project: Project) -> dict[str, int]:
    """Count the rows that deleting `project` would remove, for the confirmation page."""
    totals = project.workers.aggregate(hits=Sum("hits", default=0), judgments=Sum("judgment_count", default=0))
    return {
        "items": Queue.objects.get(project=project).items,
        "gold answers": project.gold.count(),
        "workers": project.workers.count(),
        "paid HITs": totals["hits"],
        "judgments": totals["judgments"],
    }


def describe_unpaid_work(project: Project) -> str:
    """Return a warning about the pay that deleting `project` would leave with no record; empty if there is none."""
    release_overdue_reservations(project.pk)
    totals, descriptions = compute_totals(project), []
    if round_down_to_cents(totals.owed):
        descriptions.append(f"{money(totals.owed, project.currency)} that is owed and in no payment file")
    if totals.unconfirmed:
        descriptions.append(f"{money(totals.unconfirmed, project.currency)} in files that are not confirmed as paid")
    if active_count := project.submissions.filter(status=SubmissionStatus.ACTIVE, hit_count__gt=0).count():
        descriptions.append(f"{format_count(active_count, 'submission')} with HITs and no code yet")
    if not descriptions:
        return ""
    return f"{project.name} has {'; '.join(descriptions)}. Deleting it removes the record of whom to pay."


def get_deletion_block_reason(project: Project) -> str:
    """Return why `project` cannot be deleted, with the remedy; empty if it can."""
    if dependent := project.dependents.first():
        return f"The project {dependent.name!r} takes labels from this one. Delete it first."
    round_fields = Project.objects.filter(pk=project.pk).values_list("round__pilot", "round__arm", "round__number")
    pilot_id, arm, round_number = round_fields.get()
    if round_number is None:
        return ""
    arm_rounds = Project.objects.filter(round__pilot=pilot_id, round__arm=arm)
    if not arm_rounds.filter(round__number__lt=round_number).exists():
        return (
            "This is a pilot's first round. It holds the sample, and the annotators' links sign in through it. "
            "Delete the whole pilot from its page instead."
        )
    if later_round := arm_rounds.filter(round__number__gt=round_number).order_by("-round__number").first():
        return f"The pilot's round {later_round.name!r} follows from this one. Delete it first."
    return ""


def soft_delete_project(project: Project, actor: User | None) -> None:
    """Hide `project` and free its name immediately. `project_purge` deletes its items and judgments later."""
    with lock_project(project.pk):
        if block_reason := get_deletion_block_reason(project):
            raise UserError(block_reason)
        audit.record_event(actor, "project.deleted", project.pk, name=project.name, **count_project_contents(project))
        Project.objects.filter(pk=project.pk).update(deleting=True, name=uuid.uuid4().hex)
        project.workers.update(user=None, entrance=None)
        Job.objects.filter(project_id=project.pk, state=Job.State.WAITING).delete()
        _delete_small_relations(project)
        # Backups keep an erased worker's id while their payout is pending, and the payouts have just been deleted.
        restart_erasures(Erasure.objects.filter(project_id=project.pk))


def _delete_small_relations(project: Project) -> None:
    """Delete the related rows whose number does not grow with the work.

    Those are links, leads, models, and the queue, which every writer needs.

    Some belong to higher layers, so the relations are found by introspection.
    """
    relations: Any = get_candidate_relations_to_delete(Project._meta)  # type: ignore[arg-type]
    for relation in relations:
        model, field_name = relation.related_model, relation.field.name
        if model is Project or {Item, Worker} & {
            model,
            *(model_field.related_model for model_field in model._meta.fields),
        }:
            continue
        rows = model._base_manager.filter(**{field_name: project})
        if relation.on_delete is SET_NULL:
            rows.update(**{field_name: None})
        else:
            rows.delete()
