"""Tests upgrading the join links, workers and payouts that 0.1.1 stored."""

from decimal import Decimal

import httpx

from tests.stored_data.samples import STUDY_BACKUP, install_study_database, read_backup_tables, read_sample_json

OLD_TABLES = read_backup_tables(STUDY_BACKUP)


def test_upgrade_reports_overrun_once_and_allows_replacing_old_payout(new_installation, start_server):
    study = new_installation()
    install_study_database(study)
    first_check, second_check = study("check"), study("check")
    # The participant has timed out, so their HITs are a bonus of 1.00, with a fee of 42.8% and 20% VAT on that fee.
    assert "overrun: an earlier version spent or reserved 1.51 USD" in first_check.stderr
    assert "budget" not in second_check.stdout + second_check.stderr

    [project_id] = [row["id"] for row in OLD_TABLES["annotation_project"] if row["name"] == "prolific"]
    old_workers = {row["name"]: row for row in OLD_TABLES["annotation_worker"] if row["project_id"] == project_id}
    old_amounts = {row["worker_id"]: Decimal(row["amount"]) / 10**6 for row in OLD_TABLES["annotation_payment"]}
    old_lines = [
        f"{name},{old_amounts[worker['id']]:.2f}"
        for name, worker in old_workers.items()
        if worker["platform_id"] and worker["id"] in old_amounts
    ]
    headers = {"Authorization": f"Bearer {read_sample_json('study-credentials.json')['api_token']}"}
    base_url = f"{start_server(study).url}/api/projects/{project_id}/"
    with httpx.Client(base_url=base_url, headers=headers, trust_env=False, timeout=60) as api:
        submissions = {row["worker"]: row for row in api.get("submissions/").json()["results"]}
        for worker in old_workers.values():
            submission = submissions[worker["id"]]
            assert (submission["hit_count"], Decimal(submission["earned"]) * 10**6) == (
                worker["hits"],
                worker["earned"],
            )
            assert not worker["exit"] or submission["status"] == worker["exit"]
        [old_payout] = api.get("payouts/").json()["results"]
        assert api.get(f"payouts/{old_payout['id']}/file/").text.splitlines() == old_lines

        assert api.post(f"payouts/{old_payout['id']}/void/").json()["status"] == "voided"
        files = {}
        for channel in ("prolific", "other"):
            payout = api.post("payouts/", json={"channel": channel}).json()
            files[channel] = api.get(f"payouts/{payout['id']}/file/").text
        assert [line.partition(",")[0] for line in files["prolific"].splitlines()] == ["c" * 24, "d" * 24, "f" * 24]
        assert "\ntest," in files["other"]
        assert Decimal(api.get("ledger/").json()["totals"]["owed"]) == 0
    study("check")
