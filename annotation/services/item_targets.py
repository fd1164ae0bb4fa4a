"""Sets each item's initial judgment target, and selects the audit sample."""

from django.db.models import Exists, F, OuterRef, QuerySet

from annotation.models import Item, Judgment, Project, Queue
from annotation.services.assignment.item_queue import update_item_queue_state
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.scoring.policies.adaptive import AUDIT_JUDGMENTS

# An unopened item's queue position is random, so its last two digits select the audit sample before anyone sees the
# item.
AUDIT_MODULUS = 100
ITEMS_PER_LOCK = 240  # with the continuation row, these fit one batch of recomputations


def is_in_audit_sample(project: Project, queue_position: int) -> bool:
    return -queue_position % AUDIT_MODULUS < project.audit_percent


def get_initial_target(project: Project, *, audit: bool) -> int:
    if project.adaptive is None:
        return project.judgments
    return AUDIT_JUDGMENTS if audit else 1


def apply_settings_to_items(project: Project, queue: Queue, old_judgments: int | None, after_item_id: int = 0) -> None:
    """Apply changed settings to one batch of items after `after_item_id`, and schedule the rest.

    Requires the project's lock.

    If `old_judgments` is None, the targets are unchanged and only the labels are recomputed.
    """
    item_ids = list(
        project.items.filter(pk__gt=after_item_id).order_by("pk").values_list("pk", flat=True)[: ITEMS_PER_LOCK + 1]
    )
    batch, urgent = Item.objects.filter(pk__in=item_ids[:ITEMS_PER_LOCK]), bool(project.adaptive)
    if old_judgments is None:
        changed_ids = list(
            batch.filter(Exists(Judgment.objects.filter(item=OuterRef("pk")))).values_list("pk", flat=True)
        )
    else:
        _update_targets(project, batch, old_judgments)
        changed_ids = list(batch.exclude(ticket__lt=0).values_list("pk", flat=True))
        update_item_queue_state(queue, changed_ids)
    schedule_item_recomputation(project.pk, changed_ids, urgent=urgent)
    if len(item_ids) > ITEMS_PER_LOCK:
        may_reopen = urgent or old_judgments is not None
        project.recounts.create(after=item_ids[ITEMS_PER_LOCK - 1], old_judgments=old_judgments, urgent=may_reopen)


def _update_targets(project: Project, items: QuerySet[Item], old_judgments: int) -> None:
    """Update the targets of `items`.

    A target that a lead or the policy has raised is kept, unless the new one is higher.
    """
    unopened_items = items.filter(ticket__lt=0)
    opened_items = items.filter(document__isnull=False, target__lte=max(old_judgments, project.judgments))
    opened_items = opened_items.exclude(ticket__lt=0)
    unopened_items.update(audit=False)
    unopened_items.alias(digits=(0 - F("ticket")) % AUDIT_MODULUS).filter(digits__lt=project.audit_percent).update(
        audit=True
    )
    for audit in (False, True):
        target = get_initial_target(project, audit=audit)
        unopened_items.filter(audit=audit).update(target=target, open_slots=target)
    if project.adaptive:
        opened_items.filter(audit=True).update(target=AUDIT_JUDGMENTS)
    else:
        opened_items.update(target=project.judgments)
