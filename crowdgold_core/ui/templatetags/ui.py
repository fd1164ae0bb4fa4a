"""The filters and tags of docs/developer/pages.md."""

from collections.abc import Sequence

from django.template import Context, Library
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from crowdgold_core.schemes.answers import LABEL_SEPARATOR
from crowdgold_core.ui import formatting, palette, text

register = Library()

register.filter(formatting.number)
register.filter(formatting.capped)
register.filter(formatting.percent)
register.filter(formatting.percent_down)
register.filter(formatting.money)
register.filter(formatting.duration)
register.filter(text.markdown)
register.filter(text.underlined)
register.filter(text.in_words)
register.filter(text.before_and_after)
register.filter(palette.heat)
register.filter(palette.label_color)


@register.filter
def label(names: str | None, labels: Sequence[str] = ()) -> str:
    """Render `names`, one label or several joined by "|", each with its colour."""
    colored_labels = (
        (palette.label_color(name, labels), name) for name in (names or "").split(LABEL_SEPARATOR) if name
    )
    return format_html_join(" ", '<span class="label {}">{}</span>', colored_labels) or formatting.MISSING_VALUE


@register.simple_tag(takes_context=True)
def nav_link(context: Context, url_name: str, caption: object, *extra_prefixes: str) -> str:
    """Render a navigation link.

    It is marked as current if the request path is under its URL or under one of `extra_prefixes`.
    """
    url = reverse(url_name)
    path = getattr(context.get("request"), "path", "")
    is_current = path == url or any(path.startswith(prefix) for prefix in (url, *extra_prefixes) if len(prefix) > 1)
    return format_html('<a href="{}"{}>{}</a>', url, mark_safe(' aria-current="true"' if is_current else ""), caption)
