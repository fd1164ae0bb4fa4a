"""Tests upgrading and restoring a 0.1.1 study through the real command and server."""

import csv
import json

import httpx
import pytest

from tests.stored_data.samples import (
    STUDY_BACKUP,
    install_study_database,
    read_backup_tables,
    read_sample_json,
    restore_study_backup,
)

CREDENTIALS = read_sample_json("study-credentials.json")
# Recomputed from other rows, or expiring, so an upgrade may replace their rows.
CACHE_TABLES = {"accounts_attempt", "quality_fit", "quality_result", "auth_permission", "django_content_type"}
# A repair may change these columns. It may change no other value.
DERIVED_COLUMNS = {
    "annotation_queue": {"turn", "last_ticket", "items", "finished", "committed"},
    "annotation_item": {"source_id", "target", "status", "open_slots", "ticket"},
    "annotation_gold": {"answers", "reason", "retired", "origin_id", "position"},
    "annotation_project": {"scheme_json", "scheme_version"},
    "annotation_entrance": {"fee_percent"},
    "annotation_hit": {"cost"},
    "annotation_worker": {
        *("entry_cost", "covered_pay", "exit", "left"),
        *("cursor", "gold_cursor", "out_of_gold", "idle_reason"),
    },
}


@pytest.fixture(params=[install_study_database, restore_study_backup], ids=["upgrade", "restore"])
def study(request, new_installation):
    installation = new_installation()
    request.param(installation)
    return installation


def get_primary_key(row):
    return next(iter(row.values()))


def normalize_value(value):
    """Parse `value` if it is JSON text, because SQLite and PostgreSQL differ in whitespace and key order."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        return json.loads(value)
    return value


def find_changed_values(old_tables, new_tables):
    for table in sorted(old_tables.keys() - CACHE_TABLES):
        new_rows = {get_primary_key(row): row for row in new_tables[table]}
        for old_row in old_tables[table]:
            key = get_primary_key(old_row)
            if key not in new_rows:
                yield f"{table} {key} was deleted"
                continue
            for column in old_row.keys() - DERIVED_COLUMNS.get(table, set()):
                if normalize_value(old_row[column]) != normalize_value(new_rows[key][column]):
                    yield f"{table} {key}: {column} was {old_row[column]!r} and is {new_rows[key][column]!r}"


def get_active_gold_labels(tables, project_name):
    [project_id] = [row["id"] for row in tables["annotation_project"] if row["name"] == project_name]
    active_gold = [row for row in tables["annotation_gold"] if row["project_id"] == project_id and not row["retired"]]
    return {answer[0]["attributes"]["label"] for row in active_gold for answer in json.loads(row["answers"])}


def test_upgrade_passes_check_without_deleting_or_regrading(study, tmp_path):
    study("check")
    study("backup", tmp_path / "upgraded.zip")

    old_tables, new_tables = read_backup_tables(STUDY_BACKUP), read_backup_tables(tmp_path / "upgraded.zip")
    assert len(old_tables["annotation_judgment"]) == 652
    assert list(find_changed_values(old_tables, new_tables)) == []
    assert get_active_gold_labels(old_tables, "stale clauses") == {"anger"}
    assert "anger" not in get_active_gold_labels(new_tables, "stale clauses")


def submit_form(client, path, fields=None):
    assert client.get(path).status_code == 200
    return client.post(path, data={"csrfmiddlewaretoken": client.cookies["csrftoken"], **(fields or {})})


def test_upgrade_preserves_sessions_links_tokens_and_open_leases(study, start_server):
    server = start_server(study)
    project_id = CREDENTIALS["team_project_id"]
    work_url = f"/work/{project_id}/"

    def create_client(**options):
        return httpx.Client(base_url=server.url, trust_env=False, timeout=60, **options)

    with create_client(cookies={"sessionid": CREDENTIALS["lead_session"]}) as lead:
        assert lead.get("/api/me/").json()["username"] == "lead"
    with create_client(headers={"Authorization": f"Bearer {CREDENTIALS['api_token']}"}) as api_client:
        assert api_client.get("/api/me/").json()["username"] == "lead"
        assert "token.created" in [event["action"] for event in api_client.get("/api/audit-log/").json()["results"]]
    with create_client(cookies={"sessionid": CREDENTIALS["worker_session"]}) as worker:
        assert worker.get(work_url).status_code == 200
        headers = {"X-CSRFToken": worker.cookies["csrftoken"]}
        hit = worker.post(f"/api{work_url}next/", headers=headers).json()["hit"]
        assert hit["token"] == CREDENTIALS["open_hit_token"]
        answers = [[{"layer": "emotion", "attributes": {"label": "joy"}}]] * len(hit["items"])
        submit_response = worker.post(
            f"/api{work_url}submit/", headers=headers, json={"hit": hit["token"], "answers": answers}
        )
        assert submit_response.json()["worker"]["hits"] == 3
    with create_client() as other_device:
        assert submit_form(other_device, CREDENTIALS["personal_link"]).headers["location"] == work_url
        assert "Zoë" in other_device.get(f"{work_url}me/").text
    with create_client() as new_worker:
        assert submit_form(new_worker, CREDENTIALS["join_link"], {"name": "Newcomer"}).headers["location"] == work_url
    with create_client() as invited_user:
        for link in ("invitation_link", "password_link"):
            assert 'type="password"' in invited_user.get(CREDENTIALS[link]).text


@pytest.mark.sqlite
def test_release_keeps_earlier_pseudonyms_and_grades_and_verifies(new_installation, tmp_path):
    study = new_installation()
    install_study_database(study)
    study(
        "release",
        "multi-label",
        "clauses",
        "stale clauses",
        "contradicted gold",
        "prolific",
        "--out",
        tmp_path / "release",
    )
    study("verify", tmp_path / "release")

    lines = (tmp_path / "release/multi-label/record/workers.jsonl").read_text().splitlines()
    assert [json.loads(line)["pseudonym"] for line in lines] == CREDENTIALS["multi_label_pseudonyms"]
    [worker] = csv.DictReader((tmp_path / "release/stale-clauses/workers.csv").read_text().splitlines())
    assert (worker["gold_seen"], worker["trust"], worker["tainted"]) == ("5", "0.0", "true")
    statement = (tmp_path / "release/DATA_STATEMENT.md").read_text()
    assert "For 5 answers, the grade is from an earlier state of the gold." in statement
    assert "A pilot's annotators gave 24 of these in the pilot." in statement
    assert "12 from a pilot's agreed labels" in statement
