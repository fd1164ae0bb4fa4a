"""Checks the database, payout files and finished jobs against the workers' record of acknowledged HITs."""

from collections import Counter

from tests.faults.lead import get_acknowledged_answers
from tests.faults.workers import PAY


def assert_same_elements(description, actual, expected):
    actual, expected = Counter(actual), Counter(expected)
    missing, extra = list(expected - actual), list(actual - expected)
    assert not missing and not extra, (
        f"{description}: {len(missing)} lost, as {missing[:3]}; {len(extra)} extra, as {extra[:3]}"
    )


def audit_study(deployment, crowd, lead, background_jobs):
    """Audit the study while `crowd` is paused. It only waits for pending tasks, which must finish unaided."""
    crowd.wait_for(
        lambda: lead.is_done(background_jobs.export) and lead.is_done(background_jobs.upload), "the jobs to finish"
    )
    crowd.wait_for(
        lambda: not deployment.query_rows("SELECT 1 FROM annotation_recount LIMIT 1"), "the recounts to catch up"
    )
    _audit_judgments(deployment, crowd.record)
    _audit_pay(deployment, crowd.record, lead)
    _audit_background_jobs(deployment, crowd.record, lead, background_jobs)
    check_result = deployment.cli("check", check=False)
    assert check_result.returncode == 0, check_result.stdout + check_result.stderr


def _audit_judgments(deployment, record):
    stored = deployment.query_rows(
        "SELECT w.name, h.token, i.text, j.label FROM annotation_judgment j"
        " JOIN annotation_worker w ON w.id = j.worker_id JOIN annotation_item i ON i.id = j.item_id"
        " LEFT JOIN annotation_hit h ON h.id = j.hit_id AND h.state = 'submitted'"
    )
    acknowledged = (
        (name, token, *answer)
        for name, worker_hits in record.hits.items()
        for token, answers in worker_hits.items()
        for answer in answers.items()
    )
    assert_same_elements("Judgments", stored, acknowledged)
    assert not deployment.query_rows("SELECT 1 FROM quality_result WHERE counted > 3"), (
        "An item counts more than three judgments"
    )


def _audit_pay(deployment, record, lead):
    expected_earnings = {name: len(worker_hits) * PAY for name, worker_hits in record.hits.items()}
    in_millionths = ((name, int(amount * 10**6)) for name, amount in expected_earnings.items())
    assert_same_elements("Earnings", deployment.query_rows("SELECT name, earned FROM annotation_worker"), in_millionths)
    lead.pay_all_workers()
    assert_same_elements(
        "Pay files", lead.paid.items(), ((name, amount) for name, amount in expected_earnings.items() if amount)
    )


def _audit_background_jobs(deployment, record, lead, background_jobs):
    exported = lead.consume_export(background_jobs.export)
    assert_same_elements(
        "The export", exported, background_jobs.owed | (set(exported) & get_acknowledged_answers(record))
    )
    counts = deployment.query_rows(
        "SELECT COUNT(*), COUNT(DISTINCT external_id), MAX(c.document_count) FROM corpus_document d"
        f" JOIN corpus_corpus c ON c.id = d.corpus_id WHERE c.id = {lead.corpus_id}"
    )
    assert counts == [(lead.imported,) * 3], f"{lead.imported} rows were uploaded, but the corpus has {counts}"
    partial_files = [path.name for path in (deployment.cli.home / "files/exports").iterdir()]
    assert not partial_files, f"Half-written exports were left behind: {partial_files}"
