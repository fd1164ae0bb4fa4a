"""The worker whose identity is being removed, as loaded from one row store."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

from django.contrib.auth.hashers import is_password_usable
from django.utils.crypto import salted_hmac

from annotation.services.anonymization.redaction import Redactor
from annotation.services.anonymization.stores import RowStore, StoredRow, get_row, set_columns

DUPLICATE_NAME_SUFFIX = re.compile(r" \(\d+\)$")


@dataclass
class ErasureSubject:
    store: RowStore
    worker: StoredRow
    account: StoredRow | None
    pseudonym: str
    identifiers: set[str]
    redactor: Redactor
    erased_at: datetime
    has_redacted_content: bool  # in text that exports and releases hold

    def get_worker_rows(self, table: str) -> Iterable[StoredRow]:
        return self.store.get_rows(table, "worker_id", self.worker["id"])

    def get_project_rows(self, table: str) -> Iterable[StoredRow]:
        return self.store.get_rows(table, "project_id", self.worker["project_id"])

    def redact_rows(
        self,
        table: str,
        rows: Iterable[StoredRow],
        *,
        text_columns: Sequence[str] = (),
        json_columns: Sequence[str] = (),
    ) -> bool:
        """Return whether any of `rows` changed."""
        has_changed = False
        for row in rows:
            values = {column: self.redactor.redact_text(row[column]) for column in text_columns if row.get(column)}
            values |= {column: self.redactor.redact_json(row[column]) for column in json_columns if row.get(column)}
            has_changed |= set_columns(self.store, table, row, values)
        return has_changed


def load_subject(store: RowStore, worker: StoredRow, erased_at: datetime, has_redacted_content: bool) -> ErasureSubject:
    account = get_row(store, "accounts_user", "id", worker["user_id"]) if worker["user_id"] else None
    pseudonym = _choose_pseudonym(store, worker)
    identifiers = {worker["name"], DUPLICATE_NAME_SUFFIX.sub("", worker["name"]), worker["platform_id"]}
    identifiers -= {"", pseudonym, f"erased-{worker['id']}"}
    # An account with a password outlives its worker, and so do the audit events that name it.
    has_password = account and is_password_usable(account["password"])
    account_names = {account["username"], account["name"]} if account and has_password else set()
    project = get_row(store, "annotation_project", "id", worker["project_id"])
    vocabulary = "\n".join([project["name"], *_list_strings(json.loads(project["scheme_json"]))]) if project else ""
    redactor = Redactor(identifiers - account_names, pseudonym, vocabulary)
    return ErasureSubject(store, worker, account, pseudonym, identifiers, redactor, erased_at, has_redacted_content)


def _choose_pseudonym(store: RowStore, worker: StoredRow) -> str:
    names = (f"erased-{worker['id']}" + (f" ({number})" if number > 1 else "") for number in count(1))
    other_workers = store.get_rows("annotation_worker", "project_id", worker["project_id"])
    used_names = {other_worker["name"] for other_worker in other_workers if other_worker["id"] != worker["id"]}
    return next(name for name in names if name not in used_names)


def _list_strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [string for element in value for string in _list_strings(element)]
    return [value] if isinstance(value, str) else []


def compute_name_digest(project_created_at: datetime, name: str) -> str:
    """Return a keyed digest of the worker `name`.

    Names are unique in a project, and `project_created_at` identifies the project across installations.
    """
    return salted_hmac("erased worker", f"{project_created_at.timestamp()} {name}", algorithm="sha256").hexdigest()


def parse_timestamp(value: str | datetime) -> datetime:
    """Return `value` as an aware datetime. SQLite stores UTC without an offset."""
    timestamp = datetime.fromisoformat(value) if isinstance(value, str) else value
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
