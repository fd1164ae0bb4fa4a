"""Purges the rows and files of soft-deleted projects, in transactions short enough not to delay workers."""

from django.db.models import Exists, OuterRef, QuerySet

from annotation.models import Hit, Item, Judgment, Project, Recount, Worker
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.services.results import delete_job

# Rows per transaction. Deletes cascade, so the models with the most dependent rows come last.
PURGE_BATCH_SIZES = ((Recount, 900), (Judgment, 900), (Hit, 900), (Item, 450), (Worker, 450))


def get_deleted_projects() -> QuerySet[Project]:
    return Project._base_manager.filter(deleting=True)


def purge_deleted_projects() -> None:
    """Purge every soft-deleted project, dependents before their source. It is safe to repeat or interrupt."""
    has_dependents = Exists(Project._base_manager.filter(source=OuterRef("pk")))
    while project := get_deleted_projects().exclude(has_dependents).first():
        purge_project(project)


def purge_project(project: Project) -> None:
    for job in Job.objects.filter(project_id=project.pk):
        delete_job(job)
    for model, batch_size in PURGE_BATCH_SIZES:
        remaining_ids = model._default_manager.filter(project=project).values_list("pk", flat=True)
        while batch_ids := list(remaining_ids[:batch_size]):
            with write_transaction():
                if model is Item:
                    Item.objects.filter(source__in=batch_ids).update(source=None)
                model._default_manager.filter(pk__in=batch_ids).only("pk").delete()
    with write_transaction():
        project.delete()
