"""Document mode through the API: drafts, conflicts and revisions keep the project's counts consistent."""

import csv

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.models import Hit, Judgment
from annotation.services import workers
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import update_project_settings
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.validation import validate_answer
from quality.invariants.consistency import find_inconsistencies
from quality.selectors.adjudication_queue import count_adjudication_queue, get_adjudication_items
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.adjudication.adjudications import adjudicate_item
from quality.services.recomputation import process_pending_recomputations
from tests.factories.span_projects import create_span_project, create_worker

pytestmark = pytest.mark.django_db(transaction=True)
TEXT = "Cruel taxes hurt. Kind people help. Rain fell."


def build_target_marks(start, end):
    return [{"layer": "target", "ranges": [[start, end]], "attributes": {"type": "thing", "orientation": "neutral"}}]


class DocumentTab:
    """A client that tracks the last received revision of each item, as the document page does."""

    def __init__(self, worker, name="first"):
        self.worker, self.name, self.client, self.seen = worker, name, Client(), {}
        self.client.force_login(worker.user)
        self.items = list(worker.project.items.order_by("pk"))

    def send_marks(self, action, item_index, marks, **overrides):
        item_state = self.seen.get(item_index, {"revision": 0, "versions": []})
        body = {"tab": self.name, "revision": item_state["revision"], "version": len(item_state["versions"])}
        body |= {"answer": marks} if action == "answer" else {}
        body |= {"draft": {"marks": marks, "dismissed": []}} | overrides
        url = reverse(f"api-work-{action}", args=[self.worker.project_id, self.items[item_index].pk])
        response = (self.client.put if action == "draft" else self.client.post)(url, body, "application/json")
        if response.status_code == 200:
            self.seen[item_index] = response.json()["item"]
        return response

    def post(self, name, **body):
        return self.client.post(reverse(name, args=[self.worker.project_id]), body, "application/json")

    def get_page(self, name, *arguments):
        return self.client.get(reverse(name, args=[self.worker.project_id, *arguments]))


@pytest.fixture
def project():
    return create_span_project(TEXT, judgments=2)


def assert_counts_consistent(project):
    process_pending_recomputations(project)
    assert list(find_inconsistencies(project)) == []


def test_revision_keeps_previous_version_and_updates_consensus(project):
    ana, omar = DocumentTab(create_worker(project)), DocumentTab(create_worker(project, "omar"))
    ana.send_marks("answer", 0, build_target_marks(0, 5))
    omar.send_marks("answer", 0, build_target_marks(6, 11))
    assert_counts_consistent(project)
    for _ in range(2):
        assert ana.send_marks("answer", 0, build_target_marks(6, 11)).status_code == 200
    assert_counts_consistent(project)
    stored_versions = ana.worker.judgments.order_by("pk").values_list("version", "superseded", "answer")
    assert list(stored_versions) == [(1, True, build_target_marks(0, 5)), (2, False, build_target_marks(6, 11))]
    [item_outcome] = OutcomeCalculator(project).compute_outcomes([ana.items[0].pk])
    assert [mark.ranges for mark in item_outcome.outcome.answer] == [((6, 11),)]
    assert not Hit.objects.exists()


def test_draft_and_answer_requests_are_idempotent(project):
    tab = DocumentTab(create_worker(project))
    for action in ("draft", "draft", "answer", "answer"):
        assert tab.send_marks(action, 0, build_target_marks(0, 5), revision=0, version=0).status_code == 200
    assert Judgment.objects.count() == 1


