import pytest

from annotation.models import Feedback, Judgment, Project
from tests.factories.projects import Annotator, get_correct_label, get_wrong_label, make_project

pytestmark = pytest.mark.django_db


@pytest.fixture
def work(client):
    project = make_project(20, gold=10)
    client.force_login(Annotator(project).user)
    return lambda action, **body: client.post(f"/api/work/{project.pk}/{action}/", body, "application/json")


def build_answers(hit, choose=get_correct_label):
    return [[{"layer": "emotion", "attributes": {"label": choose(item["text"])}}] for item in hit["items"]]


def test_submit_returns_next_hit_without_revealing_gold(work):
    quiz = work("next").json()["hit"]
    response = work("submit", hit=quiz["token"], answers=build_answers(quiz), notes={"1": "A typo <b>here</b>"}).json()
    assert response["worker"] | {"hits": 1, "trust": 1.0, "earned": "0.07", "tainted": False} == response["worker"]
    assert response["progress"] == {"done": 0, "total": 20}
    assert [item | {"text": ""} for item in response["hit"]["items"]] == [{"text": "", "ranges": None}] * 5
    note = Feedback.objects.get()
    assert (note.text, note.item.text) == ("A typo <b>here</b>", quiz["items"][1]["text"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda request_body: request_body["answers"].pop(), "5 items, but 4 answers"),
        (lambda request_body: request_body["answers"][3][0]["attributes"].update(label="glee"), "Item 4"),
        (lambda request_body: request_body["answers"][4].clear(), "Item 5"),
        (lambda request_body: request_body.update(hit="0" * 24), "not one of yours"),
        (lambda request_body: request_body.update(answers="joy"), "not a HIT's answers"),
        (lambda request_body: request_body.update(notes={"0": "x" * 6000}), "5,000 characters"),
    ],
)
def test_submit_with_invalid_body_reports_error_and_stores_nothing(work, change, message):
    hit = work("next").json()["hit"]
    request_body = {"hit": hit["token"], "answers": build_answers(hit)}
    change(request_body)
    response = work("submit", **request_body)
    assert response.status_code == 400
    assert message in response.json()["detail"]
    assert not Judgment.objects.exists()
    assert work("next").json()["hit"]["token"] == hit["token"]


def test_dispute_is_accepted_only_for_own_missed_gold(work):
    hit = work("next").json()["hit"]
    first = hit["items"][0]["text"]
    response = work(
        "submit",
        hit=hit["token"],
        answers=build_answers(hit, lambda text: get_wrong_label(text) if text == first else get_correct_label(text)),
    )
    [miss] = response.json()["misses"]
    assert work("contest", judgment=miss["judgment"] + 1, text="Mine is right").status_code == 400
    assert work("contest", judgment=miss["judgment"], text="Mine is right").status_code == 204
    assert Feedback.objects.values_list("kind", "item__text").get() == ("contest", first)


def test_submit_rejects_hit_of_another_worker(work, client):
    hit = work("next").json()["hit"]
    client.force_login(Annotator(Project.objects.get()).user)
    assert work("submit", hit=hit["token"], answers=build_answers(hit)).status_code == 400
    client.force_login(Annotator(make_project(5)).user)
    assert work("next").status_code == 404
