"""SBHM and CBHM, laid out as Tafreshi and Diab released theirs: tab-separated, with no header and no quoting."""

import re
from collections.abc import Iterable
from pathlib import Path

from crowdgold_core.formats.results.entries import CorpusEntry

# So that a program written for the released files reads these unchanged.
RELEASED_SPELLING = {"no-emotion": "noemotion", "other-emotion": "other"}
LINE_BREAK_PATTERN = re.compile("\r\n|[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")


def write_paper_layout(path: Path, decided: Iterable[CorpusEntry]) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for count, entry in enumerate(decided, 1):
            file.write(format_paper_line(entry, count))
    return count


def format_paper_line(entry: CorpusEntry, number: int) -> str:
    label = entry.judged.outcome.label
    cells = [entry.id, entry.text, RELEASED_SPELLING.get(label, label), entry.judged.genre]
    if entry.ranges:
        cells.insert(0, str(number))
    return "\t".join(LINE_BREAK_PATTERN.sub(" ", cell) for cell in cells) + "\n"
