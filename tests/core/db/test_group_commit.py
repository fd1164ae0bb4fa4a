import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.accounts.services import audit
from crowdgold_core.db import group_commit
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from tests.helpers.environment import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


def get_audit_actions():
    return sorted(AuditEvent.objects.values_list("action", flat=True))


def build_audit_write(action, callback=lambda: None):
    def write_event():
        with write_transaction():
            audit.record_event(None, action)
            callback()
            return threading.get_ident()

    return write_event


def run_in_one_batch(*operations):
    """Queue `operations` in order behind a blocked transaction, so that they share a batch, and return their
    futures.
    """
    lock, release_event = object(), threading.Event()
    commit_queue = group_commit._queues[lock]

    def commit_operation(operation):
        try:
            return group_commit.run_in_group_commit(lock, operation), get_audit_actions()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(operations) + 1) as pool:
        pool.submit(commit_operation, release_event.wait)
        wait_until(lambda: commit_queue.busy)
        futures = []
        for operation in operations:
            futures.append(pool.submit(commit_operation, operation))
            wait_until(lambda: len(commit_queue.waiting) == len(futures))
        release_event.set()
    return futures


def raise_user_error():
    raise UserError("No.")


def test_group_commit_batches_waiters_and_returns_after_commit():
    actions_at_first_commit = []
    register_commit_hook = lambda: transaction.on_commit(lambda: actions_at_first_commit.append(get_audit_actions()))  # noqa: E731
    results = [
        future.result()
        for future in run_in_one_batch(
            build_audit_write("a", register_commit_hook), build_audit_write("b"), build_audit_write("c")
        )
    ]
    assert actions_at_first_commit == [["a", "b", "c"]]
    assert len({thread for thread, _ in results}) == 1
    assert [visible_actions for _, visible_actions in results] == [["a", "b", "c"]] * 3


def test_group_commit_rolls_back_only_failed_operation():
    first, rejected, last = run_in_one_batch(
        build_audit_write("a"), build_audit_write("b", raise_user_error), build_audit_write("c")
    )
    assert isinstance(rejected.exception(), UserError)
    assert first.result()[1] == last.result()[1] == ["a", "c"]


def test_group_commit_isolates_operation_that_fails_commit():
    dangling = build_audit_write("b", lambda: AuditEvent.objects.filter(action="b").update(actor_id=10**9))
    first, failed, last = run_in_one_batch(build_audit_write("a"), dangling, build_audit_write("c"))
    assert isinstance(failed.exception(), IntegrityError)
    assert first.result()[1] == last.result()[1] == ["a", "c"]


def test_group_commit_retries_after_implicit_rollback():
    def simulate_disk_full_rollback():
        connection.cursor().execute("ROLLBACK")
        raise_user_error()

    first, failed, last = run_in_one_batch(
        build_audit_write("a"), build_audit_write("b", simulate_disk_full_rollback), build_audit_write("c")
    )
    assert failed.exception()
    assert first.result()[1] == last.result()[1] == ["a", "c"]


@pytest.mark.services
def test_group_commit_reconnects_between_operations():
    terminate_statements = ["SELECT pg_terminate_backend(pg_backend_pid())"]

    def write_and_disconnect():
        build_audit_write("a")()
        with suppress(OperationalError):
            while terminate_statements:
                connection.cursor().execute(terminate_statements.pop())

    first, last = run_in_one_batch(write_and_disconnect, build_audit_write("b"))
    assert first.result()[1] == last.result()[1] == ["a", "b"]