@pytest.mark.parametrize("first_act", ["draft", "answer"])
@pytest.mark.parametrize("second_act", ["draft", "answer"])
def test_second_tab_gets_conflict_before_overwriting_first_tab(project, first_act, second_act):
    worker = create_worker(project)
    first, second = DocumentTab(worker), DocumentTab(worker, "second")
    first.send_marks(first_act, 0, build_target_marks(0, 5))
    conflict = second.send_marks(second_act, 0, build_target_marks(6, 11))
    assert conflict.status_code == 409
    assert conflict.json()["item"] == first.seen[0]
    second.seen[0] = conflict.json()["item"]
    assert second.send_marks(second_act, 0, build_target_marks(6, 11)).status_code == 200
    assert first.send_marks("draft", 0, []).status_code == 409
    assert_counts_consistent(project)


def test_document_mode_and_hits_never_judge_item_twice(project):
    tab = DocumentTab(create_worker(project))
    hit = tab.post("api-work-next").json()["hit"]
    tab.send_marks("answer", 0, build_target_marks(0, 5))
    assert_counts_consistent(project)
    assert tab.post("api-work-submit", hit=hit["token"], answers=[[], [], []]).status_code == 200
    assert tab.send_marks("answer", 1, build_target_marks(0, 4)).status_code == 409
    assert tab.worker.judgments.get(item=tab.items[0]).answer == build_target_marks(0, 5)
    assert_counts_consistent(project)


def test_gold_in_document_is_hidden_graded_once_and_can_taint(project):
    text = "Cruel taxes hurt."
    add_gold(
        project,
        [NewGold(text, [validate_answer(project.scheme, build_target_marks(6, 11), text)], "Taxes are it.")],
        None,
    )
    tab = DocumentTab(create_worker(project))
    items = tab.get_page("work-document", tab.items[0].document_id).context["config"]["items"]
    item_metadata = [
        {name: value for name, value in item.items() if name not in ("id", "text", "draftUrl", "answerUrl")}
        for item in items
    ]
    assert item_metadata[0] == item_metadata[1]
    tab.send_marks("answer", 1, [])
    assert tab.send_marks("answer", 0, []).json()["miss"] == {
        "right": [build_target_marks(6, 11)],
        "reason": "Taxes are it.",
    }
    tab.worker.refresh_from_db()
    assert (tab.worker.gold_seen, tab.worker.gold_credit, tab.worker.tainted) == (1, 0, True)
    update_project_settings(project, None, threshold=0)
    assert "cannot be revised" in tab.send_marks("answer", 0, build_target_marks(6, 11)).json()["detail"]
    assert_counts_consistent(project)


def test_rejected_answer_stores_nothing_but_draft_is_always_saved(project):
    tab = DocumentTab(create_worker(project))
    dangling = [*build_target_marks(0, 5), {"layer": "group", "ends": {"target": 0}}]
    assert "'modifier' is missing" in tab.send_marks("answer", 0, dangling).json()["detail"]
    assert tab.send_marks("answer", 0, build_target_marks(0, 5), accepted=[1]).status_code == 400
    assert not tab.worker.drafts.exists()
    workers.flag_worker(tab.worker, None)
    assert tab.send_marks("answer", 0, []).status_code == 400
    assert tab.send_marks("draft", 0, build_target_marks(0, 5)).status_code == 200
    assert not Judgment.objects.exists()


def test_document_mode_is_limited_to_invited_workers_of_span_project(project):
    team_tab = DocumentTab(create_worker(project))
    public = DocumentTab(create_worker(create_span_project(TEXT, name="public", crowd="public"), "omar"))
    labels = DocumentTab(create_worker(create_span_project(TEXT, name="labels", scheme=load_scheme("ekman6")), "lena"))
    for tab in (public, labels):
        assert tab.get_page("work-documents").status_code == tab.send_marks("draft", 0, []).status_code == 404
    team_tab.items = public.items
    assert (
        team_tab.send_marks("draft", 0, []).status_code
        == team_tab.get_page("work-document", team_tab.items[0].document_id).status_code
        == 404
    )
    public.worker = team_tab.worker
    assert public.post("span-check", text="x", answer=[]).status_code == 404


