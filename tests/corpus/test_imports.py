import signal
import subprocess
import sys
import threading

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corpus.models import Corpus, Document, Segment, Upload
from corpus.selectors.units import iterate_units
from corpus.services import documents
from corpus.services.corpora import create_corpus, delete_corpus, find_corpus, purge_deleted_corpus_batch
from corpus.services.imports import add_texts, import_files
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions
from corpus.services.uploads import delete_abandoned_uploads, get_import_report
from crowdgold_core.exceptions import UserError
from tests.helpers.environment import REPOSITORY_ROOT, get_shared_path, make_user

pytestmark = pytest.mark.django_db


@pytest.fixture
def bring(tmp_path):
    def bring(*contents, suffix="csv", actor=None, **options):
        files = [CorpusImportFile(tmp_path / f"{n}.{suffix}", f"part{n}.{suffix}") for n in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.path.write_bytes(content.encode())
        return import_files("texts", files, CorpusImportOptions(**options), actor=actor)

    return bring


def build_rows(count, word="Text"):
    return [(f"{word}{n}", f"{word} number {n}", "", {}) for n in range(count)]


def get_unit_texts(corpus, unit="sentence", after=0):
    return [corpus_unit.text for corpus_unit in iterate_units(corpus, unit, after)]


def test_import_preserves_ids_genres_and_extra_columns(bring):
    corpus = bring("zeta,id,text,genre,alpha\nz,007,NA,blog,-5\n", "text;label\n  as typed ;joy\n").corpus
    assert list(corpus.documents.order_by("pk").values_list("external_id", "text", "genre", "columns")) == [
        ("007", "NA", "blog", {"zeta": "z", "alpha": "-5"}),
        ("", "  as typed ", "", {"label": "joy"}),
    ]
    assert (corpus.column_names, corpus.genres, corpus.sentence_count) == (["zeta", "alpha", "label"], {"blog": 1}, 2)


def test_import_keeps_and_reports_duplicate_texts_and_ids(bring, monkeypatch):
    monkeypatch.setattr(documents, "MAX_BATCH_ROWS", 2)
    bring("id,text\n1,Old one\n")
    upload = bring("id,text\n2,New\n3,New\n1,Other\n5,Old  one\n,x\n,y\n2,New\n")
    report = get_import_report(upload)
    assert (report.documents, report.duplicates, report.repeated_ids) == (7, 3, 2)
    assert report.duplicate_examples == ["'New' (id 3)", "'Old  one' (id 5)", "'New' (id 2)"]
    assert len(get_unit_texts(upload.corpus)) == 8


def test_import_splits_plain_text_into_sentence_ranges(bring):
    text = "Dr. Lee left 🚀. She was\r\nglad!\r\n\r\nA new paragraph."
    corpus = bring(text, suffix="txt", split_sentences=True).corpus
    assert get_unit_texts(corpus, "document") == [text]
    assert get_unit_texts(corpus) == ["Dr. Lee left 🚀.", "She was\r\nglad!", "A new paragraph."]
    before = corpus.last_document_id
    bring(text, suffix="txt", documents="paragraph")
    assert get_unit_texts(corpus, "document", before) == ["Dr. Lee left 🚀. She was\r\nglad!", "A new paragraph."]


def test_import_cleans_text_only_when_requested(bring):
    content = "text\n<p>Thank  you.</p> (Applause)\n(Laughter)\n"
    assert get_unit_texts(bring(content).corpus) == ["<p>Thank  you.</p> (Applause)", "(Laughter)"]
    upload = bring(content, clean=True)
    assert get_unit_texts(upload.corpus)[2:] == ["Thank you."]
    assert "left nothing of 1 of its texts" in get_import_report(upload).warnings[0]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("text\nfine\nb\0d\n", "part1.csv, line 3"),
        ("text\n", "no text"),
        (f"id,text\n{'9' * 201},a", "line 2 has an id"),
    ],
)
def test_import_stores_nothing_when_last_file_is_invalid(bring, second, message):
    with pytest.raises(UserError, match=message):
        bring("text\nfine\n", second)
    assert not Corpus.objects.exists()


def test_add_texts_hides_partial_rows_and_deletes_them_on_failure(monkeypatch):
    monkeypatch.setattr(documents, "MAX_BATCH_ROWS", 2)
    corpus = create_corpus("texts")
    add_texts(corpus, build_rows(1, "Old"))

    def generate_failing_rows():
        yield from build_rows(5)
        assert Document.objects.count() == 5
        assert get_unit_texts(corpus) == ["Old number 0"]
        yield "", "b\0d", "", {}

    with pytest.raises(UserError, match="Text 6 holds a NUL"):
        add_texts(corpus, generate_failing_rows())
    assert (Document.objects.count(), Segment.objects.count(), Upload.objects.count()) == (1, 1, 1)


