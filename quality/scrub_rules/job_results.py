"""Withdraws the job files that can name an erased worker. A periodic task deletes them."""

import json
from collections.abc import Iterator
from typing import Any

from annotation.services.anonymization.stores import RowStore, StoredRow, set_columns
from annotation.services.anonymization.subject import ErasureSubject, parse_timestamp

# Releases and these export formats name no worker, unless an answer or a gold reason does.
ANONYMOUS_FORMATS = {"sbhm", "cbhm", "csv", "xlsx", "jsonl", "parquet", "undecided"}
ERASED_PATH_KEY = "erased_path"  # of a job's result, relative to settings.FILES
FILE_ERASED_MESSAGE = "Its file named a worker who has since been erased, so it was deleted. Make a new one."
TEXT_RESULT_KEYS = ("message", "warnings")


def scrub_rows(subject: ErasureSubject) -> None:
    for job in get_earlier_jobs(subject):
        arguments, result = json.loads(job["arguments"]), json.loads(job["result"])
        new_result = result | {
            key: subject.redactor.redact_value(result[key]) for key in TEXT_RESULT_KEYS if key in result
        }
        if "file" in result and (subject.has_redacted_content or has_worker_names(job["name"], arguments)):
            new_result = {ERASED_PATH_KEY: result["file"], "message": FILE_ERASED_MESSAGE}
        elif _is_failed_import_of_worker(subject, job):
            new_result = {ERASED_PATH_KEY: f"incoming/{arguments['token']}"}
        if new_result != result:
            set_columns(subject.store, "jobs_job", job, {"result": json.dumps(new_result)})
        subject.redact_rows("jobs_job", [job], text_columns=["title", "error"])


def get_earlier_jobs(subject: ErasureSubject) -> Iterator[StoredRow]:
    """Yield the jobs of the worker's project that started before the erasure."""
    project_id = subject.worker["project_id"]
    # A release of several projects, and an import, belong to no one project.
    for job in [*subject.get_project_rows("jobs_job"), *subject.store.get_rows("jobs_job", "project_id", None)]:
        if not job["started"] or parse_timestamp(job["started"]) > subject.erased_at:
            continue
        if job["project_id"] or project_id in _get_project_ids(subject.store, job):
            yield job


def _get_project_ids(store: RowStore, job: StoredRow) -> list[Any]:
    arguments = json.loads(job["arguments"])
    if job["name"] == "quality.release":
        return [arguments["main"], *arguments["others"]]
    if job["name"] == "quality.import_annotations":
        project_ids = [project["id"] for project in store.get_rows("annotation_project", "name", arguments["name"])]
        return [json.loads(job["result"]).get("project"), *project_ids]
    return []


def has_worker_names(job_name: str, arguments: dict[str, Any]) -> bool:
    """Return whether the file of such a job lists workers by name."""
    return job_name == "quality.export" and arguments.get("name") not in ANONYMOUS_FORMATS


def _is_failed_import_of_worker(subject: ErasureSubject, job: StoredRow) -> bool:
    """A failed import keeps its upload for a retry. An imported worker has done no HIT."""
    is_failed_import = job["name"] == "quality.import_annotations" and job["state"] == "failed"
    return is_failed_import and not subject.worker["hits"] and bool(subject.worker["judgment_count"])


def get_erased_paths(store: RowStore) -> set[str]:
    jobs = [*store.get_rows("jobs_job", "state", "done"), *store.get_rows("jobs_job", "state", "failed")]
    return {json.loads(job["result"]).get(ERASED_PATH_KEY) for job in jobs} - {None}
