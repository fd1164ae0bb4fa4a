import csv
import json

import openpyxl
import pyarrow.parquet
import pytest

from annotation.services import workers
from annotation.services.assignment.gold_selection import MAX_POSITION
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items, create_project, update_project_settings
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import ID, TEXT, read_table
from crowdgold_core.schemes.answers import build_label_answer
from tests.factories.projects import SCHEME, Annotator, get_correct_label, get_wrong_label, make_project

pytestmark = pytest.mark.django_db

EDGE_CASE_TEXTS = {
    "007": '@name, "quoted"; joy',
    "1234567890123456789": "=1+1 two\nlines\tand a tab joy",
    "-5+3": "a\r\nb 😀 c\u2028d no-emotion",
}


def read_csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def awkward():
    corpus = create_corpus("awkward")
    add_texts(
        corpus,
        [(external_id, text, "blog", {"label": "old", "note": "+x"}) for external_id, text in EDGE_CASE_TEXTS.items()],
    )
    corpus.refresh_from_db()
    project = create_project("awkward", corpus, SCHEME, "sentence", judgments=2)
    create_items(project)
    Annotator(project).work(), Annotator(project).work()
    return project


@pytest.mark.parametrize("name", ["csv", "xlsx", "jsonl", "parquet"])
def test_table_export_round_trips_ids_and_texts(awkward, tmp_path, name):
    export_project(awkward, name, path := tmp_path / f"out.{name}")
    assert dict(values for _, values, _ in read_table(path, [ID, TEXT])) == EDGE_CASE_TEXTS


def test_spreadsheet_export_escapes_formulas(awkward, tmp_path):
    export_project(awkward, "csv", tmp_path / "out.csv")
    export_project(awkward, "xlsx", tmp_path / "out.xlsx")
    assert not [
        cell for row in read_csv_rows(tmp_path / "out.csv") for cell in row.values() if cell[:1] in tuple("=+-@")
    ]
    assert "f" not in {cell.data_type for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active for cell in row}


def test_jsonl_and_parquet_exports_contain_all_columns(awkward, tmp_path):
    export_project(awkward, "jsonl", tmp_path / "out.jsonl")
    export_project(awkward, "parquet", tmp_path / "out.parquet")
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0]) == {
        **{"id": "007", "text": EDGE_CASE_TEXTS["007"], "label": "joy", "genre": "blog", "votes": {"joy": 2}},
        **{"confidence": 1.0, "decided": "agreed", "rule": "acc2", "simulated": False},
        **{"orig_label": "old", "note": "+x"},
    }
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet")["text"].to_pylist() == list(EDGE_CASE_TEXTS.values())


def test_sbhm_export_matches_published_layout(awkward, tmp_path):
    export_project(awkward, "sbhm", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_bytes().decode().split("\n") == [
        '007\t@name, "quoted"; joy\tjoy\tblog',
        "1234567890123456789\t=1+1 two lines and a tab joy\tjoy\tblog",
        "-5+3\ta b 😀 c d no-emotion\tnoemotion\tblog",
        "",
    ]
    with pytest.raises(UserError, match="Export sbhm"):
        export_project(awkward, "cbhm", tmp_path / "out.txt")


def test_export_lists_ties_as_undecided_and_confidence_as_trust_ratio(tmp_path):
    project = make_project(texts=["one is joy", "two is fear"], gold=5)
    wrong_choices = iter([get_wrong_label])
    Annotator(project).work()
    Annotator(project).work(lambda text: "anger" if text.startswith("two") else get_correct_label(text))
    Annotator(project).work(
        lambda text: next(wrong_choices, get_correct_label)(text) if text.startswith("gold") else "trust"
    )
    export_counts = export_project(project, "csv", tmp_path / "out.csv", undecided_path=tmp_path / "apart.csv")
    assert export_counts == (1, 1)
    [row], [undecided_row] = read_csv_rows(tmp_path / "out.csv"), read_csv_rows(tmp_path / "apart.csv")
    assert (row["label"], row["confidence"], json.loads(row["votes"])) == ("joy", "0.7143", {"joy": 2, "trust": 1})
    assert (undecided_row["text"], undecided_row["why"]) == ("two is fear", "no agreement")
    assert "label" not in undecided_row


def test_export_applies_taint_before_recomputation(tmp_path):
    project = make_project(4, judgments=2)
    first, second = Annotator(project, "first"), Annotator(project, "second")
    first.work(), second.work()
    workers.reject_worker(second.worker, None)
    (output_path := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(UserError, match="no two trusted workers agree"):
        export_project(project, "csv", output_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]

    export_project(project, "judgments", output_path)
    assert {(row["worker"], row["tainted"], row["counted"]) for row in read_csv_rows(output_path)} == {
        ("first", "false", "true"),
        ("second", "true", "false"),
    }


def test_export_of_multi_answer_gold_uses_workers_answer(tmp_path):
    project = make_project(texts=["one is joy", "two is fear", "two is fear", "three is anger"], judgments=2)
    add_gold(
        project, [NewGold("two  is fear ", [build_label_answer(SCHEME, label) for label in ("anger", "fear")])], None
    )
    export_project(project, "csv", tmp_path / "out.csv")
    assert [row["label"] for row in read_csv_rows(tmp_path / "out.csv")] == ["anger", "anger"]
    Annotator(project).work(), Annotator(project).work()
    assert project.judgment_set.filter(item__text="two is fear").count() == 2  # its duplicate was never assigned
    export_project(project, "csv", tmp_path / "out.csv")
    assert [(row["label"], row["decided"]) for row in read_csv_rows(tmp_path / "out.csv")] == [
        *(("joy", "agreed"), ("fear", "gold"), ("fear", "carried"), ("anger", "agreed"))
    ]


def test_export_query_count_is_independent_of_unjudged_items(tmp_path, django_assert_max_num_queries):
    for size in (10, 3000):
        project = make_project(size, judgments=1)
        Annotator(project).work(hits=2)
        with django_assert_max_num_queries(12):
            assert export_project(project, "jsonl", tmp_path / "out.jsonl").rows == 10


def test_export_includes_unshown_corpus_gold(tmp_path):
    project = make_project(texts=["one is joy", "two is fear", "three is anger"], judgments=2)
    add_gold(project, [NewGold("two is fear", [build_label_answer(SCHEME, "fear")])], None)
    project.gold.update(position=-MAX_POSITION)  # excluded from sampling
    Annotator(project).work(), Annotator(project).work()
    assert export_project(project, "csv", tmp_path / "out.csv", undecided_path=tmp_path / "apart.csv") == (3, 0)
    unshown_gold_row = read_csv_rows(tmp_path / "out.csv")[1]
    assert (
        unshown_gold_row["id"],
        unshown_gold_row["label"],
        unshown_gold_row["decided"],
        unshown_gold_row["votes"],
    ) == ("s1", "fear", "gold", "{}")


def test_export_deletes_stale_undecided_file(tmp_path):
    project, output_path, undecided_path = make_project(4, judgments=2), tmp_path / "out.csv", tmp_path / "apart.csv"
    Annotator(project).work()
    Annotator(project).work(
        lambda text: get_wrong_label(text) if text.startswith("item 0") else get_correct_label(text)
    )
    assert export_project(project, "csv", output_path, undecided_path=undecided_path) == (3, 1)
    update_project_settings(project, None, judgments=3)
    Annotator(project).work()
    assert export_project(project, "csv", output_path, undecided_path=undecided_path) == (4, 0)
    assert not undecided_path.exists()
