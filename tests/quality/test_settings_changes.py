"""Changes of a project's settings: concurrent edits, previews and removal of the last lead."""

from decimal import Decimal
from html.parser import HTMLParser
from random import Random

import pytest
from click.testing import CliRunner

from annotation.models import Item
from annotation.services.projects import update_project_settings
from crowdgold.cli import main
from crowdgold_core.accounts.services.users import update_user_access
from quality.models import Result
from quality.services.project_settings.preview import preview_settings
from quality.services.recomputation import process_pending_recomputations
from tests.factories.projects import Annotator, get_correct_label, get_wrong_label, make_project
from tests.helpers.environment import make_user

pytestmark = pytest.mark.django_db


class FormParser(HTMLParser):
    """Collects what a browser would submit from each form of a page."""

    def __init__(self, html):
        super().__init__()
        self.forms, self.select_name = [], None
        self.feed(html)

    def handle_starttag(self, tag, attribute_pairs):
        attributes = dict(attribute_pairs)
        is_checkable = attributes.get("type") in ("radio", "checkbox")
        if tag == "form":
            self.forms.append({})
        elif tag == "select":
            self.select_name = attributes["name"]
        elif tag == "option" and "selected" in attributes:
            self.forms[-1][self.select_name] = attributes["value"]
        elif tag == "input" and "name" in attributes and (not is_checkable or "checked" in attributes):
            self.forms[-1][attributes["name"]] = attributes.get("value", "on" if is_checkable else "")


def read_form(response, field_name="name"):
    return next(form for form in FormParser(response.content.decode()).forms if field_name in form)


@pytest.fixture
def project(client, lead):
    client.force_login(lead)
    return make_project(12, gold=10, lead=lead, judgments=1)


@pytest.fixture
def finished_project(project):
    """One worker, who missed one gold of the quiz, has judged all 12 items."""
    choices = iter([get_wrong_label])
    Annotator(project, "ana").work(lambda text: next(choices, get_correct_label)(text))
    return project


def count_open_items(project):
    process_pending_recomputations(project)
    return project.items.filter(status=Item.Status.OPEN).count()


def test_concurrent_edits_of_different_settings_are_merged(client, project):
    path = f"/projects/{project.pk}/settings/"
    form = read_form(client.get(path))
    assert client.post(path, form | {"budget": "5", "crowd": "public"}).status_code == 302
    assert client.post(path, form | {"name": "renamed"}).status_code == 302
    project.refresh_from_db()
    assert (project.name, project.budget, project.crowd) == ("renamed", Decimal(5), "public")


def test_concurrent_edits_of_one_setting_conflict_and_keep_input(client, project):
    path = f"/projects/{project.pk}/settings/"
    form = read_form(client.get(path))
    client.post(path, form | {"budget": "5", "max_hits": "9"})
    conflict = client.post(path, form | {"budget": "7", "name": "renamed"})
    assert conflict.status_code == 400
    assert "Someone changed this to “5" in conflict.content.decode()
    project.refresh_from_db()
    assert (project.budget, project.name == "renamed") == (Decimal(5), False)

    merged_form = read_form(conflict)
    assert (merged_form["budget"], merged_form["name"], merged_form["max_hits"]) == ("7", "renamed", "9")
    assert client.post(path, merged_form).status_code == 302
    project.refresh_from_db()
    assert (project.name, project.budget, project.max_hits) == ("renamed", Decimal(7), 9)


def test_resubmitted_invalid_form_preserves_concurrent_change(client, project):
    path = f"/projects/{project.pk}/settings/"
    form = read_form(client.get(path))
    update_project_settings(project, None, budget=Decimal(5))
    invalid = client.post(path, form | {"lease_minutes": "0"})
    assert client.post(path, read_form(invalid) | {"lease_minutes": "3"}).status_code == 302
    project.refresh_from_db()
    assert (project.lease_minutes, project.budget) == (3, Decimal(5))


def test_higher_threshold_is_previewed_in_browser_before_it_applies(client, finished_project):
    path = f"/projects/{finished_project.pk}/settings/"
    page = client.post(path, read_form(client.get(path)) | {"threshold": "99", "name": "renamed"})
    preview = page.context["preview"]
    assert (preview.reopened, preview.lost, page.context["consequences"]["tainted"]) == (12, 12, 1)
    assert count_open_items(finished_project) == 0
    assert read_form(client.post(path, read_form(page) | {"edit": "1"}))["threshold"] == "99"
    assert client.post(path, read_form(page) | {"stamp": preview.stamp, "threshold": "98"}).context["is_outdated"]
    assert count_open_items(finished_project) == 0

    assert client.post(path, read_form(page) | {"stamp": preview.stamp}).status_code == 302
    finished_project.refresh_from_db()
    assert (finished_project.threshold, finished_project.name) == (99, "renamed")
    assert count_open_items(finished_project) == 12


