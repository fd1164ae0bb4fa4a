"""The project lead's client, which sets up the study and keeps an export and an import in flight."""

import csv
import io
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from tests.faults.retrying_client import RetryingClient
from tests.faults.workers import MAX_HITS_PER_WORKER, PAY, build_item_text
from tests.helpers.environment import PASSWORD

GOLD_COUNT = 2 * MAX_HITS_PER_WORKER


def format_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


class BackgroundJobs(NamedTuple):
    export: dict
    upload: dict
    owed: set  # the answers that the export must contain


class FaultRunLead:
    def __init__(self, deployment, item_count):
        self.stage, self.visitor = deployment, RetryingClient(deployment.url)
        self.imported, self.paid = 0, Counter()
        setup_link = deployment.processes["serve"].link
        self.visitor.get(setup_link)
        self.visitor.post(setup_link, data={"username": "lead", "password1": PASSWORD, "password2": PASSWORD})
        texts, gold = deployment.folder / "texts.csv", deployment.folder / "gold.csv"
        texts.write_text(format_csv(["id", "text"], ((n, build_item_text(n)) for n in range(GOLD_COUNT + item_count))))
        gold.write_text(
            format_csv(
                ["text", "label"], ((build_item_text(n), build_item_text(n).split()[-1]) for n in range(GOLD_COUNT))
            )
        )
        deployment.cli("import", "texts", texts)
        deployment.cli("project", "create", "study", "--corpus", "texts", "--pay", PAY, "--lease-minutes", 1)
        deployment.cli("gold", "add", "study", gold)
        [(self.project_id,)] = deployment.query_rows("SELECT id FROM annotation_project")
        self.api = f"/api/projects/{self.project_id}"
        self.link = self.visitor.post(f"{self.api}/entrances/", json={"kind": "public"}).json()["link"]
        self.corpus_id = self.visitor.post("/api/corpora/", json={"name": "uploads"}).json()["id"]

    def start_background_jobs(self, record, row_count):
        required_answers = get_acknowledged_answers(record)
        export = self.visitor.post(f"{self.api}/exports/", json={"format": "judgments"}).json()
        numbers = range(self.imported, self.imported + row_count)
        files = {"files": ("more.csv", format_csv(["id", "text"], ((n, f"upload {n}") for n in numbers)).encode())}
        upload = self.visitor.post(f"/api/corpora/{self.corpus_id}/imports/", files=files).json()
        self.imported += row_count
        return BackgroundJobs(export, upload, required_answers)

    def fetch_job(self, job):
        job = self.visitor.get(job["url"]).json()
        assert job["state"] != "failed", f"{job['title']}: {job['error']}"
        return job

    def is_done(self, job):
        return self.fetch_job(job)["state"] == "done"

    def consume_export(self, job):
        """Return the answers that `job` exported and delete its file, because a hundred exports would fill the
        tmpfs.
        """
        job = self.fetch_job(job)
        rows = csv.DictReader(io.StringIO(self.visitor.get(job["file"]).text.lstrip("\ufeff")))
        (self.stage.cli.home / "files" / job["result"]["file"]).unlink()
        return [(row["worker"], build_item_text(int(row["item"])), row["label"]) for row in rows]

    def pay_all_workers(self):
        payout = self.visitor.post(f"{self.api}/payouts/", json={"channel": "other"}).json()
        file = self.visitor.get(f"{self.api}/payouts/{payout['id']}/file/").text.lstrip("\ufeff")
        for row in csv.DictReader(io.StringIO(file)):
            self.paid[row["worker"]] += Decimal(row["amount"])


def get_acknowledged_answers(record):
    return {
        (name, text, label)
        for name, worker_hits in list(record.hits.items())
        for answers in list(worker_hits.values())
        for text, label in answers.items()
    }
