"""Which columns hold a worker's identity, and what replaces it. A new column of that kind needs a rule here.

The rules run on copies made by every earlier version too, so they name tables and columns as stored.
"""

from collections.abc import Collection

from django.conf import settings
from django.contrib.auth.hashers import is_password_usable

from annotation.services.anonymization.stores import set_columns
from annotation.services.anonymization.subject import ErasureSubject
from crowdgold_core.jobs.discovery import import_submodules

CLEARED_WORKER_COLUMNS = {"user_id": None, "platform_id": "", "network": "", "join_key": "", "left": True}


def scrub_subject(subject: ErasureSubject) -> None:
    """Apply these rules, then `scrub_rows(subject)` of each module in an app's `scrub_rules` package. Idempotent."""
    _scrub_worker(subject)
    _scrub_account(subject)
    _redact_project(subject)
    for module in import_submodules(settings.OWN_APPS, "scrub_rules"):
        module.scrub_rows(subject)


def scrub_payments(subject: ErasureSubject, pending_payment_ids: Collection[int]) -> None:
    """Clear the recipients of non-pending payments in a database copy.

    In the live database, `annotation.services.pay` does this.
    """
    for payment in subject.get_worker_rows("annotation_payment"):
        if payment["id"] not in pending_payment_ids:
            set_columns(subject.store, "annotation_payment", payment, {"recipient": ""})


def _scrub_worker(subject: ErasureSubject) -> None:
    store = subject.store
    set_columns(store, "annotation_worker", subject.worker, CLEARED_WORKER_COLUMNS | {"name": subject.pseudonym})
    for feedback in subject.get_worker_rows("annotation_feedback"):
        set_columns(store, "annotation_feedback", feedback, {"text": "", "reply": ""})
    for submission in subject.get_worker_rows("annotation_platformsubmission"):
        set_columns(store, "annotation_platformsubmission", submission, {"session_id": ""})
    for draft in subject.get_worker_rows("annotation_draft"):
        store.delete_row("annotation_draft", draft)
    judgments = subject.get_worker_rows("annotation_judgment")
    subject.has_redacted_content |= subject.redact_rows("annotation_judgment", judgments, json_columns=["answer"])


def _scrub_account(subject: ErasureSubject) -> None:
    account = subject.account
    if account is None or is_password_usable(account["password"]):
        return
    other_names = [
        other_worker["name"] for other_worker in subject.store.get_rows("annotation_worker", "user_id", account["id"])
    ]
    if not other_names:
        set_columns(subject.store, "accounts_user", account, {"name": "", "email": "", "is_active": False})
    elif account["name"] in subject.identifiers:
        set_columns(subject.store, "accounts_user", account, {"name": other_names[0]})


def _redact_project(subject: ErasureSubject) -> None:
    """Redact the text that other users wrote about the worker."""
    gold = subject.get_project_rows("annotation_gold")
    subject.has_redacted_content |= subject.redact_rows(
        "annotation_gold", gold, text_columns=["reason", "origin_reason"], json_columns=["answers", "origin_answers"]
    )
    feedback = subject.get_project_rows("annotation_feedback")
    subject.redact_rows("annotation_feedback", feedback, text_columns=["text", "reply"])
    subject.redact_rows("annotation_entrance", subject.get_project_rows("annotation_entrance"), text_columns=["note"])
    subject.redact_rows(
        "accounts_auditevent", subject.get_project_rows("accounts_auditevent"), json_columns=["details"]
    )
