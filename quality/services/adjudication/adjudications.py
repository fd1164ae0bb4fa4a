"""Adjudicates an item or requests more judgments of it, and reverts either action."""

import msgspec
from msgspec.structs import replace

from annotation.models import Item, Project, Queue
from annotation.models.projects import MAX_JUDGMENTS
from annotation.services.assignment.item_queue import update_item_queue_state
from annotation.services.assignment.lock import lock_project
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.validation import validate_answer
from quality.models.results import Ruling, WithdrawnRuling
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.adjudication.alignment import summarize_answer
from quality.services.adjudication.cases import AdjudicationCase, get_adjudication_case
from quality.services.adjudication.gold_corrections import apply_adjudication_to_gold, revert_adjudication_on_gold
from quality.services.recomputation import get_result_fields


def adjudicate_item(
    project: Project, item_id: int, data: object, actor: User | None, *, replaces: str | None = None
) -> Answer:
    """Store the unvalidated answer `data` as the item's adjudication, and return the validated answer.

    `replaces` is the version token that the lead saw, so that another lead's adjudication is never silently
    overwritten. If the item is gold or duplicates gold that does not accept the answer, the gold is corrected and its
    workers are regraded.
    """
    with lock_project(project.pk):
        project.refresh_from_db()
        case = get_adjudication_case(project, project.items.get(pk=item_id))
        if replaces not in (None, case.stamp):
            raise UserError("This item's ruling has changed since you opened it. Reload to see it.")
        answer = validate_adjudication(case, data)
        fields = {"project": project, "answer": msgspec.to_builtins(answer), "author": actor, "is_imported": False}
        Ruling.objects.update_or_create(fields, item_id=item_id)
        schedule_item_recomputation(project.pk, [item_id])
        details = {"answer": summarize_answer(project, answer)}
        if case.ruling:
            details["was"] = summarize_answer(project, decode_answer(case.ruling.answer))
        audit.record_event(actor, "item.adjudicated", project.pk, item=item_id, **details)
        apply_adjudication_to_gold(project, case, answer, actor)
        _update_queue_state(project, item_id)
    return answer


def validate_adjudication(case: AdjudicationCase, data: object) -> Answer:
    return validate_answer(_remove_defaults(case.scheme), data, case.item.text)


def withdraw_adjudication(project: Project, item_id: int, actor: User | None) -> None:
    """Delete the item's adjudication, so that its judgments decide it again. Gold that it corrected is restored."""
    with lock_project(project.pk):
        if adjudication := project.rulings.filter(pk=item_id).first():
            project.rulings.filter(pk=item_id).delete()
            WithdrawnRuling.objects.get_or_create(item_id=item_id, project=project)
            schedule_item_recomputation(project.pk, [item_id])
            old_answer = summarize_answer(project, decode_answer(adjudication.answer))
            audit.record_event(actor, "ruling.withdrawn", project.pk, item=item_id, was=old_answer)
            revert_adjudication_on_gold(project, adjudication, actor)
            _update_queue_state(project, item_id)


def _update_queue_state(project: Project, item_id: int) -> None:
    """Make the item leave or rejoin the queue at once. Its pending recomputation stores the rest of its result."""
    [item_outcome] = OutcomeCalculator(project).compute_outcomes([item_id])
    state, label, decision_method, *_ = get_result_fields(item_outcome)
    project.results.filter(pk=item_id).update(state=state, label=label, how=decision_method)


def request_more_judgments(project: Project, item_id: int, count: int, actor: User | None) -> None:
    """Request `count` more judgments, from workers who have not judged the item."""
    with lock_project(project.pk) as queue:
        item = project.items.get(pk=item_id)
        if item.status == Item.Status.ASIDE:
            raise UserError("This item is gold or carries another's label, so workers are not asked about it.")
        if item.target + count > MAX_JUDGMENTS:
            raise UserError(f"An item can have {MAX_JUDGMENTS} judgments at most.")
        _set_judgment_target(queue, item, item.target + count, actor)


def cancel_requested_judgments(project: Project, item_id: int, count: int, actor: User | None) -> None:
    """Cancel `count` requested judgments. Raises `UserError` if they have already been leased."""
    with lock_project(project.pk) as queue:
        item = project.items.get(pk=item_id)
        if item.open_slots < count or item.target <= count:
            raise UserError("No such judgment is still on order: a worker may have been handed it already.")
        _set_judgment_target(queue, item, item.target - count, actor)


def _set_judgment_target(queue: Queue, item: Item, target: int, actor: User | None) -> None:
    Item.objects.filter(pk=item.pk).update(target=target)
    update_item_queue_state(queue, [item.pk])
    schedule_item_recomputation(item.project_id, [item.pk])
    audit.record_event(actor, "item.retargeted", item.project_id, item=item.pk, judgments=[item.target, target])


def _remove_defaults(scheme: Scheme) -> Scheme:
    """Return `scheme` without attribute defaults, which would silently resolve a tie that the lead left open."""
    layers = tuple(
        replace(layer, attributes=tuple(replace(attribute, default=None) for attribute in layer.attributes))
        for layer in scheme.layers
    )
    return replace(scheme, layers=layers)