KILL_DURING_IMPORT_SCRIPT = """
import os, signal, sys
from pathlib import Path
from crowdgold.runtime.startup import initialize_data_directory
initialize_data_directory()
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions
from corpus.services.imports import import_files
die = lambda done, total, note: done > 2500 and os.kill(os.getpid(), signal.SIGKILL)
import_files(sys.argv[1], [CorpusImportFile(Path(sys.argv[2]), "big.txt")], CorpusImportOptions(), progress=die)
"""


@pytest.mark.django_db(transaction=True)
def test_killed_import_leaves_no_visible_rows(cli, tmp_path):
    old = create_corpus("old")
    (tmp_path / "big.txt").write_text("".join(f"Line {n}\n" for n in range(4000)))
    for name in ("old", "new"):
        command = [sys.executable, "-c", KILL_DURING_IMPORT_SCRIPT, name, tmp_path / "big.txt"]
        assert subprocess.run(command, env=cli.build_environment(), cwd=REPOSITORY_ROOT).returncode == -signal.SIGKILL
    assert Document.objects.count() == 4000
    assert get_unit_texts(old) == []
    add_texts(old, build_rows(1))
    assert get_unit_texts(old) == ["Text number 0"]
    delete_abandoned_uploads()
    assert (Document.objects.count(), Corpus.objects.get()) == (1, old)


@pytest.mark.django_db(transaction=True)
def test_concurrent_imports_into_one_corpus_are_serialized(monkeypatch):
    monkeypatch.setattr(documents, "MAX_BATCH_ROWS", 5)
    corpus = create_corpus("texts")
    barrier = threading.Barrier(2)

    def import_rows(word):
        barrier.wait()
        add_texts(Corpus.objects.get(), build_rows(50, word))
        delete_abandoned_uploads()
        connection.close()

    threads = [threading.Thread(target=import_rows, args=[word]) for word in "AB"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert "".join(text[0] for text in get_unit_texts(corpus)) in ("A" * 50 + "B" * 50, "B" * 50 + "A" * 50)
    assert Corpus.objects.get().document_count == 100


def test_add_texts_query_count_is_independent_of_corpus_size():
    counts = []
    for size in (1, 3000):
        corpus = create_corpus(f"of {size}")
        add_texts(corpus, build_rows(size))
        with CaptureQueriesContext(connection) as queries:
            add_texts(corpus, build_rows(10, "New"))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_import_enforces_corpus_language_and_owner(bring, lead, admin):
    assert bring("text\nCiao\n", language="IT", actor=lead).corpus.language == "it"
    with pytest.raises(UserError, match="is in it, not en"):
        bring("text\nHello\n", language="en")
    with pytest.raises(UserError, match="Someone else has a corpus"):
        bring("text\nCiao\n", actor=make_user("other"))
    with pytest.raises(UserError, match="not a language code"):
        create_corpus("more", "Italian")
    assert bring("text\nSalve\n", actor=admin).corpus.document_count == 2


def test_delete_corpus_frees_name_immediately_and_purges_rows_later(bring):
    delete_corpus(bring("text\nOld\n").corpus, None)
    with pytest.raises(UserError, match="no corpus called"):
        find_corpus("texts")
    bring("text\nNew\n")
    while purge_deleted_corpus_batch():
        pass
    assert (Document.objects.get().text, Segment.objects.count(), Corpus.objects.count()) == ("New", 1, 1)


@pytest.mark.django_db(transaction=True)
def test_import_command_reads_published_corpus(cli):
    original = get_shared_path("data/emotion-corpus/original/emotion_multigenre_corpus_setences.txt")
    result = cli("import", "emotion", original, "--no-header", "--text-column", "2")
    assert result.stdout == "Imported 17,220 sentences into emotion.\n"
    corpus = find_corpus("emotion")
    assert (corpus.genres, corpus.column_names) == (
        {"moviereview": 11855, "blog": 4115, "newsheadline": 1250},
        ["label"],
    )
    failed_result = cli("import", "emotion", original, "--text-column", "9", check=False)
    assert (failed_result.returncode, failed_result.stderr.count("\n")) == (1, 1)


def test_import_ignores_empty_columns_and_normalizes_unicode_for_duplicates(bring):
    upload = bring(",id,text,\n,1,café,\n,2,cafe\u0301,a note\n")
    assert list(upload.documents.order_by("pk").values_list("text", "columns")) == [
        ("café", {}),
        ("cafe\u0301", {"column 4": "a note"}),
    ]
    assert get_import_report(upload).duplicates == 1
