"""Bugs that users report in other annotation tools, where no test of one module covers the whole case."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from corpus.models import Corpus, Document
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts, import_files
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold.apps.imports.services.projects import import_annotations
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.mark_cells import MARKS_COLUMN
from crowdgold_core.formats.tables import TEXT, read_table
from crowdgold_core.jobs.services.queue import run_pending_tasks
from tests.factories.projects import Annotator, make_project
from tests.helpers.query_cost import count_sqlite_steps

pytestmark = pytest.mark.django_db


def test_export_preserves_span_offsets_with_line_endings_and_spaces(tmp_path):
    spans_by_text = {"a\r\nb 😀 c": (7, 8, "c"), " Paris,  France ": (9, 15, "France")}
    for number, (text, (start, end, words)) in enumerate(spans_by_text.items()):
        (tmp_path / f"{number}.txt").write_bytes(text.encode())
        (tmp_path / f"{number}.ann").write_text(f"T1\tThing {start} {end}\t{words}\n")
    project = import_annotations("marks", [tmp_path], "brat").project
    for name in ("jsonl", "parquet", "csv", "xlsx"):
        export_project(project, name, path := tmp_path / f"out.{name}")
        rows = [values for _, values, _ in read_table(path, [TEXT, MARKS_COLUMN])]
        assert [text[slice(*json.loads(marks)[0]["ranges"][0])] for text, marks in rows] == ["c", "France"]


def test_import_files_reports_row_of_nul_and_imports_nothing(tmp_path):
    rows = "".join(f"{number},Text{chr(0) * (number == 500)}\n" for number in range(1, 1001))
    (path := tmp_path / "texts.csv").write_text("id,text\n" + rows)
    with pytest.raises(UserError, match="row 500"):
        import_files("texts", [CorpusImportFile(path, path.name)], CorpusImportOptions())
    assert not Corpus.objects.exists()


@pytest.mark.sqlite
def test_add_texts_cost_is_independent_of_corpus_size():
    def count_append_steps(size):
        corpus = create_corpus(f"of {size}")
        add_texts(corpus, [(f"old{n}", f"Old {n}", "", {}) for n in range(size)])
        return count_sqlite_steps(lambda: add_texts(corpus, [(f"new{n}", f"New {n}", "", {}) for n in range(50)]))

    baseline_steps = count_append_steps(1)
    assert count_append_steps(5_000) <= 1.2 * baseline_steps


@pytest.mark.sqlite
@pytest.mark.parametrize("name", ["jsonl", "judgments"])
def test_export_cost_is_independent_of_unlabelled_items(tmp_path, name):
    def count_export_steps(size):
        project = make_project(size, judgments=1)
        Annotator(project).work(hits=2)
        return count_sqlite_steps(lambda: export_project(project, name, tmp_path / "out"))

    baseline_steps = count_export_steps(20)
    assert count_export_steps(2_000) <= 1.2 * baseline_steps + 5


def test_upload_stays_pending_and_reports_missing_task_worker(client, lead):
    client.force_login(lead)
    preview = client.post("/corpora/upload/", {"files": SimpleUploadedFile("texts.csv", b"text\nOne\nTwo\n")}).url
    page = client.post(preview, {"name": "Mine", "language": "en", "import": ""}, follow=True)
    assert "No task worker is running" in page.text
    assert not Document.objects.exists()
    run_pending_tasks()
    assert Corpus.objects.get(name="Mine").document_count == 2
