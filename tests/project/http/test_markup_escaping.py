"""Markup in user-controlled text is escaped on every reachable page."""

import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

import pytest
from django.test import Client
from django.urls import Resolver404, get_resolver, resolve, reverse

from tests.browser.live_server import open_page_as_user
from tests.browser.work_page import start_work
from tests.factories import full_study

MAX_VISITS_PER_PAGE = 4  # with other ids or filters
INJECTION_SELECTOR = "x-evil, [evil], [href^='javascript:'], [src^='javascript:']"


class InjectionParser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.scripts, self.injected, self.words = [], set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        url = attributes.get("href") or attributes.get("src") or ""
        if tag == "x-evil" or "evil" in attributes or url.startswith("javascript:"):
            self.injected.append(self.get_starttag_text())
        (self.scripts.add if tag == "script" else self.links.append)(url)
        self.words += filter(None, attributes.values())

    def handle_data(self, data):
        self.words.append(data)


def generate_urls(study):
    """Yield every URL whose parameters `study` can supply, whether or not a page links to it."""
    page_resolvers = [resolver for resolver in get_resolver().url_patterns if str(resolver.pattern) != "api/"]
    for pattern in (pattern for resolver in page_resolvers for pattern in resolver.url_patterns):
        parts = pattern.pattern.converters.keys()
        for ids in (study.ids, study.ids | study.span_ids, study.ids | {"item_id": study.ids["gold_id"]}):
            if pattern.name and parts <= ids.keys():
                yield reverse(pattern.name, kwargs={part: ids[part] for part in parts})


def crawl_pages(client, start_urls):
    pending_urls, visited_urls, visits = list(start_urls), set(), Counter()
    for url in pending_urls:
        try:
            name = resolve(urlsplit(url).path).url_name
        except Resolver404:
            continue
        page_key = name, *re.findall(r"[?&](\w+)=", url)
        if url in visited_urls or visits[page_key] >= MAX_VISITS_PER_PAGE:
            continue
        visited_urls.add(url)
        visits[page_key] += 1
        response = client.get(url)
        if response.get("Content-Type", "").startswith(("text/html", "image/svg")) and not response.streaming:
            page = InjectionParser(response.text)
            links = (urljoin(url, link).partition("#")[0] for link in [*page.links, response.get("Location", "")])
            pending_urls += [link for link in links if link.startswith("/")]
            yield name, url, response.status_code, page


def test_injection_parser_detects_unescaped_markup():
    for template in ("<p>{}</p>", '<a title="{}">', "<title>{}</title>", "<script>{}</script>"):
        assert InjectionParser(template.format(full_study.build_markup("text"))).injected


@pytest.mark.sqlite
def test_markup_is_escaped_on_every_page(transactional_db, admin, live_server, page):
    study = full_study.create_full_study(admin)
    search = f"?q={full_study.build_markup('text')}"
    searches = [url + search for url in generate_urls(study)]
    pages = [*crawl_pages(study.client, [*generate_urls(study), *searches]), *crawl_pages(Client(), study.links)]
    assert {url: parsed_page.injected for _, url, _, parsed_page in pages if parsed_page.injected} == {}

    # Every markup source was rendered somewhere, so the crawl covered each one.
    rendered_text = " ".join(word for *_, parsed_page in pages for word in parsed_page.words)
    assert {source for source in full_study.MARKUP_SOURCES if f"id={source}" not in rendered_text} == set()

    # Pages with their own script render more content in the browser.
    common_scripts = set.intersection(*(parsed_page.scripts for _, _, status, parsed_page in pages if status == 200))
    scripted_urls = {
        (name, frozenset(parsed_page.scripts)): url
        for name, url, status, parsed_page in reversed(pages)
        if status == 200 and parsed_page.scripts - common_scripts - {""} and name != "api-docs"
    }
    open_page_as_user(page, live_server, admin, "/")
    for url in scripted_urls.values():
        page.goto(live_server.url + url, wait_until="networkidle")
        assert page.locator(INJECTION_SELECTOR).count() == 0, url
    for ids in (study.ids, study.span_ids):
        page.goto(live_server.url + reverse("work", args=[ids["project_id"]]))
        page.wait_for_selector("#work:is([data-state=guidelines], [data-state=working])")
        if page.get_attribute("#work", "data-state") == "guidelines":
            start_work(page)
        assert "x-evil" in page.inner_text("#work") and page.locator(INJECTION_SELECTOR).count() == 0
