import pytest
from playwright.sync_api import expect

from annotation.services.projects import find_project
from crowdgold.apps.imports.services.projects import import_annotations
from tests.browser.live_server import open_page_as_user
from tests.factories.dashboards import build_project_url, create_finished_project
from tests.factories.projects import Annotator, make_project
from tests.helpers.environment import assert_accessible, get_shared_path

pytestmark = pytest.mark.sqlite


def test_overview_refreshes_automatically(server, page, lead):
    project = make_project(8, lead=lead, judgments=2)
    server.sign_in(page, lead)
    page.goto(server.url + build_project_url("project", project))
    expect(page.get_by_role("heading", name="Get started")).to_be_visible()
    for _ in range(2):
        Annotator(project).work()
    expect(page.locator(".stat", has_text="Fleiss' kappa")).to_contain_text("1.000", timeout=90_000)
    page.get_by_role("link", name="joy: 1", exact=True).click()
    expect(page.get_by_role("region", name="Table of items").locator("tbody tr")).to_have_count(1)


def test_dashboards_are_accessible_and_fit_mobile_viewport(live_server, new_page, lead):
    project, page = create_finished_project(lead, items=24), new_page(viewport={"width": 390, "height": 800})
    judgment = project.judgment_set.filter(worker__name="spammer").first()
    names = ("project", "project-labels", "project-agreement", "project-earlier", "project-throughput", "project-items")
    paths = [build_project_url(name, project) for name in names]
    paths += [
        build_project_url("project-item", project, judgment.item_id),
        build_project_url("project-worker", project, judgment.worker_id),
    ]
    for path in paths:
        open_page_as_user(page, live_server, lead, path)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path


def test_item_page_renders_marks(live_server, page, admin):
    import_annotations("marks", [get_shared_path("data/mae/mae-iaa-5-annotators")], "mae")
    project = find_project("marks")
    open_page_as_user(page, live_server, admin, build_project_url("project-item", project, project.items.first().pk))
    details = page.locator("details").first
    details.locator("summary").click()
    expect(details).to_contain_text(project.items.first().text.split()[0])
