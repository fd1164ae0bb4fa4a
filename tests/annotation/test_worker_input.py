"""Worker input is stored, or rejected with a reason: repeated answers, disputes and unfinished HITs."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from annotation.models import Feedback, Hit
from annotation.services import workers
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import update_project_settings
from crowdgold_core.schemes.validation import validate_answer
from quality.services.gold import disputes
from tests.annotation.test_document_mode import TEXT, DocumentTab, build_target_marks
from tests.factories.projects import Annotator, assert_consistent, get_correct_label, get_wrong_label, make_project
from tests.factories.span_projects import create_span_project, create_worker

pytestmark = pytest.mark.django_db


class WorkerClient:
    def __init__(self, project):
        self.annotator, self.client, self.prefix = Annotator(project), Client(), f"/api/work/{project.pk}"
        self.client.force_login(self.annotator.user)

    def post(self, name, **body):
        return self.client.post(f"{self.prefix}/{name}/", body, "application/json")

    def submit_hit(self, hit, choose=get_correct_label, **body):
        answers = [[{"layer": "emotion", "attributes": {"label": choose(item["text"])}}] for item in hit["items"]]
        return self.post("submit", hit=hit["token"], answers=answers, **body)

    def list_misses(self):
        return self.client.get(f"{self.prefix}/misses/").json()["results"]


def submit_span_hit(tab, hit, marks, **body):
    """Submit `marks` for the first sentence, and nothing for the others."""
    answers = [marks if item["text"] == tab.items[0].text else [] for item in hit["items"]]
    return tab.post("api-work-submit", hit=hit["token"], answers=answers, **body).json()


def test_hit_answer_for_item_answered_in_document_mode_creates_version():
    project = create_span_project(TEXT, judgments=2)
    tab = DocumentTab(create_worker(project))
    hit = tab.post("api-work-next").json()["hit"]
    tab.send_marks("answer", 0, build_target_marks(0, 5))
    [notice] = submit_span_hit(tab, hit, build_target_marks(6, 11))["notices"]
    assert "now version 2" in notice
    assert submit_span_hit(tab, hit, build_target_marks(6, 11))["notices"] == []

    versions = tab.worker.judgments.filter(item=tab.items[0]).order_by("version")
    assert [(row.answer, row.superseded) for row in versions] == [
        (build_target_marks(0, 5), True),
        (build_target_marks(6, 11), False),
    ]
    item = tab.get_page("work-document", tab.items[0].document_id).context["config"]["items"][0]
    assert (item["draft"], item["versions"][-1]["answer"]) == (None, build_target_marks(6, 11))
    assert tab.send_marks("answer", 0, build_target_marks(12, 16)).status_code == 409
    assert_consistent(project)


def test_empty_hit_answer_keeps_document_mode_marks_with_notice():
    tab = DocumentTab(create_worker(create_span_project("Cruel taxes hurt.")))
    hit = tab.post("api-work-next").json()["hit"]
    tab.send_marks("answer", 0, build_target_marks(0, 5))
    [notice] = submit_span_hit(tab, hit, [], notes={"0": "A typo."})["notices"]
    assert notice.startswith("Item 1 keeps your earlier answer")
    assert (tab.worker.judgments.get().answer, Feedback.objects.get().text) == (build_target_marks(0, 5), "A typo.")


def test_document_mode_miss_does_not_block_and_can_be_disputed_after_reload():
    project, text = create_span_project(TEXT), "Cruel taxes hurt."
    add_gold(
        project,
        [NewGold(text, [validate_answer(project.scheme, build_target_marks(6, 11), text)], "Taxes are it.")],
        None,
    )
    tab = DocumentTab(create_worker(project))
    tab.send_marks("answer", 0, build_target_marks(0, 5))
    assert tab.send_marks("answer", 1, build_target_marks(0, 4)).status_code == 200
    miss = tab.get_page("work-document", tab.items[0].document_id).context["config"]["items"][0]["miss"]
    assert (miss["given"], miss["right"], miss["reason"]) == (
        build_target_marks(0, 5),
        [build_target_marks(6, 11)],
        "Taxes are it.",
    )
    assert tab.post("api-work-contest", judgment=miss["judgment"], text="Cruel is.").status_code == 204
    assert_consistent(project)


def test_document_mode_blocks_low_trust_after_quiz_sized_gold_count():
    project = create_span_project(" ".join(f"Cruel taxes hurt {number}." for number in range(10, 16)))
    tab = DocumentTab(create_worker(project))
    gold = [
        NewGold(item.text, [validate_answer(project.scheme, build_target_marks(6, 11), item.text)])
        for item in tab.items[:5]
    ]
    add_gold(project, gold, None)
    for index, marks in enumerate(
        [[], [], build_target_marks(6, 11), build_target_marks(6, 11), build_target_marks(6, 11)]
    ):
        assert tab.send_marks("answer", index, marks).status_code == 200
    assert "Your work does not count" in tab.send_marks("answer", 5, []).json()["detail"]


def test_resubmit_with_different_answers_keeps_first_answers_with_notice():
    project = make_project(5)
    worker = WorkerClient(project)
    hit = worker.post("next").json()["hit"]
    assert worker.submit_hit(hit).json()["notices"] == worker.submit_hit(hit).json()["notices"] == []
    assert len(worker.submit_hit(hit, get_wrong_label).json()["notices"]) == 5
    assert all(judgment.label == get_correct_label(judgment.item.text) for judgment in project.judgment_set.all())


def test_submit_rejects_note_index_out_of_range():
    project = make_project(5)
    worker = WorkerClient(project)
    response = worker.submit_hit(worker.post("next").json()["hit"], notes={"5": "A typo."})
    assert response.json()["detail"] == "The keys of `notes` must be from 0 to 4, got 5."
    assert not project.judgment_set.exists()


def test_misses_are_listed_and_closed_dispute_is_immutable():
    project = make_project(8, gold=10)
    worker, other = WorkerClient(project), WorkerClient(project)
    hit = worker.post("next").json()["hit"]
    missed_text = hit["items"][1]["text"]
    worker.submit_hit(hit, lambda text: get_wrong_label(text) if text == missed_text else get_correct_label(text))
    [miss] = worker.list_misses()
    assert (miss["text"], miss["contest"], other.list_misses()) == (missed_text, None, [])
    assert miss["right"][0][0]["attributes"]["label"] == get_correct_label(missed_text)

    for text in ("Ironic.", "It is ironic.", ""):
        assert worker.post("contest", judgment=miss["judgment"], text=text).status_code == 204
    disputes.close_feedback(Feedback.objects.get(), "It is literal.", None)
    assert "already dismissed" in worker.post("contest", judgment=miss["judgment"], text="Again.").json()["detail"]
    assert worker.post("contest", judgment=miss["judgment"], text="It is ironic.").status_code == 204
    expected_dispute = {"text": "It is ironic.", "open": False, "verdict": "dismissed", "reply": "It is literal."}
    assert worker.list_misses()[0]["contest"] == expected_dispute


def finish_project_without_worker(worker, project):
    hit = worker.post("next").json()["hit"]
    Hit.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    Annotator(project).work()
    return hit


def test_unfinished_hit_is_still_accepted_after_study_has_finished():
    project = make_project(4, judgments=1)
    worker = WorkerClient(project)
    hit = finish_project_without_worker(worker, project)
    response = worker.post("next", unfinished=hit["token"]).json()
    assert (response["state"], response["exit"], response["unfinished"]["accepted"]) == ("waiting", None, True)
    response = worker.submit_hit(hit).json()
    assert (response["reason"], response["worker"]["judgments"], response["worker"]["earned"]) == ("done", 4, "0.07")
    assert_consistent(project)


def test_unfinished_hit_reports_rejection_reason():
    project = make_project(9, judgments=1)
    worker = WorkerClient(project)
    worker.annotator.work(hits=1)
    hit = finish_project_without_worker(worker, project)
    update_project_settings(project, None, max_hits=1)
    response = worker.post("next", unfinished=hit["token"]).json()
    assert (response["state"], response["unfinished"]["accepted"]) == ("ended", False)
    assert response["unfinished"]["reason"] == worker.submit_hit(hit).json()["detail"]


def test_stopped_worker_receives_reason():
    project = make_project(8, gold=10, crowd="public")
    careless, flagged = WorkerClient(project), WorkerClient(project)
    response = careless.submit_hit(careless.post("next").json()["hit"], get_wrong_label).json()
    assert response["message"].startswith("Your score on 5 items with a known answer is 0%, and this study needs 70%.")
    workers.flag_worker(flagged.annotator.worker, None)
    assert flagged.post("next").json()["message"].startswith("The study's lead has ended your part")
