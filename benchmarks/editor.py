"""Measures the span editor's key-to-paint latency in Chromium, with 500 words, 200 spans and 100 links.

Run from the repository root: `python -m benchmarks.editor [SCALE]`, where SCALE multiplies those counts.
"""

import os
import shutil
import sys
from random import Random
from statistics import median, quantiles

import django

TARGET_MS = 50
ROUNDS = 30
WORDS = [
    "the",
    "a",
    "cruel",
    "generous",
    "plan",
    "city",
    "people",
    "taxes",
    "low-budget",
    "of",
    "and",
    "hurts",
    "helps",
    "slowly",
    "freedom",
    "against",
]
EDITS = {
    "mark a span": "t",
    "set a value": "p",
    "mark a second span": "m",
    "link them": "g",
    "delete the link": "Delete",
    "undo": "Control+z",
}
# The timer starts at the key event's timestamp and stops in the first task after the next frame is rendered.
PAINT_TIMER_SCRIPT = """addEventListener("keydown", (event) => {
  window.painted = new Promise((resolve) =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - event.timeStamp))));
}, true)"""


def build_dense_annotation(scale: int) -> tuple[str, list[dict[str, object]]]:
    """Return a text and its answer. The text is one paragraph, the worst case: any mark can reflow all the others."""
    rng = Random(1)
    words = rng.choices(WORDS, k=500 * scale)
    starts = [0]
    for word in words:
        starts.append(starts[-1] + len(word) + 1)
    answer: list[dict[str, object]] = []
    for first_index in range(0, len(words), 5):
        for layer, word_index in (
            ("target", first_index + 1),
            ("modifier", min(first_index + rng.choice([2, 3, 7, 13]), len(words) - 1)),
        ):
            answer.append({"layer": layer, "ranges": [[starts[word_index], starts[word_index + 1] - 1]]})
        endpoints = {"target": len(answer) - 2, "modifier": len(answer) - 1}
        answer.append({"layer": "group", "ends": endpoints, "attributes": {"orientation": "positive"}})
    return " ".join(words), answer


def main(scale: int) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    from playwright.sync_api import sync_playwright

    from tests.browser.span_page import SpanPage

    text, answer = build_dense_annotation(scale)
    times: dict[str, list[float]] = {name: [] for name in EDITS}
    cpu_times: dict[str, list[float]] = {name: [] for name in EDITS}  # less sensitive to other processes
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        editor = SpanPage(browser.new_page(viewport={"width": 1280, "height": 900})).open(text, answer=answer)
        editor.page.evaluate(PAINT_TIMER_SCRIPT)
        devtools = editor.page.context.new_cdp_session(editor.page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def get_cpu_ms() -> float:
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        for _ in range(ROUNDS):
            for name, key in EDITS.items():
                cpu_before = get_cpu_ms()
                editor.press(key)
                times[name].append(editor.page.evaluate("painted"))
                cpu_times[name].append(get_cpu_ms() - cpu_before)
            editor.press("Escape" + " →" * 5)
            editor.page.evaluate("painted")
        assert len(editor.answer) == len(answer) + 3 * ROUNDS
    print(f"{500 * scale} words, {200 * scale} spans, {100 * scale} links; ms from key to paint (target {TARGET_MS})")
    print(f"{'edit':20} {'median':>7} {'p95':>7} {'worst':>7} {'CPU':>7}")
    for name, durations in times.items():
        statistics = (median(durations), quantiles(durations, n=20)[-1], max(durations), median(cpu_times[name]))
        print(f"{name:20}", *(f"{statistic:7.1f}" for statistic in statistics))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
