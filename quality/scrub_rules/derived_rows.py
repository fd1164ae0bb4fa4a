"""Removes an erased worker's identity from adjudications, gold history, dashboards and pilot discussions."""

import json

from annotation.services.anonymization.stores import get_row, set_columns
from annotation.services.anonymization.subject import ErasureSubject

EMPTY_DASHBOARD_COLUMNS = {"figures": "", "counted_by": "", "turn": None}


def scrub_rows(subject: ErasureSubject) -> None:
    adjudications = subject.get_project_rows("quality_ruling")
    subject.has_redacted_content |= subject.redact_rows("quality_ruling", adjudications, json_columns=["answer"])
    gold_changes = subject.get_project_rows("quality_goldchange")
    subject.has_redacted_content |= subject.redact_rows(
        "quality_goldchange", gold_changes, text_columns=["effect", "cause"], json_columns=["before", "after"]
    )
    subject.redact_rows("quality_doubt", subject.get_project_rows("quality_doubt"), text_columns=["reason"])
    imported_gold = subject.get_project_rows("quality_importedgold")
    subject.redact_rows("quality_importedgold", imported_gold, json_columns=["answers"])
    _clear_dashboard(subject)
    _scrub_pilot(subject)


def _clear_dashboard(subject: ErasureSubject) -> None:
    encoded_identifiers = [json.dumps(identifier, ensure_ascii=False)[1:-1] for identifier in subject.identifiers]
    for dashboard in subject.get_project_rows("quality_dashboard"):
        metrics_json = dashboard["figures"]
        if subject.redactor.pattern.search(metrics_json) or any(
            encoded in metrics_json for encoded in encoded_identifiers
        ):
            set_columns(subject.store, "quality_dashboard", dashboard, EMPTY_DASHBOARD_COLUMNS)


def _scrub_pilot(subject: ErasureSubject) -> None:
    store = subject.store
    pilot_round = get_row(store, "quality_round", "project_id", subject.worker["project_id"])
    if pilot_round is None:
        return
    account_id = subject.worker["user_id"]
    for remark in store.get_rows("quality_remark", "pilot_id", pilot_round["pilot_id"]):
        if account_id and remark["author_id"] == account_id:
            store.delete_row("quality_remark", remark)
        else:
            subject.redact_rows("quality_remark", [remark], text_columns=["text"])
    for membership in store.get_rows("quality_pilot_annotators", "pilot_id", pilot_round["pilot_id"]):
        if membership["user_id"] == account_id:
            store.delete_row("quality_pilot_annotators", membership)
