"""Tests that rewording never invalidates a release, and that a changed label or number does, even with regenerated
checksums.
"""

import json
import re
import shutil
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items
from corpus.services.imports import add_texts
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold.cli.commands.verify import command as verify_command
from crowdgold_core.formats.releases import card, documents, methods, statement
from crowdgold_core.formats.releases.checksums import write_checksums
from crowdgold_core.formats.releases.derivation import derive_release
from crowdgold_core.formats.releases.document_comparison import build_document_checks
from crowdgold_core.formats.releases.reader import read_manifest
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.formats.results.entries import CorpusEntry
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.scoring import span_tables
from crowdgold_core.scoring.metrics import accumulator, tables
from crowdgold_core.scoring.rule_versions import CURRENT_RULE_VERSIONS
from tests.factories.projects import Annotator, get_correct_label, get_wrong_label, make_project
from tests.helpers.environment import REPOSITORY_ROOT

SAMPLE_RELEASE = REPOSITORY_ROOT / "tests" / "samples" / "release-format-1.zip"
NUMBER_PATTERN = re.compile(r"(?<![\w.])\d+(\.\d+)?(?!\w)")


@pytest.fixture
def old_release(tmp_path):
    shutil.unpack_archive(SAMPLE_RELEASE, tmp_path)
    return tmp_path / SAMPLE_RELEASE.stem


@pytest.fixture
def project(db):
    project = make_project(12, gold=8, name="study 3", judgments=2)
    Annotator(project).work()
    Annotator(project).work(
        lambda text: get_wrong_label(text) if text.startswith("item 1") else get_correct_label(text)
    )
    return project


@pytest.fixture
def new_release(project, tmp_path):
    create_release([project], tmp_path / "new")
    return tmp_path / "new"


@pytest.fixture(params=["old_release", "new_release"])
def any_release(request, db):
    return request.getfixturevalue(request.param)


def find_differences(root):
    write_checksums(root)
    return verify_release(root, ignore_progress).differences


