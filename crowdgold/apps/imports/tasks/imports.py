import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse

from corpus.services import staged_uploads
from crowdgold.apps.imports.services.projects import import_annotations, validate_import_target
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.names import sanitize_file_name
from crowdgold_core.formats.scheme_files import read_scheme
from crowdgold_core.formats.uploads import save_temporary_upload
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job
from crowdgold_core.schemes.loading import load_scheme, parse_scheme, serialize_scheme

MAX_STORED_NOTES = 200


def start_annotation_import(
    user: User,
    name: str,
    format: str,
    files: Sequence[UploadedFile],
    scheme: str = "",
    scheme_file: UploadedFile | None = None,
    language: str = "",
    question: str = "",
) -> Job:
    """Stage `files`, and enqueue their import into the project `name`. `scheme` is a preset's name."""
    validate_import_target(name, user, language)
    file_names = [_sanitize_file_name(str(file.name)) for file in files]
    if len({upload_name.casefold() for upload_name in file_names}) < len(file_names):
        raise UserError("Two of the files have the same name. Send their folders as a zip, so that they stay apart.")
    selected_scheme = load_scheme(scheme) if scheme else None
    if scheme_file:
        with save_temporary_upload(scheme_file) as path:
            selected_scheme = read_scheme(path)
    token = staged_uploads.stage_upload(user, files, None).token
    options: dict[str, Any] = {
        "scheme": selected_scheme and serialize_scheme(selected_scheme),
        "language": language,
        "question": question,
    }
    title = f"Import annotations into {name}"
    return enqueue_job(
        run_annotation_import_job, title=title, user=user, name=name, format=format, token=token, **options
    )


@register_job("quality.import_annotations")
def run_annotation_import_job(
    job: Job, name: str, format: str, token: str, scheme: dict[str, Any] | None, language: str, question: str
) -> dict[str, Any]:
    upload = staged_uploads.load_staged_upload(token, job.user_id)
    # The readers depend on file names, which a staged upload keeps only in its manifest.
    with tempfile.TemporaryDirectory() as temporary_directory:
        paths = [Path(temporary_directory, _sanitize_file_name(file.name)) for file in upload.files]
        for file, path in zip(upload.files, paths, strict=True):
            shutil.copyfile(file.path, path)
        result = import_annotations(
            name,
            paths,
            format,
            scheme=parse_scheme(scheme) if scheme else None,
            language=language,
            question=question or None,
            actor=job.user,
            progress=job.report_progress,
        )
    staged_uploads.delete_staged_upload(token)
    omitted_count = len(result.notes) - MAX_STORED_NOTES
    return {
        "url": reverse("project", args=[result.project.pk]),
        "project": result.project.pk,
        "message": str(result),
        "warnings": result.notes[:MAX_STORED_NOTES]
        + [f"There are {omitted_count:,} more such notes."] * (omitted_count > 0),
    }


def _sanitize_file_name(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return f"{sanitize_file_name(stem)}.{sanitize_file_name(suffix)[:20]}" if dot else sanitize_file_name(name)
