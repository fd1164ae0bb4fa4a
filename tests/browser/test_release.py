import pytest
from playwright.sync_api import expect

from annotation.services.projects import create_items, create_project
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.progress import ignore_progress
from tests.browser.live_server import open_page_as_user
from tests.factories.projects import SCHEME, Annotator, make_project
from tests.helpers.environment import assert_accessible

pytestmark = pytest.mark.sqlite


def test_release_page_builds_verifiable_archive_of_two_projects(live_server, transactional_db, page, lead):
    project = make_project(20, gold=12, lead=lead, name="Feelings")
    open_page_as_user(page, live_server, lead, f"/projects/{project.pk}/export/")
    page.get_by_role("link", name="Release", exact=True).click()
    expect(page.get_by_role("heading", name="Nothing to release yet")).to_be_visible()

    second = create_project("Second <opinion>", project.corpus, SCHEME, "sentence", lead, judgments=1)
    create_items(second)
    for entry in (project, project, project, second):
        Annotator(entry).work()
    page.reload()
    page.get_by_label("Second <opinion>").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Make a release").click()
    run_pending_tasks()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download feelings-release.zip").click()
    archive_path = download.value.path().with_suffix(".zip")
    download.value.save_as(archive_path)
    verification = verify_release(archive_path, ignore_progress)
    assert verification.differences == []
    assert {entry.folder: entry.counts["decided"] for entry in verification.summaries} == {
        "feelings": 20,
        "second-opinion": 20,
    }

    page.get_by_role("link", name="Continue").click()
    expect(page.get_by_label("Fingerprint")).to_have_value(verification.fingerprint)
    expect(page.get_by_text("The gold pool held 12 items. We graded 3 workers on gold")).to_be_visible()
    assert_accessible(page)
