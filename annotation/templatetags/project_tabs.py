"""The navigation tabs of a project's pages."""

from typing import Any, NamedTuple

from django import template
from django.urls import reverse

from annotation.models import Project

register = template.Library()

# Each tab's pages, as (title, URL name). The tab itself leads to the first.
TABS = {
    "Overview": [("Overview", "project")],
    "Planner": [("Planner", "project-planner")],
    "Results": [
        ("Labels", "project-labels"),
        ("Agreement", "project-agreement"),
        ("Spans and links", "project-spans"),
        ("Earlier annotation", "project-earlier"),
        ("Time and money", "project-throughput"),
    ],
    "Items": [
        ("All items", "project-items"),
        ("Disagreements", "project-adjudicate"),
        ("Feedback", "project-feedback"),
    ],
    "Gold": [("Pool", "project-gold"), ("Audit", "project-gold-audit")],
    "Workers": [("Workers", "project-workers"), ("Invite", "project-entrances"), ("Pay", "project-pay")],
    "Export": [("Files", "project-export"), ("Release", "project-release"), ("Models", "project-models")],
    "Settings": [
        ("Rules", "project-settings"),
        ("Labels and guidelines", "project-scheme"),
        ("History", "project-history"),
    ],
}
LABEL_ONLY_PAGES = {"project-labels", "project-agreement", "project-earlier", "project-models", "project-planner"}
SPAN_ONLY_PAGES = {"project-spans"}


class TabLink(NamedTuple):
    title: str
    url: str
    current: bool


@register.inclusion_tag("annotation/project_tabs.html", takes_context=True)
def project_tabs(context: template.Context, project: Project) -> dict[str, Any]:
    """Render the tabs of `project`. The current page is the one whose URL is the longest prefix of the request path."""
    hidden_pages = SPAN_ONLY_PAGES if project.scheme.label_attribute else LABEL_ONLY_PAGES
    pages_by_tab = {
        tab: [(title, reverse(name, args=[project.pk])) for title, name in pages if name not in hidden_pages]
        for tab, pages in TABS.items()
    }
    urls = (url for pages in pages_by_tab.values() for _, url in pages)
    current_url = max((url for url in urls if context["request"].path.startswith(url)), key=len, default="")
    tabs, subtabs = [], []
    for tab, pages in pages_by_tab.items():
        links = [TabLink(title, url, url == current_url) for title, url in pages]
        is_current = any(link.current for link in links)
        tabs += [TabLink(tab, link.url, is_current) for link in links[:1]]
        if is_current and len(links) > 1:
            subtabs = links
    return {"tabs": tabs, "pills": subtabs}
