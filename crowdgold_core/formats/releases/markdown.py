"""Users' text as Markdown in which it stays text, also where the reader's renderer allows HTML."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

INLINE_MARKUP = re.compile(r"[\\`*_\[\]>|&~$#]")
BLOCK_MARKER = re.compile(r"\A(?:(?=[-+=]+(?: |\Z))|\d+(?=[.)](?: |\Z)))")
SAFE_DESTINATION = r"(?:https?://|mailto:|#)"
UNSAFE_MARKUP = re.compile(
    rf"(?P<kept>(?<!`)(?P<ticks>`+)(?!`)[^`\n]+(?P=ticks)(?!`)|<https?://[^\s<>]+>|\\[^<])"
    rf"|(?P<angle>\\?<)|!(?=\[)|\](?=[(:](?!\s*{SAFE_DESTINATION}))",
    re.IGNORECASE,
)
CODE_BLOCKS = ("fence", "code_block")


def escape_text(text: str) -> str:
    """Return `text` as one line of Markdown that renders as it was typed."""
    escaped = INLINE_MARKUP.sub(r"\\\g<0>", " ".join(text.split())).replace("<", "&lt;")
    return BLOCK_MARKER.sub(r"\g<0>\\", escaped)


def sanitize_markdown(source: str) -> str:
    """Keep the formatting of `source`, but make text of its HTML, its images and any link that is not to the web."""
    source = re.sub(r"\r\n?", "\n", source).strip()
    code_blocks = [token for token in _create_parser(html=False).parse(source) if token.type in CODE_BLOCKS]
    code_indexes = {index for token in code_blocks for index in range(*token.map or (0, 0))}
    sanitized = "\n".join(
        line if index in code_indexes else UNSAFE_MARKUP.sub(_escape_match, line)
        for index, line in enumerate(source.split("\n"))
    )
    if _is_safe(sanitized):
        return sanitized
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    return f"{fence}text\n{source}\n{fence}"


def build_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows])


def _escape_match(match: re.Match[str]) -> str:
    if match["kept"]:
        return match["kept"]
    if match["angle"]:
        return "&lt;"
    return match[0] + "\\"  # which escapes the bracket or colon that follows


def _create_parser(*, html: bool, tables: bool = True) -> MarkdownIt:
    parser = MarkdownIt("js-default" if tables else "commonmark", {"html": html})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser


def _is_safe(source: str) -> bool:
    """Parse `source` as permissive renderers do. It must also leave no block open that would swallow what follows."""
    for tables in (True, False):
        tokens = _create_parser(html=True, tables=tables).parse(f"{source}\n\n# end")
        if tokens[-1].type != "heading_close" or any(map(_is_unsafe_token, _walk_tokens(tokens))):
            return False
    return True


def _walk_tokens(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from token.children or ()


def _is_unsafe_token(token: Token) -> bool:
    if token.type == "link_open":
        return not re.match(SAFE_DESTINATION, str(token.attrs["href"]), re.IGNORECASE)
    return token.type in ("html_block", "html_inline", "image")
