"""A main job copies its pilot's votes and gold, and is updated when the pilot changes."""

from collections import Counter
from random import Random

import pytest

from annotation.models import Queue
from annotation.selectors.project_status import get_project_status
from annotation.services.enrollment.admission import JoinRequest, enroll_worker
from annotation.services.enrollment.join_links import create_join_link
from annotation.services.project_deletion import soft_delete_project
from annotation.services.project_purge import purge_deleted_projects
from annotation.services.projects import update_project_settings
from annotation.services.workers import erase_worker, reinstate_worker, reject_worker
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold.apps.pilots.services import pilots
from crowdgold.apps.pilots.tasks import pilots as pilot_tasks
from crowdgold_core.accounts.models import User
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.jobs.services.execution import run_job
from crowdgold_core.jobs.services.queue import requeue_failed_job, run_pending_tasks
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.scheme import AttributeValue
from quality.dashboards.alert_context import AlertContext
from quality.dashboards.alerts import get_alerts
from quality.invariants.pilots import find_pilot_violations
from tests.factories.pilot_study import (
    NAMES,
    adjudicate_sentence,
    assert_main_job_consistent,
    edit_labels,
    export_labels,
    get_gold,
    get_last_round,
    get_votes,
    label_round,
    make_main_job,
    make_pilot,
    parse_sentence_number,
    rename_label,
)
from tests.factories.projects import SCHEME, Annotator

pytestmark = pytest.mark.django_db


@pytest.fixture
def pilot(lead):
    """Return a pilot in which sentences 0 and 1 are unanimous, 2 has a majority, and 3 is a three-way tie."""
    new_pilot = make_pilot(lead, 4)
    label_round(new_pilot, Ana="joy fear anger joy", Bo="joy fear anger fear", Cy="joy fear joy anger")
    return new_pilot


def get_true_label(text):
    return SCHEME.labels[parse_sentence_number(text) % 8]


def get_alert_kinds(project):
    return {alert.kind for alert in get_alerts(AlertContext(project, None))}


@pytest.mark.sqlite
@pytest.mark.parametrize("policy", ["default", "adaptive"])
def test_main_job_of_unanimous_pilot_exports_and_releases_every_item(lead, tmp_path, policy):
    pilot = make_pilot(lead, 120, size=30)
    truth = {number: get_true_label(f"text {number}") for number in range(120)}
    label_round(pilot, **dict.fromkeys(NAMES, " ".join(truth.values())))
    main = make_main_job(pilot, lead)
    queue = Queue.objects.get(project=main)
    assert (len(get_gold(main)), main.judgment_set.count(), queue.bought, queue.committed) == (30, 90, 0, 0)
    assert get_project_status(main).why == "Nobody has joined yet."

    update_project_settings(main, lead, policy=policy)
    annotators = [Annotator(main) for _ in range(5)]
    for _ in range(100):
        if get_project_status(main).name != "done":
            for annotator in annotators:
                annotator.work(get_true_label, hits=3)
    assert get_project_status(main).name == "done"
    assert export_labels(main, tmp_path) == truth
    assert not main.judgment_set.filter(item__gold__isnull=False, as_gold=False, pilot_round=None).exists()
    assert not main.workers.filter(pilot_vote_count__gt=0).exclude(earned=0).exists()
    create_release([main], tmp_path / "release")
    assert not verify_release(tmp_path / "release", ignore_progress).differences
    assert_main_job_consistent(main)


def test_main_job_decides_or_queues_disputed_sentences_from_pilot_votes(pilot, lead, tmp_path):
    main = make_main_job(pilot, lead)
    assert get_gold(main) == {0: "joy", 1: "fear"}
    assert export_labels(main, tmp_path) == {0: "joy", 1: "fear", 2: "anger"}
    assert (get_project_status(main).name, main.results.get(state="split").item.text) == ("done", "text 3")
    assert_main_job_consistent(main)


def test_main_job_counts_pilot_votes_beyond_target(lead, tmp_path):
    pilot = make_pilot(lead, 1, names=list("ABCDE"))
    label_round(pilot, A="joy", B="joy", C="fear", D="fear", E="fear")
    main = make_main_job(pilot, lead)
    assert export_labels(main, tmp_path) == {0: "fear"}
    reject_worker(get_last_round(pilot).workers.get(name="A"), lead)
    run_pending_tasks()
    assert (main.items.get().target, get_project_status(main).name) == (4, "done")


