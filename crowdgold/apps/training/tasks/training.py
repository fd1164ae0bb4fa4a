from collections.abc import Callable
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse

from annotation.models import Project
from classifier.dataset import Dataset
from classifier.dataset_reader import read_dataset
from classifier.text.encoders import NO_ENCODERS
from corpus.services import staged_uploads
from crowdgold.apps.training.models import TrainedModel, get_models_directory
from crowdgold.apps.training.selectors.datasets import (
    get_partner_projects,
    get_untrainable_reason,
    load_project_dataset,
)
from crowdgold.apps.training.services.model_store import delete_orphaned_model_files, save_model
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job, register_periodic_task
from crowdgold_core.jobs.services.queue import enqueue_job

PROJECT_TRAINING_JOB_NAME = "classifier.train_on_project"
FILE_TRAINING_JOB_NAME = "classifier.train_on_files"


def enqueue_project_training(
    project: Project, user: User, partner: int | None = None, name: str = "", quick: bool = False
) -> Job:
    """Enqueue training on `project`. `partner` is the id of the other level's project; `quick` omits the encoders."""
    if reason := get_untrainable_reason(project):
        raise UserError(reason)
    if partner is not None and not get_partner_projects(project, user).filter(pk=partner).exists():
        raise UserError("The second project must judge the other level of the same corpus, with the same labels.")
    name = name or project.name
    options: dict[str, Any] = {"name": name, "quick": quick, "partner": partner}
    return enqueue_job(train_on_project, title=f"Train {name}", user=user, project_id=project.pk, **options)


def enqueue_file_training(
    user: User,
    sentences: UploadedFile,
    clauses: UploadedFile | None = None,
    language: str = "",
    name: str = "",
    quick: bool = False,
) -> Job:
    token = staged_uploads.stage_upload(user, [sentences], clauses).token
    name = name or str(sentences.name)[: limits.MAX_NAME_LENGTH]
    return enqueue_job(
        train_on_files, title=f"Train {name}", user=user, token=token, language=language, name=name, quick=quick
    )


@register_job(PROJECT_TRAINING_JOB_NAME)
def train_on_project(job: Job, name: str, quick: bool, partner: int | None) -> dict[str, Any]:
    project_ids = {pk for pk in (job.project_id, partner) if pk}
    projects = list(Project.objects.filter(pk__in=project_ids).select_related("corpus"))
    if len(projects) < len(project_ids):
        raise UserError("The project was deleted before training began.")
    return _train_and_save(job, name, quick, lambda: load_project_dataset(projects, job.report_progress))


@register_job(FILE_TRAINING_JOB_NAME)
def train_on_files(job: Job, token: str, language: str, name: str, quick: bool) -> dict[str, Any]:
    def load_dataset() -> Dataset:
        upload = staged_uploads.load_staged_upload(token, job.user_id)
        sentence_file, clause_file = upload.files[0], upload.clauses
        names = (sentence_file.name, clause_file.name if clause_file else "")
        return read_dataset(
            sentence_file.path, clause_file.path if clause_file else None, language=language, names=names
        )

    result = _train_and_save(job, name, quick, load_dataset)
    staged_uploads.delete_staged_upload(token)
    return result


def _train_and_save(job: Job, name: str, quick: bool, load_dataset: Callable[[], Dataset]) -> dict[str, Any]:
    from classifier.model_file import write_model
    from classifier.training import train_model

    model = TrainedModel.objects.filter(job_id=job.pk).first()
    if model is None:
        training_result = train_model(
            load_dataset(), encoders=NO_ENCODERS if quick else "", progress=job.report_progress
        )
        if job.project_id and not Project.objects.filter(pk=job.project_id).exists():
            raise UserError("The project was deleted during training.")
        model = TrainedModel(name=name, owner=job.user, project_id=job.project_id, job_id=job.pk)
        get_models_directory().mkdir(exist_ok=True)
        write_model(training_result.model, model.path)
        save_model(model, training_result.model.card, training_result.doubts)
    return {"url": reverse("model", args=[model.pk]), "model": model.pk}


@register_periodic_task(interval_seconds=3_600)
def clean_up_model_files() -> bool:
    delete_orphaned_model_files()
    return False
