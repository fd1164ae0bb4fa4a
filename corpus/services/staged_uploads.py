"""Staged uploads: files that are stored from their upload until their import succeeds."""

import re
import shutil
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from corpus.services.text_files import CorpusImportFile
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job

RETENTION_SECONDS = 7 * 86_400


class StagedUploadManifest(msgspec.Struct):
    user_id: int
    names: list[str]
    clauses_name: str | None


@dataclass(frozen=True)
class StagedUpload:
    token: str
    files: list[CorpusImportFile]
    clauses: CorpusImportFile | None


def _get_staging_directory() -> Path:
    return settings.FILES / "incoming"


def stage_upload(user: User, files: Sequence[UploadedFile], clauses: UploadedFile | None) -> StagedUpload:
    """Store `files` and `clauses` under a new token.

    The user's file names are for display only: on disk they are numbered.
    """
    uploads = {str(index): file for index, file in enumerate(files)} | ({"clauses": clauses} if clauses else {})
    if not uploads:
        raise UserError("Choose a file to upload.")
    if sum(file.size or 0 for file in uploads.values()) > limits.MAX_UPLOAD_BYTES:
        raise UserError(f"One upload may hold {limits.MAX_UPLOAD_BYTES // 2**20} MB. Send the files in several.")
    directory = _get_staging_directory() / uuid.uuid4().hex
    directory.mkdir(parents=True)
    try:
        for stored_name, file in uploads.items():
            with (directory / stored_name).open("wb") as target:
                target.writelines(file.chunks())
        manifest = StagedUploadManifest(user.pk, [str(file.name) for file in files], clauses.name if clauses else None)
        (directory / "manifest.json").write_bytes(msgspec.json.encode(manifest))
    except OSError:
        delete_staged_upload(directory.name)
        raise
    return load_staged_upload(directory.name, user.pk)


def load_staged_upload(token: str, user_id: int | None) -> StagedUpload:
    """Return the staged upload `token`. Raise `UserError` if it is gone or does not belong to `user_id`."""
    directory = _get_staging_directory() / token
    if re.fullmatch("[0-9a-f]{32}", token) and (directory / "manifest.json").is_file():
        manifest = msgspec.json.decode((directory / "manifest.json").read_bytes(), type=StagedUploadManifest)
        if manifest.user_id == user_id:
            files = [CorpusImportFile(directory / str(index), name) for index, name in enumerate(manifest.names)]
            return StagedUpload(
                token,
                files,
                CorpusImportFile(directory / "clauses", manifest.clauses_name) if manifest.clauses_name else None,
            )
    raise UserError("This upload has been imported already, or is more than a week old. Upload the file again.")


def delete_staged_upload(token: str) -> None:
    shutil.rmtree(_get_staging_directory() / token, ignore_errors=True)


def delete_expired_staged_uploads() -> None:
    unfinished_jobs = Job.objects.filter(state__in=[Job.State.WAITING, Job.State.RUNNING])
    for directory in _get_staging_directory().glob("*"):
        is_expired = directory.stat().st_mtime < time.time() - RETENTION_SECONDS
        if is_expired and not unfinished_jobs.filter(arguments__token=directory.name).exists():
            delete_staged_upload(directory.name)
