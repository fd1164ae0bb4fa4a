from functools import partial

from crowdgold_core.jobs.registry import register_periodic_task
from crowdgold_core.jobs.services.execution import log_and_suppress_errors
from quality.metrics.cache import get_due_project_ids, refresh_metrics


@register_periodic_task(interval_seconds=1, is_slow=True, has_pending_work=partial(get_due_project_ids, large=False))
def refresh_small_project_metrics() -> bool:
    return _refresh_due_metrics(large=False)


@register_periodic_task(interval_seconds=3, is_slow=True, has_pending_work=partial(get_due_project_ids, large=True))
def refresh_large_project_metrics() -> bool:
    return _refresh_due_metrics(large=True)


def _refresh_due_metrics(*, large: bool) -> bool:
    for project_id in get_due_project_ids(large=large):
        with log_and_suppress_errors(f"Counting the figures of project {project_id}"):
            refresh_metrics(project_id)
    return False