def test_document_mode_resumes_at_draft_with_constant_query_count():
    tab = DocumentTab(
        create_worker(
            create_span_project("Rain fell. Snow fell.", " ".join(f"It is day {n}." for n in range(100, 330)))
        )
    )
    tab.send_marks("draft", 0, [])
    tab.send_marks("draft", 202, build_target_marks(0, 2))
    list_page = tab.get_page("work-documents")
    assert [row[1:] for row in list_page.context["rows"]] == [(2, 0, 1), (230, 0, 1)]
    assert tab.client.get(list_page.context["resume_url"]).context["config"]["items"][0]["text"] == "It is day 300."
    counts = []
    for item in (tab.items[0], tab.items[-1]):
        with CaptureQueriesContext(connection) as queries:
            tab.get_page("work-document", item.document_id)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_suggestions_are_disabled_by_default(project):
    tab = DocumentTab(create_worker(project))
    assert tab.post("span-suggest", text="A cruel tax.").json() == {"suggestions": []}
    update_project_settings(project, None, suggestions=True)
    marks = tab.post("span-suggest", text="A cruel tax.").json()["suggestions"]
    assert [mark.get("ranges") for mark in marks] == [[[8, 11]], [[2, 7]], None]


def test_span_check_rejects_out_of_range_marks_and_skips_parsing_for_labels(project, monkeypatch):
    assert (
        DocumentTab(create_worker(project)).post("span-check", text="abc", answer=build_target_marks(0, 9)).status_code
        == 400
    )
    for name in ("_get_parser_unavailable_reason", "_get_sentence_ranges"):
        monkeypatch.delattr(f"annotation.services.span_checks.{name}")
    labels = DocumentTab(create_worker(create_span_project(TEXT, name="labels", scheme=load_scheme("ekman6")), "lena"))
    assert labels.post("span-check", text="abc", answer=[]).json() == {"notes": [], "off": ""}


def test_revision_keeps_original_order_among_counted_votes(project, tmp_path):
    ana, omar, late = (DocumentTab(create_worker(project, name)) for name in ("ana", "omar", "late"))
    for tab, marks in (
        (ana, build_target_marks(0, 5)),
        (omar, build_target_marks(6, 11)),
        (late, build_target_marks(12, 16)),
        (ana, build_target_marks(6, 11)),
    ):
        tab.send_marks("answer", 0, marks)
    assert_counts_consistent(project)
    [item_outcome] = OutcomeCalculator(project).compute_outcomes([ana.items[0].pk])
    assert [judgment.worker for judgment in item_outcome.outcome.counted] == [ana.worker.pk, omar.worker.pk]
    assert [mark.ranges for mark in item_outcome.outcome.answer] == [((6, 11),)]
    export_project(project, "judgments", path := tmp_path / "judgments.csv")
    with path.open(newline="") as file:
        assert [row["counted"] for row in csv.DictReader(file)] == ["true", "true", "false"]


def test_consensus_excludes_mark_of_one_in_two_annotators_and_queues_item(project):
    ana, omar = DocumentTab(create_worker(project)), DocumentTab(create_worker(project, "omar"))
    (
        ana.send_marks("answer", 0, build_target_marks(0, 5) + build_target_marks(6, 11)),
        omar.send_marks("answer", 0, build_target_marks(6, 11)),
    )
    ana.send_marks("answer", 1, build_target_marks(0, 4)), omar.send_marks("answer", 1, build_target_marks(0, 4))
    assert_counts_consistent(project)
    disputed, agreed = (
        item_outcome.outcome
        for item_outcome in OutcomeCalculator(project).compute_outcomes([item.pk for item in ana.items[:2]])
    )
    assert (disputed.how, [mark.ranges for mark in disputed.answer], agreed.how) == ("disputed", [((6, 11),)], "agreed")
    assert list(get_adjudication_items(project, 10)) == [ana.items[0]]
    adjudicate_item(project, ana.items[0].pk, build_target_marks(0, 5), None)
    assert count_adjudication_queue(project) == 0
