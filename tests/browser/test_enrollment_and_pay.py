"""Tests the join page on a mobile viewport, and the lead's payout pages."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotation.services.enrollment.join_links import create_join_link
from tests.browser.live_server import open_page_as_user
from tests.factories.projects import Annotator, make_project
from tests.helpers.environment import assert_accessible
from tests.helpers.participants import ProlificParticipant, create_prolific_link

pytestmark = pytest.mark.sqlite
MOBILE_OPTIONS = {"viewport": {"width": 390, "height": 700}, "has_touch": True}


def test_join_page_shows_consent_first_and_tolerates_double_submit(live_server, new_page):
    project = make_project(10)
    Annotator(project, "Ann")
    link = create_join_link(project, None, consent="We keep your labels for research.\n\n" * 40)[1]
    mobile_page = new_page(**MOBILE_OPTIONS)
    mobile_page.goto(live_server.url + link)
    expect(mobile_page.get_by_role("heading", name="Your consent")).to_be_in_viewport()

    mobile_page.get_by_label("Your name").fill("ann")
    mobile_page.get_by_role("button", name="I agree, and join").click()
    expect(mobile_page.get_by_role("alert")).to_be_in_viewport()
    assert_accessible(mobile_page)

    mobile_page.get_by_label("Your name").fill("Ann B.")
    # The first response sets the cookies but the page remains, as it does while a slow redirect loads.
    mobile_page.evaluate(
        """() => fetch(location.href, {
          method: "POST", redirect: "manual",
          body: new URLSearchParams(new FormData(document.querySelector("main form"))),
        }).then(() => null)"""
    )
    mobile_page.get_by_role("button", name="I agree, and join").click()
    expect(mobile_page).to_have_url(live_server.url + reverse("work", args=[project.pk]))
    assert project.workers.count() == 2


def test_pay_pages_update_submission_and_void_or_confirm_payout(live_server, page, lead):
    project = make_project(40, gold=20, lead=lead)
    link = create_prolific_link(project, base_reward="0.14")
    participant = ProlificParticipant(project, link, "ann").join()
    participant.work(hits=3)
    ProlificParticipant(project, link, "bo", "second study").join().work(hits=4)
    open_page_as_user(page, live_server, lead, reverse("project-pay", args=[project.pk]))

    page.get_by_role("link", name="Submissions and fees").click()
    page.get_by_label(participant.participant_id).check()
    page.get_by_label("Status on the platform").select_option("Timed out")
    page.get_by_role("button", name="Set for the selected").click()
    page.get_by_label("Fee, in percent").fill("33.3")
    page.get_by_role("button", name="Save the fees").click()
    expect(page.get_by_text("Saved the fees")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("link", name="Back to the ledger").click()
    page.get_by_role("button", name="Write 2 bonus files").click()
    for action in ("Void", "Confirm as paid"):
        page.get_by_role("button", name=action).first.click()
        with page.expect_navigation():
            page.get_by_role("alertdialog").get_by_role("button", name=action).click()
    expect(page.get_by_text("is confirmed as paid")).to_be_visible()
    assert_accessible(page)
    payments = project.payouts.order_by("pk").values_list("status", "payments__amount")
    assert [(status, str(amount)) for status, amount in payments] == [("confirmed", "0.21"), ("voided", "0.14")]
