"""A page object for the standalone span editor, with the real scripts, styles, content security policy and checks but
no server.
"""

import msgspec

from annotation.services import span_checks
from crowdgold.http.middleware import CONTENT_SECURITY_POLICY
from crowdgold_core.schemes.loading import load_scheme
from crowdgold_core.schemes.validation import validate_answer
from tests.helpers.environment import REPOSITORY_ROOT

ORIGIN = "http://localhost"
PAGE_HTML = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Editor</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="/static/css/crowdgold.css"><link rel="stylesheet" href="/static/css/spans.css">
<main><h1>Editor</h1><div id="here"></div></main>"""
START_EDITOR_SCRIPT = """async (options) => {
  const { createEditor } = await import("/static/js/spans/editor.js");
  window.editor?.destroy();
  window.editor = createEditor(document.querySelector("#here"), options);
  editor.focus();
}"""
# Returns the viewport coordinates of a text range's center, using UTF-16 offsets.
TEXT_CENTER_SCRIPT = """([words, offset]) => {
  const node = [...document.querySelectorAll(".spans-text p")].find((p) => p.textContent.includes(words)).firstChild;
  const range = new Range();
  range.setStart(node, node.data.indexOf(words) + (offset ?? 0));
  range.setEnd(node, node.data.indexOf(words) + (offset === null ? words.length : offset + 1));
  const { x, y, width, height } = range.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""


class SpanPage:
    def __init__(self, page):
        self.page = page
        page.route("**/*", self._handle_route)
        page.goto(ORIGIN)

    def _handle_route(self, route):
        path = route.request.url.removeprefix(ORIGIN)
        if path.startswith("/static/"):
            route.fulfill(path=REPOSITORY_ROOT / path[1:])
        elif path == "/check":
            request_body = route.request.post_data_json
            answer = validate_answer(self.scheme, request_body["answer"], request_body["text"], lenient=True)
            route.fulfill(
                body=msgspec.json.encode(
                    span_checks.check_answer(self.scheme, request_body["text"], request_body["language"], answer)
                )
            )
        else:
            route.fulfill(
                body=PAGE_HTML, content_type="text/html", headers={"Content-Security-Policy": CONTENT_SECURITY_POLICY}
            )

    def _build_options(self, text, scheme, options):
        self.text, self.scheme = text, scheme or load_scheme("sentiml")
        return msgspec.json.decode(
            msgspec.json.encode({"scheme": self.scheme, "text": text, "language": "en"} | options)
        )

    def open(self, text, scheme=None, **options):
        self.page.evaluate(START_EDITOR_SCRIPT, self._build_options(text, scheme, options))
        return self

    def draw(self, function, text, scheme=None, **options):
        script = "async ([name, options]) => void (await import('/static/js/spans/difference.js'))[name](here, options)"
        self.page.evaluate(script, [function, self._build_options(text, scheme, options)])

    def press(self, keys):
        press_key_sequence(self.page, keys)

    def get_text_center(self, words, offset=None):
        return self.page.evaluate(TEXT_CENTER_SCRIPT, [words, offset])

    def click(self, words):
        self.page.mouse.click(*self.get_text_center(words))

    @property
    def answer(self):
        return self.page.evaluate("editor.getAnswer()")

    @property
    def span_texts(self):
        """The text of each span, sliced in Python by code point offsets."""
        return [
            "…".join(self.text[start:end] for start, end in mark["ranges"]) for mark in self.answer if "ranges" in mark
        ]


def press_key_sequence(page, keys):
    """Press the space-separated `keys`, given as Playwright key names or arrow symbols."""
    for key in keys.split():
        for symbol, name in {"→": "ArrowRight", "←": "ArrowLeft", "↑": "ArrowUp", "↓": "ArrowDown"}.items():
            key = key.replace(symbol, name)
        page.keyboard.press(key)