def test_api_previews_change_and_rejects_outdated_version_token(client, finished_project):
    def patch_project(**body):
        return client.patch(f"/api/projects/{finished_project.pk}/", body, "application/json")

    response = patch_project(threshold=99, preview=True).json()
    effects = response["effects"]
    assert (response["threshold"], effects["reopened"], effects["extra_judgments"]) == (70, 12, 12)
    assert [(worker["name"], worker["after"]["tainted"]) for worker in effects["workers"]] == [("ana", True)]
    assert patch_project(budget="0.01", preview=True).status_code == 400
    assert "Preview it again" in patch_project(threshold=71, stamp=effects["stamp"]).json()["detail"]
    assert count_open_items(finished_project) == 0
    assert patch_project(threshold=99, stamp=effects["stamp"]).json()["threshold"] == 99


def test_dry_run_prints_effects_and_changes_nothing(finished_project):
    output = CliRunner().invoke(main, ["project", "set", finished_project.name, "--judgments", "3", "--dry-run"]).stdout
    assert "judgments: 1 -> 3\n" in output
    assert "Items: 12 reopened, 0 finished.\nJudgments still to buy: +24.\n" in output
    assert count_open_items(finished_project) == 0


def test_limit_cannot_be_set_and_lifted_at_once(project):
    result = CliRunner().invoke(main, ["project", "set", project.name, "--budget", "5", "--lift", "budget"])
    assert (result.exit_code, "not both" in result.stderr) == (2, True)


def read_state(project):
    process_pending_recomputations(project)
    labels = dict(Result.objects.filter(project=project, state="decided").values_list("item", "label"))
    items = project.items.exclude(status=Item.Status.ASIDE)
    shortfalls = {}
    for item in items:
        vote_count = item.judgments.filter(credit=None, worker__tainted=False).count()
        shortfalls[item.pk] = max(0, item.target - vote_count)
    workers = {worker.pk: (worker.tainted, worker.state) for worker in project.workers.all()}
    return labels, shortfalls, workers


@pytest.mark.sqlite
def test_preview_matches_effects_of_change():
    rng, project = Random(3), make_project(40, gold=20)
    for accuracy in (1, 0.95, 0.9, 0.8, 0.75):
        annotator = Annotator(project)
        annotator.work(
            lambda text, accuracy=accuracy: (
                get_correct_label(text) if rng.random() < accuracy else get_wrong_label(text)
            ),
            hits=6,
        )
    choices = {
        "threshold": [50, 70, 85, 100],
        "judgments": [1, 2, 3, 5],
        "policy": ["default", "paper"],
        "aggregation": ["acc2", "majority"],
        "crowd": ["team", "public"],
    }
    previews = []
    for _ in range(12):
        settings = {name: rng.choice(choices[name]) for name in rng.sample(sorted(choices), 2)}
        old_labels, old_shortfalls, old_workers = read_state(project)
        previews.append(preview := preview_settings(project, settings))
        update_project_settings(project, None, **settings)
        labels, shortfalls, workers = read_state(project)
        assert preview.gained == len(labels.keys() - old_labels.keys()), settings
        assert preview.lost == len(old_labels.keys() - labels.keys()), settings
        assert preview.changed == sum(labels[pk] != old_labels[pk] for pk in labels.keys() & old_labels.keys())
        assert preview.reopened == sum(shortfalls[pk] > 0 == old_shortfalls[pk] for pk in shortfalls), settings
        assert preview.extra_judgments == sum(shortfalls.values()) - sum(old_shortfalls.values()), settings
        assert {after.pk: (after.tainted, after.state) for _, after in preview.workers} == dict(
            workers.items() - old_workers.items()
        )
    assert any(preview.workers and preview.reopened and preview.lost for preview in previews)


def test_last_lead_cannot_be_removed(client, project, lead, admin):
    client.force_login(admin)
    path, suspended = f"/api/projects/{project.pk}/leads/", make_user("suspended", "lead")
    project.leads.add(suspended)
    update_user_access(admin, suspended, role="lead", is_active=False)
    assert "only lead" in client.delete(f"{path}?username=lead").json()["detail"]
    client.post(f"/projects/{project.pk}/settings/leads/", {"remove": "lead"})
    assert lead in project.leads.all()
    client.post(path, {"username": "admin"})
    assert client.delete(f"{path}?username=lead").status_code == 204


def test_preview_counts_no_label_for_gold_outside_the_corpus():
    project = make_project(4, gold=5)
    contradicted_text = project.gold.order_by("pk").first().text
    for _ in range(3):
        Annotator(project).work(
            lambda text: get_wrong_label(text) if text == contradicted_text else get_correct_label(text)
        )
    preview = preview_settings(project, {"threshold": 99})
    assert (preview.gained, preview.lost) == (0, 4)
