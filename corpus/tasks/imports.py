from dataclasses import asdict
from typing import Any

from django.urls import reverse

from corpus.models import Corpus, Upload
from corpus.services import staged_uploads
from corpus.services.corpora import validate_corpus_name, validate_language_tag
from corpus.services.imports import import_files
from corpus.services.text_files import CorpusImportOptions
from corpus.services.uploads import check_import_target, get_import_report
from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job


def enqueue_corpus_import(
    name: str, staged_upload: staged_uploads.StagedUpload, options: CorpusImportOptions, user: User
) -> Job:
    name = validate_corpus_name(name)
    validate_language_tag(options.language or "en")
    if existing := Corpus.objects.filter(name=name).first():
        check_import_target(existing, options.language, user)
    return enqueue_job(
        run_corpus_import,
        title=f"Import into {name}",
        user=user,
        name=name,
        token=staged_upload.token,
        **asdict(options),
    )


@register_job("corpus.import")
def run_corpus_import(job: Job, name: str, token: str, **options: Any) -> dict[str, Any]:
    # The token is the upload's key, so neither a second run nor a second click imports the files again.
    upload = Upload.objects.filter(key=token, complete=True).first()
    if upload is None:
        staged_upload = staged_uploads.load_staged_upload(token, job.user_id)
        upload = import_files(
            name,
            staged_upload.files,
            CorpusImportOptions(**options),
            clauses=staged_upload.clauses,
            actor=job.user,
            progress=job.report_progress,
            key=token,
        )
    staged_uploads.delete_staged_upload(token)
    report = get_import_report(upload)
    return {
        "url": reverse("corpus", args=[upload.corpus_id]),
        "corpus": upload.corpus_id,
        "summary": f"Imported {report.summary}.",
        "notes": report.warnings,  # for the API: in a browser, the corpus's page shows them
    }