def replace_text(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8", newline="")


def reword_generators(monkeypatch):
    """Change every title, caption and reason, and reorder, drop and add sentences that hold numbers."""

    def create_table(title, columns, cells, label_columns=range(0)):
        titles = [name if index in label_columns else f"{name.upper()} #9" for index, name in enumerate(columns)]
        rows = [[cell._replace(value="Overall") if cell.data == () else cell for cell in row] for row in cells]
        return original_table(f"Figure 12: {title[::-1]}", titles, rows, label_columns)

    def build_methods(project, seed):
        sentences = original_methods(project, seed).replace(" worker", " rater").split(". ")
        return ". ".join([f"Kappa is {project['figures']['fleiss_kappa']['items']:.2f} items wide", *sentences[:0:-1]])

    original_table, original_methods, original_latex = (
        tables.MetricsTable,
        methods.build_methods_template,
        documents.format_latex_table,
    )
    for module in (tables, span_tables):
        monkeypatch.setattr(module, "MetricsTable", create_table)
    monkeypatch.setattr(statement, "build_methods_template", build_methods)
    monkeypatch.setattr(statement, "AUTHOR_PROMPTS", {"Credits": "Name them."})
    monkeypatch.setattr(card, "FILE_DESCRIPTIONS", [["All files", "Everything"]])
    monkeypatch.setattr(
        documents, "format_latex_table", lambda *args: original_latex(*args).replace(r"\hline", r"\midrule")
    )
    monkeypatch.setattr(accumulator, "NOT_LABEL_SCHEME_REASON", "Not applicable.")
    monkeypatch.setattr("crowdgold_core.scoring.agreement.NO_PAIRS_REASON", "Too few pairs.")
    monkeypatch.setattr(CorpusEntry, "undecided_reason", "pending adjudication")


def test_verify_accepts_older_releases_after_rewording(old_release, new_release, project, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        reword_generators(patch)
        create_release([project], tmp_path / "reworded")
        for root in (old_release, new_release, tmp_path / "reworded"):
            assert verify_release(root, ignore_progress).differences == []

    assert verify_release(tmp_path / "reworded", ignore_progress).differences == []
    reworded_names = {
        path.name
        for path in new_release.rglob("*.*")
        if path.read_bytes() != (tmp_path / "reworded" / path.relative_to(new_release)).read_bytes()
    }
    assert reworded_names >= {
        "README.md",
        "DATA_STATEMENT.md",
        "acc2-by-label.csv",
        "acc2-by-label.tex",
        "undecided.csv",
    }


def test_verify_checks_wording_only_by_checksum(new_release):
    edits = {
        "README.md": ("## Loading", "## How to load it"),
        "study-3/guidelines/version-1.md": ("| Definition |", "| Meaning |"),
        "study-3/tables/acc2-by-label.csv": ("top label of", "items"),
        "study-3/tables/acc2-by-label.tex": ("mean over labels", "macro average"),
        "study-3/undecided.csv": ("no agreement", "tie"),
    }
    for name, (old, new) in edits.items():
        replace_text(new_release / name, old, new)

    differences = verify_release(new_release, ignore_progress).differences
    assert sorted(difference.split(":")[0] for difference in differences) == sorted(edits)
    assert all("its checksum is not" in difference for difference in differences)
    assert find_differences(new_release) == []


def test_a_reworded_statement_verifies_and_is_reported_as_reworded(new_release):
    assert not verify_release(new_release, ignore_progress).is_statement_reworded
    replace_text(new_release / "DATA_STATEMENT.md", "We annotated", "We labelled")

    result = CliRunner().invoke(verify_command, [str(new_release)])
    assert (result.exit_code, "DATA_STATEMENT.md has been reworded" in result.output) == (0, True)


def test_verify_allows_author_sections_without_new_checksums(new_release):
    path = new_release / "DATA_STATEMENT.md"
    path.write_text(re.sub(r"\*\*TO BE FILLED.*", "12 of us.\n\nIn 2031.", path.read_text()), newline="\r\n")

    assert verify_release(new_release, ignore_progress).differences == []


def increment_last_digit(text, match):
    return f"{text[: match.end() - 1]}{(int(match[0][-1]) + 1) % 10}{text[match.end() :]}"


def find_numbers(name, text):
    """Return the regex matches of the numbers in `text`, excluding titles and captions."""
    start, end = 0, len(text)
    if name.endswith(".csv"):
        start = text.index("\n")
    elif name.endswith(".tex"):
        start, end = text.index("\\\\\n"), text.index("\\end{tabular}")
    return list(NUMBER_PATTERN.finditer(text, start, end))


def tamper_with_file(path, rng):
    """Change one label or number. Return False if the file holds none."""
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        rows = table.to_pylist()
        if rows:
            column = next(name for name in ("label", "marks", "votes") if name in table.column_names)
            rng.choice(rows)[column] = "changed"
            pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
        return bool(rows)
    text = path.read_text(encoding="utf-8")
    if numbers := find_numbers(path.name, text):
        path.write_text(increment_last_digit(text, rng.choice(numbers)), encoding="utf-8", newline="")
    elif "joy" in text:
        replace_text(path, "joy", "fear")
    return bool(numbers) or "joy" in text


@pytest.mark.sqlite
def test_verify_reports_every_tampered_file_despite_regenerated_checksums(any_release):
    rng, tampered_names = Random(1), set()
    for path in sorted(any_release.rglob("*.*")):
        name = path.relative_to(any_release).as_posix()
        is_record = re.search(r"^(release.json|prose.json|statement-)|/rules.json|/schemes/|/record/", name)
        if not is_record and tamper_with_file(path, rng):
            tampered_names.add(name)

    assert {name.rpartition(".")[2] for name in tampered_names} == {
        "md",
        "csv",
        "tex",
        "json",
        "jsonl",
        "parquet",
        "txt",
    }
    assert {re.split("[,:]", difference)[0] for difference in find_differences(any_release)} == tampered_names


@pytest.mark.sqlite
def test_document_checks_compare_every_number_and_label(any_release, tmp_path):
    (tmp_path / "derived").mkdir()
    summaries = derive_release(any_release, tmp_path / "derived", ignore_progress)
    change_count = 0
    for name, compare_document in build_document_checks(any_release, read_manifest(any_release), summaries).items():
        assert not any(compare_document())
        path = any_release / name
        text = path.read_text(encoding="utf-8")
        variants = [increment_last_digit(text, match) for match in find_numbers(name, text)]
        variants += [f"{text[: match.start()]}fear{text[match.end() :]}" for match in re.finditer(r"\bjoy\b", text)]
        for variant in variants:
            path.write_text(variant, encoding="utf-8", newline="")
            assert any(compare_document()), variant
        change_count += len(variants)
    assert change_count > 400


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("DATA_STATEMENT.md", "| Rule | acc2 |", "| Rule | model |", "'acc2', which the record gives, is missing"),
        ("DATA_STATEMENT.md", "We annotated", "With 99.9% accuracy, we annotated", "it has '99.9', but"),
        ("DATA_STATEMENT.md", "kappa was 0", "kappa was -0", "it has '-0"),
        ("DATA_STATEMENT.md", "80/10/10", "10/80/10", "it has '10', but the record gives '80'"),
        ("README.md", "## Checking", "## Checking 1,000 ways", "it has '1000', but"),
        ("study-3/tables/labels-by-genre.csv", "joy,trust", "trust,joy", "column 2 has 'trust', but"),
        ("study-3/tables/acc2-by-label.tex", "\\hline\n\\end", "awe & 1 & 1 & 100.00\n\\end", "no such row"),
        (
            "study-3/tables/acc2-by-label.tex",
            "labels & --",
            "labels & 7",
            "column 2 has '7', but the record gives nothing",
        ),
    ],
)
@pytest.mark.sqlite
def test_verify_describes_a_changed_document(new_release, name, old, new, message):
    replace_text(new_release / name, old, new)

    [difference] = find_differences(new_release)
    assert re.match(rf"{name}, line \d+: .*{re.escape(message)}", difference)


