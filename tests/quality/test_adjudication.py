import base64

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.services.assignment.no_work_reasons import NoWorkReason
from crowdgold.apps.imports.services.projects import import_annotations
from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import build_label_answer
from quality.models import Result
from quality.selectors.adjudication_queue import count_adjudication_queue, get_adjacent_item_id
from quality.services.adjudication import adjudications, review_flags
from quality.services.adjudication.cases import get_adjudication_case
from tests.core.formats.test_mae import write_mae_file
from tests.factories.projects import SCHEME, Annotator, assert_consistent, get_correct_label, make_project
from tests.helpers.environment import make_user

pytestmark = pytest.mark.django_db


def create_project_with_ties(lead, items=4):
    """Return a project and its item ids. Three workers agree on the first item only."""
    project = make_project(items, lead=lead)
    for label in ("joy", "fear", "anger"):
        Annotator(project).work(
            lambda text, label=label: get_correct_label(text) if text.startswith("item 0 ") else label
        )
    return project, list(project.items.order_by("pk").values_list("pk", flat=True))


def get_result(project, item_id):
    assert_consistent(project)
    return project.results.values_list("state", "label", "how").get(pk=item_id)


def test_adjudication_dequeues_item_immediately_and_can_be_withdrawn(lead):
    project, (_, first, second, third) = create_project_with_ties(lead)
    assert (count_adjudication_queue(project), get_adjacent_item_id(project), get_adjacent_item_id(project, third)) == (
        3,
        first,
        first,
    )
    adjudications.adjudicate_item(project, first, build_label_answer(SCHEME, "trust"), lead)
    assert (
        count_adjudication_queue(project),
        get_adjacent_item_id(project),
        get_adjacent_item_id(project, second, forwards=False),
    ) == (
        2,
        second,
        third,
    )
    assert get_result(project, first) == ("decided", "trust", "adjudicated")
    adjudications.withdraw_adjudication(project, first, lead)
    assert (get_result(project, first), count_adjudication_queue(project)) == (("split", "", ""), 3)
    events = AuditEvent.objects.filter(action__in=["item.adjudicated", "ruling.withdrawn"]).order_by("pk")
    assert [event.details for event in events] == [{"item": first, "answer": "trust"}, {"item": first, "was": "trust"}]


def test_adjudication_rejects_stale_version_token(lead):
    project, (_, item, *_) = create_project_with_ties(lead)
    adjudications.adjudicate_item(project, item, build_label_answer(SCHEME, "joy"), lead, replaces="")
    with pytest.raises(UserError, match="has changed since you opened it"):
        adjudications.adjudicate_item(project, item, build_label_answer(SCHEME, "fear"), lead, replaces="")
    version_token = get_adjudication_case(project, project.items.get(pk=item)).stamp
    adjudications.adjudicate_item(project, item, build_label_answer(SCHEME, "fear"), lead, replaces=version_token)
    assert get_result(project, item)[1] == "fear"


def test_extra_judgment_resolves_tie(lead):
    project, (_, item, other, _) = create_project_with_ties(lead)
    for item_id in (item, other):
        adjudications.request_more_judgments(project, item_id, 1, lead)
    assert count_adjudication_queue(project) == 1
    adjudications.cancel_requested_judgments(project, other, 1, lead)
    newcomer = Annotator(project)
    lease = newcomer.next()
    assert [leased_item.item_id for leased_item in lease.shown] == [item]
    with pytest.raises(UserError, match="handed it already"):
        adjudications.cancel_requested_judgments(project, item, 1, lead)
    assert isinstance(newcomer.submit(lease, lambda _: "fear").next, NoWorkReason)
    assert (get_result(project, item), count_adjudication_queue(project)) == (("decided", "fear", "agreed"), 2)


def test_review_flag_stays_queued_until_adjudicated(lead):
    project, (agreed, split, *_) = create_project_with_ties(lead)
    other_project_item_id = make_project(1).items.get().pk
    assert review_flags.flag_items(project, [agreed, split, other_project_item_id], "The model says fear.", lead) == 2
    assert (
        review_flags.flag_items(project, [agreed], "Again.", lead),
        count_adjudication_queue(project),
        get_adjacent_item_id(project),
    ) == (
        0,
        4,
        agreed,
    )
    adjudications.adjudicate_item(project, agreed, build_label_answer(SCHEME, "fear"), lead)
    assert review_flags.get_flagged_item_ids(project, [agreed, split, other_project_item_id]) == {split}


