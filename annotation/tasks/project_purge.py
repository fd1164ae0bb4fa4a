from annotation.services.project_purge import get_deleted_projects, purge_deleted_projects
from crowdgold_core.jobs.registry import register_periodic_task


@register_periodic_task(interval_seconds=5, is_slow=True, has_pending_work=lambda: get_deleted_projects().exists())
def purge_projects() -> bool:
    purge_deleted_projects()
    return False
