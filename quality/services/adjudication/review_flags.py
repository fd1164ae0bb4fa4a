"""Adds items to the adjudication queue although the workers agreed on them."""

from collections.abc import Iterable

from annotation.models import Project
from annotation.services.assignment.lock import lock_project
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from quality.models import Doubt
from quality.selectors.outcomes import iterate_id_batches


def flag_items(project: Project, item_ids: Iterable[int], reason: str, actor: User | None) -> int:
    """Flag `item_ids` for review with `reason`, and return the number added.

    Adjudicated and flagged items are skipped.
    """
    added_count = 0
    for batch in iterate_id_batches(sorted(set(item_ids))):
        with lock_project(project.pk):
            unflagged_items = project.items.filter(pk__in=batch, ruling__isnull=True, doubt__isnull=True)
            review_flags = [
                Doubt(item_id=item_id, project=project, reason=reason[: limits.MAX_NOTE_LENGTH])
                for item_id in unflagged_items.values_list("pk", flat=True)
            ]
            added_count += len(Doubt.objects.bulk_create(review_flags))
    if added_count:
        audit.record_event(
            actor, "items.doubted", project.pk, count=added_count, reason=reason[: limits.MAX_NAME_LENGTH]
        )
    return added_count


def get_flagged_item_ids(project: Project, item_ids: Iterable[int]) -> set[int]:
    """Return those of `item_ids` that are flagged and not yet adjudicated."""
    unresolved_ids = project.doubts.filter(item__ruling__isnull=True).values_list("pk", flat=True)
    return {item_id for batch in iterate_id_batches(list(item_ids)) for item_id in unresolved_ids.filter(pk__in=batch)}