@pytest.mark.parametrize("has_same_account", [True, False])
def test_pilot_annotator_never_votes_twice_in_main_job(lead, has_same_account):
    pilot = make_pilot(lead, 8, names=NAMES[:2], size=4)
    label_round(pilot, Ana="joy " * 8, Bo="fear " * 8)
    main = make_main_job(pilot, lead)
    account = pilot.annotators.get(name="Ana")
    assert not account.workers.filter(project=main).exists()  # the votes give no access to the paid job

    join_link, _ = create_join_link(main, lead)
    worker = enroll_worker(join_link, JoinRequest(account if has_same_account else None, name="ana"))
    Annotator(main, user=worker.user).work(lambda text: "joy")
    sampled = {parse_sentence_number(text) for text in get_last_round(pilot).items.values_list("text", flat=True)}
    assert get_votes(main) == {number: ["fear", "joy"] if number in sampled else ["joy"] for number in range(8)}
    worker.refresh_from_db()
    assert (main.workers.count(), worker.hits, worker.earned) == (2, 1, main.pay)
    assert_main_job_consistent(main)


@pytest.mark.parametrize("policy", ["default", "adaptive"])
def test_a_pilot_annotator_is_graded_on_the_pilots_gold_and_keeps_one_judgment_per_item(lead, tmp_path, policy):
    pilot = make_pilot(lead, 40, size=16)
    truth = {number: get_true_label(f"text {number}") for number in range(40)}
    label_round(pilot, **dict.fromkeys(NAMES, " ".join(truth.values())))
    main = make_main_job(pilot, lead)
    update_project_settings(main, lead, policy=policy)
    careless, *careful = (Annotator(main, user=pilot.annotators.get(name=name)) for name in NAMES)
    careless.work(lambda text: "other-emotion")
    for annotator in [*careful, Annotator(main)] * 3:
        annotator.work(get_true_label)
        run_pending_tasks()

    assert (careless.worker.tainted, careless.worker.gold_seen, careless.worker.gold_credit) == (True, 5, 0)
    assert all(annotator.worker.gold_seen >= 5 and not annotator.worker.tainted for annotator in careful)
    current = main.judgment_set.filter(superseded=False).values_list("item", "worker")
    assert len(current) == len(set(current))
    assert export_labels(main, tmp_path) == truth
    create_release([main], tmp_path / "release")
    assert not verify_release(tmp_path / "release", ignore_progress).differences
    assert_main_job_consistent(main)


def test_an_item_that_the_main_jobs_workers_decided_keeps_its_label_against_a_later_round(lead, tmp_path):
    pilot = make_pilot(lead, 2)
    label_round(pilot, Ana="joy joy", Bo="fear fear", Cy="anger anger")
    main = make_main_job(pilot, lead)
    for name in NAMES:
        reject_worker(main.workers.get(name=name), lead)
    run_pending_tasks()
    for _ in range(3):
        Annotator(main).work(lambda text: "trust")
    run_pending_tasks()
    adjudicate_sentence(get_last_round(pilot), 0, "trust")
    adjudicate_sentence(get_last_round(pilot), 1, "joy")
    run_pending_tasks()
    assert get_gold(main) == {0: "trust"}
    assert export_labels(main, tmp_path) == {0: "trust", 1: "trust"}
    assert [doubt.item.text for doubt in main.doubts.all()] == ["text 1"]
    assert_main_job_consistent(main)


def test_later_round_updates_gold_and_its_deletion_reverts_gold(pilot, lead, tmp_path):
    main = make_main_job(pilot, lead)
    votes_before = get_votes(main)
    second_round = pilots.start_next_round(pilot, 1, lead, everything=True)
    label_round(pilot, Ana="trust fear anger joy", Bo="trust fear anger joy")
    run_pending_tasks()
    assert get_votes(main) == votes_before  # until everyone has answered

    label_round(pilot, Cy="trust joy anger joy")
    run_pending_tasks()
    assert get_gold(main) == {0: "trust", 2: "anger", 3: "joy"}
    assert export_labels(main, tmp_path) == {0: "trust", 1: "fear", 2: "anger", 3: "joy"}
    assert_main_job_consistent(main)

    soft_delete_project(second_round, lead)
    purge_deleted_projects()
    run_pending_tasks()
    assert (get_gold(main), get_votes(main)) == ({0: "joy", 1: "fear"}, votes_before)
    assert_main_job_consistent(main)


def test_main_job_excludes_rejected_annotator_votes_until_reinstated(pilot, lead):
    main = make_main_job(pilot, lead)
    votes_before, worker = get_votes(main), get_last_round(pilot).workers.get(name="Cy")
    reject_worker(worker, lead)
    run_pending_tasks()
    assert get_gold(main) == {0: "joy", 1: "fear", 2: "anger"}
    assert main.gold.get(text="text 0").reason == "2 of the pilot's 2 annotators gave this label."
    assert (get_votes(main)[3], main.items.get(status="open").text) == (["fear", "joy"], "text 3")
    assert_main_job_consistent(main)
    reinstate_worker(worker, lead)
    run_pending_tasks()
    assert (get_gold(main), get_votes(main)) == ({0: "joy", 1: "fear"}, votes_before)
    assert_main_job_consistent(main)


