"""A lead's operations cost the same in a project five times as large."""

from decimal import Decimal
from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.models import Payment, Payout, Worker
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.pay import ledger
from annotation.services.project_deletion import count_project_contents, soft_delete_project
from annotation.services.projects import update_project_settings
from crowdgold.apps.imports.services import judgments, projects
from crowdgold_core.schemes.answers import build_label_answer
from quality.invariants.consistency import find_inconsistencies
from tests.factories.projects import SCHEME, build_text, make_project
from tests.helpers.query_cost import count_sqlite_steps

pytestmark = pytest.mark.django_db
JOY = [build_label_answer(SCHEME, "joy")]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "work",
    [
        pytest.param(lambda project: update_project_settings(project, None, judgments=5), id="judgments"),
        pytest.param(lambda project: update_project_settings(project, None, policy="adaptive"), id="policy"),
        pytest.param(lambda project: update_project_settings(project, None, aggregation="trust"), id="aggregation"),
        pytest.param(lambda project: add_gold(project, [NewGold(build_text("item", 7), JOY)], None), id="gold"),
        pytest.param(count_project_contents, id="asking before deleting"),
        pytest.param(lambda project: soft_delete_project(project, None), id="deleting"),
    ],
)
def test_database_work_is_independent_of_project_size(work):
    small = make_project(300)
    baseline_steps = count_sqlite_steps(lambda: work(small))
    large = make_project(1_500)
    assert count_sqlite_steps(lambda: work(large)) <= 1.2 * baseline_steps + 5


def test_add_gold_matches_text_in_own_project_ignoring_whitespace():
    other, project = (make_project(texts=["Rain  again.", "Sun.", "Rain again."]) for _ in range(2))
    added = add_gold(project, [NewGold(" Rain\nagain. ", JOY), NewGold("Snow.", JOY)], None)
    first, _, duplicate, _ = project.items.order_by("pk")
    assert (added.added, added.in_corpus) == (2, 1)
    assert first.gold.text == "Rain  again." and duplicate.source == first
    assert not other.items.exclude(status="open").exists()


def test_add_gold_matches_text_ignoring_unicode_normalization():
    project = make_project(texts=["Un cafe\u0301 crème.", "Sun."])
    assert add_gold(project, [NewGold("Un café cre\u0300me.", JOY)], None).in_corpus == 1


def test_compute_totals_equals_the_sum_of_the_accounts_in_few_rows():
    project, rng = make_project(1), Random(1)
    terms = {"base_reward": Decimal("1.00"), "screen_out_reward": Decimal("0.15"), "fee_percent": Decimal("33.33")}
    join_link, _ = create_join_link(project, None)
    project.entrances.update(**terms)
    payout = Payout.objects.create(project=project, channel="other")
    for number in range(300):
        hits = rng.randrange(3)
        worker = Worker.objects.create(project=project, name=number, hits=hits, earned=hits * Decimal("0.07"))
        if rng.random() < 0.5:
            usage = {"hit_count": hits, "earned": worker.earned, "covered_pay": Decimal("0.07") * bool(hits)}
            status = rng.choice(["active", "screened_out", "timed_out"])
            project.submissions.create(
                worker=worker, entrance=join_link, status=status, started_at=worker.joined_at, **usage
            )
        if hits and rng.random() < 0.5:
            Payment.objects.create(payout=payout, worker=worker, amount=Decimal("0.05"))
    with CaptureQueriesContext(connection) as queries:
        totals = ledger.compute_totals(project)
    assert len(queries) == 4 and len(ledger.count_usages(project.submissions.all())) == 9
    accounts = ledger.compute_accounts(ledger.prefetch_payments(project.workers.all()))
    sums = [sum(getattr(account, name) for account in accounts) for name in ("reward", "due", "paid", "fee", "owed")]
    assert [totals.rewards, totals.due, totals.paid, totals.fees, totals.owed] == sums


def test_interrupted_import_keeps_counts_consistent_and_retry_completes_it(tmp_path, monkeypatch):
    project = make_project(12)
    votes = [f"s{n},{build_text('item', n)},{name},joy\n" for n in range(12) for name in ("ann", "bo")]
    (path := tmp_path / "votes.csv").write_text("item,text,worker,label\n" + "".join(votes))
    monkeypatch.setattr(projects, "MAX_ROWS_PER_TRANSACTION", 10)
    monkeypatch.setattr(judgments, "OUTCOME_BATCH_SIZE", 4)

    def interrupt_import(done, total, note):
        if note == "Storing judgments" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        projects.import_annotations(project.name, [path], "table", progress=interrupt_import)
    assert project.judgment_set.count() == 8 and list(find_inconsistencies(project)) == []
    stored = projects.import_annotations(project.name, [path], "table").stored
    assert (stored.known, stored.judgments) == (8, 16) and list(find_inconsistencies(project)) == []