def test_verify_requires_the_notice_of_simulated_work(old_release):
    path = old_release / "DATA_STATEMENT.md"
    path.write_text(re.sub("simulated", "paid", path.read_text(), flags=re.IGNORECASE))

    assert find_differences(old_release) == [
        "DATA_STATEMENT.md, line 1: it does not say that the work was simulated, as the record does"
    ]


@pytest.mark.parametrize("path", [["wording", "0.999"], ["projects"], ["release", "seed", 0], ["release", "date", 0]])
@pytest.mark.sqlite
def test_verify_reports_citation_of_unknown_value(new_release, path):
    citations = json.loads((new_release / "prose.json").read_text())
    citations["README.md"][0] = {"path": path}
    (new_release / "prose.json").write_text(json.dumps(citations))

    [difference] = find_differences(new_release)
    assert re.fullmatch(r"README.md, line 1: it cites .*, which the record does not give", difference)


def test_verify_uses_recorded_rule_versions(db, tmp_path):
    project = make_project(4, name="versions", judgments=1)
    Annotator(project).work()
    add_texts(project.corpus, [("late", "late is joy", "", {})])
    create_items(project)
    add_gold(project, [NewGold("late is joy", [build_label_answer(project.scheme, "joy")])], None)
    create_release([project], tmp_path / "release")
    assert find_differences(tmp_path / "release") == []

    # Version 1 of the outcome rule gives no label to gold that nobody answered.
    replace_text(tmp_path / "release/release.json", f'"outcome": {CURRENT_RULE_VERSIONS.outcome}', '"outcome": 1')
    assert any(line.startswith("versions/sbhm.txt, line 5") for line in find_differences(tmp_path / "release"))
