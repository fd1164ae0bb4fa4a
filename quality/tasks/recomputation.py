from annotation.models import Recount
from annotation.services.concurrent_deletion import skip_if_deleted
from crowdgold_core.jobs.registry import register_backlog_counter, register_periodic_task
from quality.services.recomputation import get_pending_project_ids, recompute_batch


@register_periodic_task(interval_seconds=0.25)
def process_recomputation_batches() -> bool:
    has_more = False
    for project_id in get_pending_project_ids():
        with skip_if_deleted(project_id):
            has_more |= recompute_batch(project_id)
    return has_more


@register_backlog_counter("items and workers to recount")
def count_pending_recomputations() -> int:
    return Recount.objects.count()
