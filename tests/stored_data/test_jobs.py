"""Tests that waiting and failed job rows stored by 0.1.1, with their names and keyword arguments, still run."""

import httpx
import pytest

from tests.helpers.environment import wait_until
from tests.stored_data.samples import SAMPLE_DIRECTORY, read_backup_tables, read_sample_json

JOBS_BACKUP = SAMPLE_DIRECTORY / "jobs-backup.zip"


@pytest.mark.sqlite
def test_waiting_and_failed_jobs_of_every_name_finish(new_installation, start_server):
    stored_jobs = [row for row in read_backup_tables(JOBS_BACKUP)["jobs_job"] if row["state"] != "done"]
    assert len({row["name"] for row in stored_jobs}) == 15
    assert {row["state"] for row in stored_jobs} == {"waiting", "failed"}
    installation = new_installation()
    installation("restore", JOBS_BACKUP)
    server = start_server(installation)
    headers = {"Authorization": f"Bearer {read_sample_json('jobs-credentials.json')['api_token']}"}

    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as client:

        def get_finished_job(job_id):
            job = client.get(f"/api/jobs/{job_id}/").json()
            return job if job["state"] in ("done", "failed") else None

        for row in stored_jobs:
            if row["state"] == "failed":
                assert client.post(f"/api/jobs/{row['id']}/retry/").status_code == 202
        for row in stored_jobs:
            job = wait_until(lambda job_id=row["id"]: get_finished_job(job_id), row["name"], timeout_seconds=300)
            assert (row["name"], job["state"], job["error"]) == (row["name"], "done", "")
