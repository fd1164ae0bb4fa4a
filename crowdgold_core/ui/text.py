"""Renders user-supplied text as escaped HTML."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


def underlined(text: str, ranges: Iterable[Sequence[int]] | None) -> SafeString:
    """Render `text` with the code-point `ranges` underlined."""
    fragments, offset = [], 0
    for start, end in sorted(map(tuple, ranges or ())):
        start = max(start, offset)
        if end > start:
            fragments.append(f'{escape(text[offset:start])}<u class="clause">{escape(text[start:end])}</u>')
            offset = end
    return mark_safe("".join(fragments) + escape(text[offset:]))


def markdown(source: str) -> SafeString:
    """Render the Markdown `source` with HTML and images disabled.

    Its top-level headings become h3, below the page's h2.
    """
    parser = _get_markdown_parser()
    tokens = parser.parse(source)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    top_level = min((int(token.tag[1]) for token in headings), default=0)
    for token in headings:
        token.tag = f"h{min(int(token.tag[1]) - top_level + 3, 6)}"
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the content security policy would block
    return mark_safe(parser.renderer.render(tokens, parser.options, {}))


@cache
def _get_markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").disable("image")


def in_words(code: str) -> str:
    """Replace the separators in a `code` such as "worker.link-renewed" with spaces."""
    return code.translate(str.maketrans("._-", "   "))


def before_and_after(value: object) -> str:
    """Format an audit log detail. A two-element list is a change, shown as "old → new"."""
    return " → ".join(map(str, value)) if isinstance(value, list) and len(value) == 2 else str(value)
