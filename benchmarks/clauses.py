"""Measures the accuracy and speed of sentence and clause splitting.

Run from the repository root: `python benchmarks/clauses.py`.
"""

import csv
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from corpus.nlp.clauses import locate_clauses
from corpus.nlp.sentences import find_sentence_ranges

SHARED = Path(__file__).resolve().parents[2] / "shared"
COMMAND = [str(Path(sys.executable).with_name("crowdgold")), "clauses", "--splitter", "spacy"]
GENRES = {  # file name prefix patterns
    "news": "20000|A1|Article",
    "letters": r"\d{3}C",
    "email": "(?i)enron|lw1",
    "speech": "sw|Day3|Napier|Polk|Reid|Rind",
}


def measure_accuracy(directory: Path) -> None:
    """Score the splitter on subsets of MASC. Its rules were tuned on the development files."""
    files = sorted((SHARED / "data/trees-masc/mrg").glob("*.mrg"))
    subsets = {"development": files[1::2], "held out": files[::2], "all": files}
    for file in files:
        genre = next((name for name, pattern in GENRES.items() if re.match(pattern, file.name)), "essays and guides")
        subsets.setdefault(genre, []).append(file)
    for name, subset in subsets.items():
        (directory / name).mkdir()
        for file in subset:
            shutil.copy(file, directory / name)
        print(f"MASC, {name}: ", end="", flush=True)
        subprocess.run([sys.executable, SHARED / "tools/score_clauses.py", directory / name, *COMMAND], check=True)


def measure_speed(directory: Path, sentences: list[str]) -> None:
    for size in (len(sentences) // 10, len(sentences)):
        path = directory / "sentences.txt"
        path.write_text("\n".join(sentences[:size]), encoding="utf-8")
        start = time.perf_counter()
        subprocess.run([*COMMAND, path], check=True, stdout=subprocess.DEVNULL)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
        print(f"clauses of {size:,} sentences: {time.perf_counter() - start:.1f} s, peak {peak} MB")
    running_text = " ".join(sentences)
    find_sentence_ranges("Load the language first.", "en")
    for size in (100_000, 1_000_000):
        start = time.perf_counter()
        find_sentence_ranges(running_text[:size], "en")
        print(f"sentences of {size:,} characters: {time.perf_counter() - start:.2f} s")


def measure_clause_alignment(sentences: dict[str, str]) -> None:
    texts = defaultdict(list)
    for row in _read_corpus_rows("clauses.csv"):
        texts[row["sentence_id"]].append(row["text"])
    start = time.perf_counter()
    aligned_clauses = [
        clause
        for sentence_id, clause_texts in texts.items()
        for clause in locate_clauses(sentences.get(sentence_id, ""), clause_texts)
    ]
    print(
        f"located {sum(map(bool, aligned_clauses)):,} of {len(aligned_clauses):,} clauses:"
        f" {time.perf_counter() - start:.1f} s"
    )


def _read_corpus_rows(file_name: str) -> list[dict[str, str]]:
    with (SHARED / "data/emotion-corpus" / file_name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def main() -> None:
    sentences = {row["sentence_id"]: row["text"] for row in _read_corpus_rows("sentences.csv")}
    with tempfile.TemporaryDirectory() as directory:
        measure_speed(Path(directory), list(sentences.values()))
        measure_clause_alignment(sentences)
        measure_accuracy(Path(directory))


if __name__ == "__main__":
    main()