def test_adjudication_ignores_default_for_tie_and_allows_omitted_attribute(tmp_path):
    (tmp_path / "task.dtd").write_text(
        '<!ELEMENT CUE ( #PCDATA ) >\n<!ATTLIST CUE tone ( good | bad ) #IMPLIED "good" >\n'
        "<!ATTLIST CUE kind ( word | phrase ) #REQUIRED >"
    )
    for name, tone in (("ana", "good"), ("bo", "bad")):
        write_mae_file(tmp_path, f'<CUE id="C0" spans="2~6" tone="{tone}" />', name=f"deal_{name}.xml")
    project = import_annotations("deal", [tmp_path], "mae").project
    case = get_adjudication_case(project, project.items.get())
    assert case.ties == [("fair", "CUE", "tone", ("bad", "good"), 0)]
    with pytest.raises(UserError, match="Choose a value for tone"):
        adjudications.adjudicate_item(project, case.item.pk, case.start, None)
    chosen = [{"layer": "CUE", "ranges": [[2, 6]], "attributes": {"tone": "bad"}}]
    assert adjudications.adjudicate_item(project, case.item.pk, chosen, None)[0].attributes == {"tone": "bad"}


def test_adjudication_api_flags_adjudicates_and_withdraws(client, lead):
    project, (agreed, item, *_) = create_project_with_ties(lead)
    client.force_login(lead)
    queue, adjudication_url = (
        reverse("api-disagreements", args=[project.pk]),
        reverse("api-ruling", args=[project.pk, item]),
    )
    assert client.post(queue, {"items": [agreed], "reason": "Odd."}, "application/json").json() == {"added": 1}
    assert [row["doubt"] for row in client.get(queue).json()["results"]] == ["Odd.", None, None, None]
    assert client.put(adjudication_url, {"label": "glee"}, "application/json").status_code == 400
    case = client.put(adjudication_url, {"label": "Joy"}, "application/json").json()
    assert (case["decided"], case["answer"][0]["attributes"], len(case["judgments"])) == (
        "adjudicated",
        {"label": "joy"},
        3,
    )
    assert client.delete(adjudication_url).json()["decided"] == ""

    other_project_url = reverse("api-ruling", args=[project.pk, make_project(1).items.get().pk])
    assert client.put(other_project_url, {"label": "joy"}, "application/json").status_code == 404
    client.force_login(make_user("other"))
    assert client.put(adjudication_url, {"label": "joy"}, "application/json").status_code == 404


def test_adjudication_pages_have_constant_query_count(client, lead):
    client.force_login(lead)
    counts = []
    for size in (4, 60):
        project, ids = create_project_with_ties(lead, size)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(reverse("project-adjudicate", args=[project.pk])).status_code == 200
            assert client.get(reverse("project-adjudicate-item", args=[project.pk, ids[2]])).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_adjudication_queue_paginates_in_both_directions(client, lead, monkeypatch):
    project = make_project(130, lead=lead)
    ids = list(project.items.order_by("pk").values_list("pk", flat=True))
    project.items.update(status="finished")
    Result.objects.bulk_create(
        Result(item_id=pk, project=project, state="split", counted=3, agreeing=1) for pk in ids[::2]
    )
    review_flags.flag_items(project, ids[1:-10:2], "Odd.", lead)
    queued_ids = sorted(ids[::2] + ids[1:-10:2])
    client.force_login(lead)
    api, page_url = (reverse(name, args=[project.pk]) for name in ("api-disagreements", "project-adjudicate"))

    pages = [client.get(api, {"size": 50}).json()]
    while pages[-1]["next"]:
        pages.append(client.get(pages[-1]["next"]).json())
    assert [row["id"] for page in pages for row in page["results"]] == queued_ids
    assert [client.get(page["previous"]).json() for page in pages[1:]] == pages[:-1]

    for query, link_attribute, step in (("", "next_url", 1), ("?before=end", "previous_url", -1)):
        visited_ids = []
        while not visited_ids or query:
            page = client.get(page_url + query).context["page"]
            visited_ids, query = visited_ids + [item.pk for item in page][::step], getattr(page, link_attribute)
        assert visited_ids == queued_ids[::step]

    assert "125 waiting" in client.get(page_url).text
    for module in ("quality.selectors.adjudication_queue", "crowdgold_core.ui.formatting"):
        monkeypatch.setattr(f"{module}.MAX_EXACT_COUNT", 20)
    assert "20+ waiting" in client.get(page_url).text
    assert count_adjudication_queue(project, exact=True) == 125


@pytest.mark.parametrize("name", ["api-disagreements", "api-workers"])
@pytest.mark.parametrize("position", ["abc", "9" * 30])
def test_pagination_rejects_invalid_cursor(client, lead, name, position):
    client.force_login(lead)
    cursor = base64.b64encode(f"p={position}".encode()).decode()
    response = client.get(reverse(name, args=[make_project(lead=lead).pk]), {"cursor": cursor})
    assert (response.status_code, "not a place in this list" in response.text) == (400, True)
