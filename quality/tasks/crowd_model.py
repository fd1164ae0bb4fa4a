from annotation.services.concurrent_deletion import skip_if_deleted
from crowdgold_core.jobs.registry import register_periodic_task
from quality.services.crowd_model import get_fitted_projects, is_refit_due, queue_stale_result_batch, refit_crowd_model


@register_periodic_task(interval_seconds=2, is_slow=True, has_pending_work=lambda: get_fitted_projects().exists())
def refit_crowd_models() -> bool:
    for project in get_fitted_projects():
        with skip_if_deleted(project.pk):
            if is_refit_due(project):
                refit_crowd_model(project)
    return False


@register_periodic_task(interval_seconds=0.5)
def queue_stale_results() -> bool:
    has_more = False
    for project in get_fitted_projects():
        with skip_if_deleted(project.pk):
            has_more |= queue_stale_result_batch(project)
    return has_more
