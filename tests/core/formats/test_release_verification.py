"""Tests verification of the sample release, intact and modified. No test needs a database."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from random import Random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases.checksums import write_checksums
from crowdgold_core.formats.releases.data_comparison import find_file_differences
from crowdgold_core.formats.releases.reader import ProjectRecord
from crowdgold_core.formats.releases.verification import verify_release
from tests.helpers.environment import REPOSITORY_ROOT

SAMPLE_RELEASE = REPOSITORY_ROOT / "tests" / "samples" / "release-format-1.zip"
ITEMS_PATH = "sentences/record/items.jsonl"


@pytest.fixture
def root(tmp_path):
    shutil.unpack_archive(SAMPLE_RELEASE, tmp_path)
    return tmp_path / SAMPLE_RELEASE.stem


def find_differences(root, *, fresh_checksums=True):
    if fresh_checksums:
        write_checksums(root)
    return verify_release(root, lambda *progress: None).differences


def edit_file(path, transform):
    original_text = path.read_text(encoding="utf-8")
    assert transform(original_text) != original_text
    path.write_text(transform(original_text), encoding="utf-8", newline="")


@pytest.mark.parametrize("sample", sorted(SAMPLE_RELEASE.parent.rglob("release*.zip")), ids=lambda path: path.name)
def test_verify_accepts_sample_release_without_django(sample, tmp_path):
    script = (
        "import sys; sys.modules['django'] = None; from crowdgold.cli.commands.verify import command;"
        " command(sys.argv[1:])"
    )
    result = subprocess.run([sys.executable, "-c", script, sample], capture_output=True, text=True)
    assert result.returncode == 0, (
        f"{result.stdout}{result.stderr}\nA changed label or number needs a new rule version."
    )
    assert "clauses: " in result.stdout


@pytest.mark.parametrize("max_batch_bytes", [1, 5_000])
def test_verify_is_independent_of_batch_size(root, monkeypatch, max_batch_bytes):
    monkeypatch.setattr("crowdgold_core.formats.releases.reader.MAX_BATCH_BYTES", max_batch_bytes)
    numbers = [[item.number for item in batch] for batch in ProjectRecord(root, "sentences").iterate_batches()]
    assert len(numbers) > 1
    assert [number for batch in numbers for number in batch] == list(
        range(1, (root / ITEMS_PATH).read_bytes().count(b"\n") + 1)
    )
    assert find_differences(root, fresh_checksums=False) == []


def test_verify_reports_changed_line_despite_regenerated_checksums(root):
    rng, expected = Random(1), set()
    for path in sorted(root.rglob("*.*")):
        name = path.relative_to(root).as_posix()
        if re.search(r"^release.json|/rules.json|/schemes/|/record/|/tables/|\.md$", name):
            continue
        if path.suffix == ".parquet":
            table = pq.read_table(path)
            if rows := table.to_pylist():
                index = rng.randrange(len(rows))
                rows[index][table.column_names[2]] = "changed"
                pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
                expected.add(f"{name}, row {index + 1}")
        elif lines := path.read_bytes().splitlines(keepends=True):
            index = rng.choice([index for index, line in enumerate(lines[:10]) if re.search(rb"\w", line)])
            lines[index] = re.sub(rb"\w(?=\W*$)", lambda last: b"8" if last[0] == b"7" else b"7", lines[index])
            path.write_bytes(b"".join(lines))
            expected.add(f"{name}, line {index + 1}")
    assert len(expected) == 43
    assert {line.split(":")[0] for line in find_differences(root)} == expected


def test_verify_reports_missing_and_extra_rows_and_files(root):
    edit_file(root / "sentences/sbhm.txt", lambda text: "".join(re.sub(r"\A((?:.*\n){4})(?:.*\n){2}", r"\1", text)))
    edit_file(root / "clauses/cbhm.txt", lambda text: "1\tmine\tMine.\tjoy\t\n" + text)
    edit_file(root / "clauses/workers.csv", lambda text: text.rsplit("sim-", 1)[0])
    train = root / "adaptive/splits/train.parquet"
    pq.write_table(pq.read_table(train).slice(1), train)
    (root / "clauses/figures.json").unlink()
    (root / "clauses/splits/more.parquet").write_text("")
    (root / "sentences/splits/test.parquet").write_text("not parquet")
    assert [re.sub(r", starting.*", "", line) for line in find_differences(root)] == [
        "adaptive/splits/train.parquet, row 1: 1 missing here",
        "clauses/cbhm.txt, line 1: 1 too many here",
        "clauses/figures.json: it is missing",
        f"clauses/workers.csv, line {len((root / 'clauses/workers.csv').read_text().splitlines()) + 1}: 1 missing here",
        "sentences/sbhm.txt, line 5: 2 missing here",
        "sentences/splits/test.parquet: it is damaged",
        "'clauses/splits/more.parquet': it is no part of the release",
        "SHA256SUMS: it has no line for clauses/figures.json",
    ]


def test_verify_propagates_changed_judgments_to_derived_files(root):
    edit_file(
        root / ITEMS_PATH,
        lambda text: text.split("\n", 1)[0].replace('"joy"', '"anger"') + "\n" + text.split("\n", 1)[1],
    )
    stale_differences = find_differences(root, fresh_checksums=False)
    assert stale_differences[-1].startswith(f"{ITEMS_PATH}: its checksum is not the one in SHA256SUMS, line ")
    assert find_differences(root) == stale_differences[:-1]
    files = {line.split(",")[0] for line in stale_differences}
    assert {"sentences/sbhm.txt", "sentences/judgments.csv", "sentences/figures.json"} <= files


@pytest.mark.parametrize(
    ("name", "old", "new", "shows_in"),
    [
        ("sentences/rules.json", '"threshold": 70', '"threshold": 95', "sentences/workers.csv"),
        ("release.json", '"seed": 1', '"seed": 2', "clauses/splits/train.parquet"),
        ("sentences/schemes/version-1.json", '"definition": "', '"definition": "Not ', "sentences/guidelines/"),
        ("adaptive/record/model.json", '"answers":[', '"answers":[99', "adaptive/record/model.json: it is not the"),
    ],
)
def test_verify_detects_changed_record(root, name, old, new, shows_in):
    edit_file(root / name, lambda text: text.replace(old, new, 1))
    assert any(line.startswith(shows_in) for line in find_differences(root))


def test_verify_allows_edits_only_in_author_sections(root):
    statement = root / "DATA_STATEMENT.md"
    filled = re.sub(r"\*\*TO BE FILLED.*", "Ours.\n\n### More\nZoë wrote this.", statement.read_text())
    statement.write_text(filled, encoding="utf-8-sig", newline="\r\n")
    for name in ("LICENSE", ".gitattributes"):
        (root / name).write_text("theirs")
    pd.read_parquet(root / "sentences/splits/train.parquet").to_parquet(root / ".resaved")
    assert find_differences(root, fresh_checksums=False) == []
    (root / ".resaved").replace(root / "sentences/splits/train.parquet")
    statement.write_text(re.sub(r"kappa was 0\.\d+", "kappa was 0.999", filled, count=1))
    [difference] = find_differences(root)
    assert re.match(r"DATA_STATEMENT.md, line \d+: it has .*0\.999.*, but the record gives", difference)


def test_file_comparison_tolerates_only_last_digit_of_model_output(tmp_path):
    for directory, confidences in (("released", ["0.9001", "0.9002", "0.9"]), ("derived", ["0.9"] * 3)):
        (tmp_path / directory).mkdir()
        rows = (f'{{"id":{index},"confidence":{confidence}}}\n' for index, confidence in enumerate(confidences))
        (tmp_path / directory / "corpus.jsonl").write_text("".join(rows))
    for modelled, expected_lines in ((True, ["line 2"]), (False, ["line 1", "line 2"])):
        reported_differences = find_file_differences(
            tmp_path / "released", tmp_path / "derived", "corpus.jsonl", uses_crowd_model=modelled
        )
        assert re.findall(r"line \d", " ".join(reported_differences)) == expected_lines


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("release.json", '"format": 1', '"later": 0, "format": 99', "has format 99.*Upgrade"),
        ("release.json", '"format": 1', '"format": 2', "`rule_versions` must be absent in format 1, and present"),
        (
            "release.json",
            '"format": 1',
            '"format": 2, "rule_versions": {"trust": 99}',
            "99 of the rule 'trust'.*Upgrade",
        ),
        ("release.json", '"format": 1', '"format": 2, "rule_versions": {"later": 1}', "no such rule. Upgrade"),
        ("release.json", '"clauses"', '"../clauses"', "release.json is damaged"),
        ("release.json", '"sentences",', "", "its source, sentences, is not a project"),
        ("release.json", "{", "[" * 100_000, "release.json is damaged"),
        ("sentences/rules.json", '"scheme_version": 1', '"scheme_version": 999999999999', "version-2.json is missing"),
        (ITEMS_PATH, '{"number":1,', '{"number":2,', "line 1 holds item 2: a line was dropped"),
        (ITEMS_PATH, '{"number":2,', '{"number":2', "line 2 is damaged"),
        (ITEMS_PATH, '{"number":1,', '{"number":1,"twin":1,', "line 1: items carry each other's labels in a circle"),
        (ITEMS_PATH, '{"number":1,', '{"number":1,"twin":9999,', "line 9999 is missing"),
        (ITEMS_PATH, '"label":"joy"}}]', '"label":"glee"}}]', "line 1: 'glee' is not one of"),
        (ITEMS_PATH, '"worker":"sim-', '"worker":"x', "line 1: 'x.*' is not in record/workers.jsonl"),
        ("adaptive/record/model.json", '"pairs"', '"pears"', "model.json is damaged"),
    ],
    ids=lambda value: value[:24],
)
def test_verify_rejects_corrupt_or_newer_record_with_one_line_error(root, name, old, new, message):
    edit_file(root / name, lambda text: text.replace(old, new, 1))
    with pytest.raises(UserError, match=message) as error:
        find_differences(root)
    assert "\n" not in str(error.value)


def test_verify_reports_or_rejects_fuzzed_record_values(root):
    for directory in ("clauses", "demo-sentiml"):
        shutil.rmtree(root / directory)
    edit_file(
        root / "release.json", lambda text: json.dumps(json.loads(text) | {"projects": ["sentences", "adaptive"]})
    )
    rng, files = Random(1), [*sorted(root.glob("*/record/*")), *sorted(root.glob("*/rules.json"))]
    for _ in range(30):
        path = rng.choice(files)
        text = path.read_text()
        value = rng.choice(list(re.finditer(r'(?<=:) ?("[^"]*"|[\d.]+|true|false|null)', text)))
        invalid_value = rng.choice(
            ["0", "-1", "1e308", '""', '"\\u0000"', "[]", "{}", "null", "9" * 30, '"0001-01-01"']
        )
        path.write_text(text[: value.start()] + invalid_value + text[value.end() :])
        try:
            assert find_differences(root, fresh_checksums=False)
        except UserError as error:
            assert "\n" not in str(error)
        path.write_text(text)


def test_verify_rejects_invalid_and_unsafe_directories_and_archives(root, tmp_path, monkeypatch):
    def get_error_message(path):
        with pytest.raises(UserError) as exception_info:
            find_differences(path, fresh_checksums=False)
        return str(exception_info.value)

    assert "does not exist" in get_error_message(tmp_path / "nothing")
    assert "neither a folder nor a .zip" in get_error_message(root / "README.md")
    assert "not a Crowdgold release" in get_error_message(root / "clauses")
    (tmp_path / "cut.zip").write_bytes(SAMPLE_RELEASE.read_bytes()[:5000])
    assert "damaged" in get_error_message(tmp_path / "cut.zip")
    with zipfile.ZipFile(tmp_path / "paths.zip", "w") as archive:
        for name in ("../../escaped", str(tmp_path / "escaped")):
            archive.writestr(name, "x")
    assert "not a Crowdgold release" in get_error_message(tmp_path / "paths.zip")
    assert not (tmp_path / "escaped").exists()
    with (root / "SHA256SUMS").open("a") as file:
        file.write(f"{'0' * 64}  ../cut.zip\n")
    assert re.match(r"SHA256SUMS, line \d+ is not", get_error_message(root))
    (root / "link").symlink_to(tmp_path / "cut.zip")
    assert "is a link" in get_error_message(root)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("release.json", b" " * 2**21)
    assert "unpacks to more than the limit" in get_error_message(tmp_path / "bomb.zip")
