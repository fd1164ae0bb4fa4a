"""Optional text cleaning at import. It never runs later, because annotations store offsets into the text."""

import html
import re

_AUDIENCE_SOUNDS = (
    r"(?:applause|applauds?|laughter|laughs?|laughing|cheers|cheering|music|applausi|risate|аплодисменты|смех)"
)
_STAGE_DIRECTION_PATTERN = re.compile(
    rf"[(\[]\s{{0,3}}{_AUDIENCE_SOUNDS}(?:(?:[,.;/& ]|and|e|и|ends){{1,6}}{_AUDIENCE_SOUNDS}?){{0,3}}[)\]]",
    re.IGNORECASE,
)
_NON_CONTENT_PATTERN = re.compile(r"<!--[^<>]*-->|<\?[^<>]*\?>|<!DOCTYPE[^<>]*>|<!\[CDATA\[|\]\]>", re.IGNORECASE)
# Only well-formed tags match: `a < b`, `<3` and <name@example.org> are kept.
_TAG_PATTERN = re.compile(
    r"""</?([A-Za-z][\w:-]*+)(?:\s++[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++))*+\s*+/?>"""
)
_ENTITY_PATTERN = re.compile(r"&(?:[A-Za-z]{2,10}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_INLINE_TAGS = {"a", "b", "i", "u", "em", "strong", "span", "sub", "sup", "font", "small"}
_BLOCK_TAGS = {"p", "div", "li", "h1", "h2", "h3", "h4", "title"}


def clean_text(text: str) -> str:
    """Remove bracketed applause and laughter, XML markup and redundant whitespace from `text`.

    Keep paragraph breaks.
    """
    text = _TAG_PATTERN.sub(_get_tag_replacement, _NON_CONTENT_PATTERN.sub("", text))
    text = _STAGE_DIRECTION_PATTERN.sub(" ", _ENTITY_PATTERN.sub(lambda entity: html.unescape(entity[0]), text))
    lines = "\n".join(" ".join(line.split()) for line in text.splitlines())
    return re.sub(r"\n{3,}", "\n\n", lines).strip()


def _get_tag_replacement(tag: re.Match[str]) -> str:
    name = tag[1].lower()
    return "" if name in _INLINE_TAGS else "\n\n" if name in _BLOCK_TAGS else " "
