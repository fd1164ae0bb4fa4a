from annotation.services.pay.reservations import find_projects_with_overdue_reservations, release_overdue_reservations
from crowdgold_core.jobs.registry import register_periodic_task
from crowdgold_core.jobs.services.execution import log_and_suppress_errors


@register_periodic_task(interval_seconds=30)
def release_all_overdue_reservations() -> bool:
    for project_id in find_projects_with_overdue_reservations():
        with log_and_suppress_errors(f"Releasing the overdue reservations of project {project_id}"):
            release_overdue_reservations(project_id)
    return False