def test_pilot_gold_is_retired_while_its_voters_are_rejected_in_main_job(pilot, lead):
    main = make_main_job(pilot, lead)
    workers = list(main.workers.filter(name__in=["Ana", "Bo"]))
    for worker in workers:
        reject_worker(worker, lead)
    run_pending_tasks()
    assert (get_gold(main), main.items.filter(open_slots=2).count()) == ({}, 4)
    assert_main_job_consistent(main)
    for worker in workers:
        reinstate_worker(worker, lead)
    run_pending_tasks()
    assert (get_gold(main), get_project_status(main).name) == ({0: "joy", 1: "fear"}, "done")
    assert_main_job_consistent(main)


def test_round_adjudication_applies_unless_main_job_has_its_own(pilot, lead, tmp_path):
    main = make_main_job(pilot, lead)
    adjudicate_sentence(main, 3, "fear")
    for number in (0, 2, 3):
        adjudicate_sentence(get_last_round(pilot), number, "trust")
    run_pending_tasks()
    assert export_labels(main, tmp_path) == {0: "trust", 1: "fear", 2: "trust", 3: "fear"}
    assert "disagreements" not in get_alert_kinds(main)
    assert_main_job_consistent(main)


def test_main_job_keeps_votes_and_gold_after_pilot_deletion(pilot, lead):
    main = make_main_job(pilot, lead)
    before = get_gold(main), get_votes(main)
    pilots.delete_pilot(pilot, lead)
    run_pending_tasks()
    assert (get_gold(main), get_votes(main)) == before
    assert_main_job_consistent(main)
    erase_worker(main.workers.get(name="Ana"), lead)
    assert not User.objects.filter(name="Ana").exists()


def test_main_job_applies_label_renamed_between_rounds(pilot, lead, tmp_path):
    rename_label(pilots.start_next_round(pilot, 1, lead), "joy", "happiness")
    label_round(pilot, **dict.fromkeys(NAMES, "- - anger happiness"))
    arm = pilots.find_arm(pilot, 1)
    assert (arm.label_counts, arm.last.kappa.value) == ({"happiness": 6, "fear": 3, "anger": 3}, 1)
    main = make_main_job(pilot, lead)
    expected = {0: "happiness", 1: "fear", 2: "anger", 3: "happiness"}
    assert (get_gold(main), export_labels(main, tmp_path)) == (expected, expected)
    assert_main_job_consistent(main)


def test_main_job_reopens_sentence_whose_label_was_removed_between_rounds(pilot, lead):
    second_round = pilots.start_next_round(pilot, 1, lead)
    edit_labels(
        second_round, lambda values: [*(value for value in values if value.name != "fear"), AttributeValue("awe")]
    )
    label_round(pilot, **dict.fromkeys(NAMES, "- - anger awe"))
    assert [sentence.text for sentence in pilots.find_arm(pilot, 1).disputed] == ["text 1"]
    main = make_main_job(pilot, lead)
    assert get_gold(main) == {0: "joy", 2: "anger", 3: "awe"}
    assert (main.items.get(status="open").text, "pilot_labels" in get_alert_kinds(main)) == ("text 1", True)
    assert_main_job_consistent(main)


def test_main_job_ignores_later_label_rename_in_pilot(pilot, lead):
    main = make_main_job(pilot, lead)
    rename_label(pilots.start_next_round(pilot, 1, lead), "joy", "happiness")
    label_round(pilot, **dict.fromkeys(NAMES, "- - anger happiness"))
    assert get_gold(main) == {0: "joy", 1: "fear", 2: "anger", 3: "joy"}
    assert_main_job_consistent(main)


def test_main_job_opens_and_syncs_later_if_copy_fails(pilot, lead, monkeypatch):
    main, job = pilot_tasks.start_main_job(pilot, 1, "main", lead)
    with monkeypatch.context() as patch:
        patch.setattr(pilot_tasks, "sync_main_job", lambda *arguments: 1 / 0)
        run_job(job.pk)
    main.refresh_from_db()
    assert (main.ready, "set_up_failed" in get_alert_kinds(main)) == (True, True)
    run_pending_tasks()
    assert (get_gold(main), "set_up_failed" in get_alert_kinds(main)) == ({0: "joy", 1: "fear"}, False)


