import pytest
from playwright.sync_api import expect

from crowdgold_core.jobs.services.queue import run_pending_tasks
from tests.browser.live_server import open_page_as_user
from tests.factories.projects import make_project
from tests.helpers.environment import assert_accessible

pytestmark = pytest.mark.sqlite


def test_planner_page_forecasts_and_saves_adaptive_policy(live_server, transactional_db, page, lead):
    project = make_project(60, lead=lead, budget=1)
    open_page_as_user(page, live_server, lead, f"/projects/{project.pk}/planner/")
    page.get_by_label("Workers", exact=True).fill("2")
    page.get_by_role("button", name="Plan", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("need at least 3 workers")

    page.get_by_label("Workers", exact=True).fill("6")
    with page.expect_navigation():
        page.get_by_role("button", name="Plan", exact=True).click()
    run_pending_tasks()
    expect(page.get_by_role("heading", name="Each policy on 60 items")).to_be_visible()
    expect(page.get_by_text("The budget is likely too small.")).to_be_visible()
    expect(page.get_by_text("Add gold.")).to_be_visible()

    page.get_by_label("Policy", exact=True).select_option("adaptive")
    page.get_by_role("button", name="Save the policy").click()
    expect(page.get_by_role("row", name="Adaptive")).to_contain_text("in use")
    assert_accessible(page)
    assert project.items.filter(target=1).count() > 50
