import pytest
from django.conf import settings
from playwright.sync_api import expect

from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.models import Job
from tests.helpers.environment import PASSWORD, assert_accessible
from tests.project.runtime.conftest import COMMAND_WITH_TEST_TASKS

pytestmark = pytest.mark.sqlite


def create_account(page, link, username):
    page.goto(link)
    assert_accessible(page)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("The password again").fill(PASSWORD)
    page.get_by_role("button", name="Create the account").click()
    expect(page.get_by_role("link", name=username, exact=True)).to_be_visible()


def test_admin_pages_support_setup_invitation_and_job_progress(cli, start_server, new_page):
    cli.command = COMMAND_WITH_TEST_TASKS
    server, page = start_server(cli), new_page()
    create_account(page, server.link, "ada")
    page.get_by_role("link", name="Users").click()
    page.get_by_role("button", name="Make a link").click()
    expect(page.get_by_text("Only this machine can open this link")).to_be_visible()
    assert_accessible(page)

    mobile_page = new_page(viewport={"width": 375, "height": 700})
    create_account(mobile_page, page.get_by_role("textbox", name="Invitation link").input_value(), "grace")
    mobile_page.get_by_role("button", name="Sign out").click()
    grace = User.objects.get(username="grace", role="lead")
    job = Job.objects.create(name="test.hold", title="Export", user=grace, arguments={"until": "go"})
    mobile_page.goto(f"{server.url}/jobs/{job.pk}/")
    mobile_page.get_by_label("Username").fill("Grace")
    mobile_page.get_by_label("Password").fill(PASSWORD)
    mobile_page.get_by_role("button", name="Sign in").click()
    expect(mobile_page.get_by_text("25%")).to_be_visible()
    assert_accessible(mobile_page)
    (settings.FILES / "draft").write_text("finished")
    (settings.FILES / "draft").rename(settings.FILES / "go")
    with mobile_page.expect_download() as download:
        mobile_page.get_by_role("link", name="Download result.txt").click()
    assert download.value.path().read_text() == "finished"

    for path in ("/account/", "/system/", "/audit-log/", "/jobs/"):
        page.goto(server.url + path)
        assert_accessible(page)
    page.goto(f"{server.url}/api/")
    expect(page.get_by_text("/api/me/")).to_be_visible()