def test_main_job_reports_item_creation_failure_and_opens_on_retry(pilot, lead, monkeypatch):
    main, job = pilot_tasks.start_main_job(pilot, 1, "main", lead)
    with monkeypatch.context() as patch:
        patch.setattr(pilot_tasks, "create_items", lambda *arguments, **options: 1 / 0)
        run_pending_tasks()
    assert (get_project_status(main).name, "set_up_failed" in get_alert_kinds(main)) == ("setup failed", True)
    requeue_failed_job(job, lead)
    run_pending_tasks()
    main.refresh_from_db()
    assert (get_project_status(main).name, get_gold(main)) == ("done", {0: "joy", 1: "fear"})


def test_pilot_page_reports_sampling_failure(lead, client, monkeypatch):
    monkeypatch.setattr(pilots, "draw_stratified_sample", lambda *arguments: 1 / 0)
    client.force_login(lead)
    assert "The sample could not be drawn" in client.get(f"/pilots/{make_pilot(lead, 1).pk}/").text


def test_main_job_opens_if_pilot_is_deleted_before_setup(pilot, lead):
    main, _ = pilot_tasks.start_main_job(pilot, 1, "main", lead)
    pilots.delete_pilot(pilot, lead)
    run_pending_tasks()
    main.refresh_from_db()
    assert (get_project_status(main).name, main.items.count()) == ("waiting for workers", 4)


def test_pilot_page_offers_main_job_with_unused_name_until_created(pilot, lead, client):
    client.force_login(lead)
    update_project_settings(get_last_round(pilot), lead, name="texts sentences")
    assert 'value="texts sentences 2"' in client.get(f"/pilots/{pilot.pk}/").text
    client.post(f"/pilots/{pilot.pk}/1/main/", {"name": "texts sentences 2"})
    page = client.post(f"/pilots/{pilot.pk}/1/main/", {"name": "texts sentences 2"}, follow=True).text
    assert ("already has its main job" in page, "Make the main job" in page) == (True, False)
    soft_delete_project(pilot.main_jobs.get().project, lead)
    assert "Make the main job" in client.get(f"/pilots/{pilot.pk}/").text


def test_find_pilot_violations_reports_a_missing_copy_but_not_a_pending_change(pilot, lead):
    main = make_main_job(pilot, lead)
    main.judgment_set.filter(item__text="text 3", label="joy").update(superseded=True)
    [violation] = find_pilot_violations(main)
    assert "differs from their vote in the pilot" in violation
    reject_worker(get_last_round(pilot).workers.get(name="Cy"), lead)
    assert list(find_pilot_violations(main)) == []


@pytest.mark.sqlite
@pytest.mark.parametrize("seed", range(3))
def test_main_job_matches_reference_model_after_random_pilot_changes(lead, seed):
    rng, pilot = Random(seed), make_pilot(lead, 4, names=list("ABCD"))
    rounds, rejected = [], set()  # for each round, its project and its labels by name; (project id, name) pairs

    def add_round(project):
        labels = {user.name: rng.choices(["joy", "fear"], [4, 1], k=4) for user in pilot.annotators.order_by("pk")}
        label_round(pilot, **{name: " ".join(row) for name, row in labels.items()})
        rounds.append((project, labels))

    add_round(get_last_round(pilot))
    main = make_main_job(pilot, lead, majority=seed % 2 == 1)
    for _ in range(6):
        action, name = rng.choice(["round", "reject", "reject", "delete", "release"]), rng.choice("CD")
        project, labels = rounds[-1]
        if action == "round":
            add_round(pilots.start_next_round(pilot, 1, lead, everything=True))
        elif action == "reject" and name in labels:
            (reinstate_worker if (project.pk, name) in rejected else reject_worker)(
                project.workers.get(name=name), lead
            )
            rejected ^= {(project.pk, name)}
        elif action == "delete" and len(rounds) > 1:
            soft_delete_project(rounds.pop()[0], lead)
        elif action == "release" and (user := pilot.annotators.filter(name=name).first()):
            pilots.dismiss_annotator(pilot, user, lead)
        run_pending_tasks()

        project, labels = rounds[-1]
        rows = [row for name, row in labels.items() if (project.pk, name) not in rejected]
        expected_votes = {number: sorted(row[number] for row in rows) for number in range(4)}
        min_count = len(rows) // 2 + 1 if seed % 2 else len(rows)
        top_votes = {number: Counter(votes).most_common(1)[0] for number, votes in expected_votes.items()}
        assert get_votes(main) == expected_votes
        assert get_gold(main) == {number: label for number, (label, count) in top_votes.items() if count >= min_count}
        assert_main_job_consistent(main)
