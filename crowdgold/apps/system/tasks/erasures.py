from crowdgold.backups.erasures import advance_erasures, get_pending_erasures, has_due_erasures
from crowdgold_core.jobs.registry import register_backlog_counter, register_periodic_task


@register_periodic_task(interval_seconds=5, is_slow=True, has_pending_work=has_due_erasures)
def scrub_erased_workers() -> bool:
    advance_erasures()
    return False


@register_backlog_counter("erased workers to remove from files")
def count_pending_erasures() -> int:
    return get_pending_erasures().count()
