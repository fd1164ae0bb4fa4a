"""Lets the apps above `annotation` take part in a worker's erasure, without importing them by name."""

from django.conf import settings

from annotation.models import Worker
from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.discovery import import_submodules


def prepare_linked_erasure(worker: Worker, actor: User | None) -> list[Worker]:
    """Return `worker` and the workers that must be erased with it, in order of project id.

    Calls `prepare_worker_erasure(worker, actor)` of each module in an app's `erasure` package. Call it inside the
    transaction that erases the returned workers, before any project is locked.
    """
    workers = {worker.pk: worker}
    for module in import_submodules(settings.OWN_APPS, "erasure"):
        for linked_worker in module.prepare_worker_erasure(worker, actor):
            workers.setdefault(linked_worker.pk, linked_worker)
    return sorted(workers.values(), key=lambda linked_worker: linked_worker.project_id)
