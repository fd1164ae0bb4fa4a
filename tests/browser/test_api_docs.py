import pytest
from playwright.sync_api import expect

from tests.browser.live_server import open_page_as_user

pytestmark = pytest.mark.sqlite


def test_api_docs_page_executes_requests_without_external_hosts(live_server, transactional_db, page, lead):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    open_page_as_user(page, live_server, lead, "/api/")
    page.locator(".opblock-post", has=page.locator('[data-path="/api/corpora/"]')).click()
    page.get_by_role("button", name="Try it out").click()
    page.locator("textarea.body-param__text").fill('{"name": "from the docs"}')
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table .response .response-col_status")).to_have_text("201")
    assert lead.corpora.get().name == "from the docs"
    assert [url for url in requested_urls if not url.startswith((live_server.url, "data:"))] == []
