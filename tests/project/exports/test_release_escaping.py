"""Tests that user-supplied text is escaped in a release's Markdown, LaTeX and CSV."""

import csv
import re
from html import unescape
from random import Random

import pytest
from markdown_it import MarkdownIt

from annotation.services.projects import create_items, create_project
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold_core.formats.releases.markdown import escape_text, sanitize_markdown
from crowdgold_core.formats.releases.tokens import find_value_differences
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from tests.factories.projects import Annotator

ACTIVE_HTML = re.compile(
    r"<(?!/?(p|h\d|ul|ol|li|em|strong|s|code|pre|blockquote|hr|br|table|t[a-z]+|a)\b)|"
    r"<a (?!href=\"(https?:|mailto:|#|DATA_))"
)
GUIDELINES = [
    "<script>alert(1)</script>",
    "A <img src=x onerror=alert(1)> B",
    "[a](javascript:alert(1)) [b]( JaVaScRiPt:alert(1)) [c](<javascript:alert(1)>) [d](&#106;avascript:alert(1))",
    "[a]\n\n[a]: javascript:alert(1)",
    "[a]\n\n[a]:\n  data:text/html,x",
    "<javascript:alert(1)>",
    "![tracker](https://example.org/pixel.png)",
    "<!-- hides the rest",
    "`` ` `` <b>x</b> `",
    "| a | b |\n|---|---|\n| `x|<i>y` | z |",
    "```\nnever closed <b>",
    "\\\\<b>x</b> \\<i>",
]
FRAGMENTS = [
    *("<b>", "</b>", "`", "``", "```", "\n", "\n\n", "    ", "\\", "[a]", "(javascript:x)", ": javascript:x", "!", "|"),
    *("|-|-|", "> ", "- ", "# ", "1. ", "2", "-", ".", ",", "&lt;", "&", "<", "=", "_", "*", "x", " ", "(https://a.b)"),
]


def render_permissively(source):
    """Render `source` like a Markdown viewer that allows HTML and every link scheme."""
    parser = MarkdownIt("js-default", {"html": True})
    parser.validateLink = lambda url: True
    return parser.render(source)


def get_visible_text(source):
    return " ".join(unescape(re.sub("<[^>]*>", "", render_permissively(source))).split())


@pytest.mark.parametrize("source", GUIDELINES)
def test_sanitize_markdown_leaves_no_html_image_or_script_link(source):
    rendered = render_permissively(sanitize_markdown(source) + "\n\n## Labels")

    assert not ACTIVE_HTML.search(rendered)
    assert rendered.endswith("<h2>Labels</h2>\n")


def test_sanitize_markdown_keeps_formatting_and_escapes_markup():
    formatted = "# Rules\n\n*Read* [this](https://example.org/a) and `<tag>`.\n\n```xml\n<tag/>\n```\n\n> 1. Quoted"
    markup = "Type <b>x</b> or [go](javascript:go())."

    assert sanitize_markdown(formatted) == formatted
    assert render_permissively(sanitize_markdown(f"{formatted}\n\n{markup}")).startswith(render_permissively(formatted))
    assert get_visible_text(sanitize_markdown(markup)) == markup


def test_escaped_random_text_is_inert_and_verifies():
    rng = Random(1)
    for _ in range(1_000):
        source = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 10)))
        sanitized, escaped = sanitize_markdown(source), escape_text(source)

        assert not ACTIVE_HTML.search(render_permissively(sanitized)), source
        assert get_visible_text(escaped) == " ".join(source.split()), source
        for text in (sanitized, escaped):
            assert not any(find_value_differences(enumerate(text.split("\n")), [source])), source


@pytest.mark.django_db
def test_release_keeps_every_user_text_inert_and_verifies(tmp_path):
    markup = "=1+1 <img src=x> [a](javascript:b) \\input{x} & 5%"
    labels = (AttributeValue("+ <b>", markup, markup), AttributeValue("-1", markup))
    layer = Layer("<layer>", attributes=(Attribute("<question>", labels, help=f"# {markup}"),), help=f"- {markup}")
    scheme = Scheme(markup, (layer,), markup, "\n\n".join(GUIDELINES[:7]))
    corpus = create_corpus(markup)
    add_texts(corpus, [(f"@{n}", f"={n}+1", markup if n else "-2 <i>", {}) for n in range(4)])
    corpus.refresh_from_db()
    project = create_project(markup, corpus, scheme, "sentence", judgments=2, currency="<i>")
    create_items(project)
    for _ in range(2):
        Annotator(project).work(lambda text: labels[int(text[1]) % 2].name)
    root = tmp_path / "release"
    create_release([project], root)

    assert verify_release(root, ignore_progress).differences == []
    for path in root.rglob("*.md"):
        source = re.sub("<!-- authors: .* -->", "", path.read_text())
        assert not ACTIVE_HTML.search(render_permissively(source)), path
        assert markup in get_visible_text(source), path
    commands = {command for path in root.rglob("*.tex") for command in re.findall(r"\\([a-z]+)", path.read_text())}
    assert commands <= {
        "begin",
        "end",
        "centering",
        "hline",
        "caption",
        "label",
        "textbackslash",
        "textless",
        "textgreater",
    }
    for path in root.rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert [cell for cell in cells if re.match(r"[=+@-]", cell) and not re.fullmatch(r"-[\d.]+", cell)] == []
