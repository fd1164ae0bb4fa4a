import pytest

from corpus.models import Corpus
from corpus.selectors.units import iterate_units
from corpus.services import custom_clauses
from corpus.services.clauses import split_corpus
from corpus.services.imports import import_files
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions
from corpus.services.uploads import get_import_report
from crowdgold_core.exceptions import UserError

pytestmark = pytest.mark.django_db
SENTENCES = "id,text\n007,I ran because it didn't stop.\n8,The man who left smiled\n9,Not listed\n"


@pytest.fixture
def bring(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_text(content)
        return CorpusImportFile(tmp_path / name, name)

    def bring(sentences, clauses, **options):
        files = [write_file("sentences.csv", sentences)] if sentences else []
        return import_files("texts", files, CorpusImportOptions(**options), clauses=write_file("clauses.csv", clauses))

    return bring


def get_clause_fragments(corpus):
    return [[unit.text[start:end] for start, end in unit.ranges] for unit in iterate_units(corpus, "clause")]


def test_clause_import_aligns_sorts_and_reports_unmatched(bring):
    rows = "007,because it did n't stop .\n8,who left\n007,I ran\n8,The man smiled\n8,she cried\n7,I ran\n"
    upload = bring(SENTENCES, "sentence_id,text\n" + rows)
    assert get_clause_fragments(upload.corpus) == [
        ["I ran"],
        ["because it didn't stop."],
        ["The man", "smiled"],
        ["who left"],
    ]
    assert upload.misfits == [
        (6, "8", "she cried", "its words are not in that sentence"),
        (7, "7", "I ran", "no sentence has this id"),
    ]
    assert (upload.corpus.split_count, upload.corpus.clause_count) == (2, 4)
    assert "no clause for 1 sentence: the splitter will cut" in get_import_report(upload).warnings[0]


def test_clause_only_import_replaces_existing_splits(bring):
    with pytest.raises(UserError, match="no corpus called"):
        bring(None, "sentence_id,text\n8,who left\n")
    bring(SENTENCES, "sentence_id,text\n8,who left\n007,I ran\n")
    corpus = bring(None, "sentence_id,text\n8,The man\n8,who left smiled\n").corpus
    assert get_clause_fragments(corpus) == [["I ran"], ["The man"], ["who left smiled"]]
    assert (corpus.split_count, corpus.clause_count, corpus.document_count) == (2, 3, 3)


def test_clause_import_supports_non_english_text_and_row_number_ids(bring):
    corpus = bring("text\nPiove\nDico che piove\n", "sentence_id,text\n2,Dico\n2,che piove\n", language="it").corpus
    assert split_corpus(corpus) == 0
    assert get_clause_fragments(corpus) == [["Piove"], ["Dico"], ["che piove"]]
    assert [unit.text for unit in iterate_units(corpus, "sentence")] == ["Piove", "Dico che piove"]


def test_invalid_clause_file_aborts_sentence_import(bring):
    with pytest.raises(UserError, match=r"clauses\.csv, line 3 has no sentence_id"):
        bring(SENTENCES, "sentence_id,text\n8,who left\n,I ran\n")
    assert not Corpus.objects.exists()


def test_clause_only_import_is_atomic(bring, tmp_path):
    corpus = bring("id,text\n" + "".join(f"{n},I ran far\n" for n in range(600)), "sentence_id,text\n0,I ran\n").corpus
    (path := tmp_path / "more.csv").write_text("sentence_id,text\n0,far\n599,far\n")

    def interrupt_import(done_count, total, description):
        if done_count:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_files(
            "texts", [], CorpusImportOptions(), clauses=CorpusImportFile(path, path.name), progress=interrupt_import
        )
    assert get_clause_fragments(corpus) == [["I ran"]]


def test_clause_only_import_enforces_limit_with_working_alternatives(bring, monkeypatch):
    monkeypatch.setattr(custom_clauses, "MAX_CLAUSES_PER_TRANSACTION", 2)
    header, first, second = "sentence_id,text\n", "007,I ran\n", "8,The man\n8,who left smiled\n"
    corpus = bring(SENTENCES, header + "007,because\n8,who left\n9,Not\n").corpus
    with pytest.raises(UserError, match=r"clauses\.csv has more than 2 clauses.* Cut it into several files"):
        bring(None, header + first + second)
    assert get_clause_fragments(corpus) == [["because"], ["who left"], ["Not"]]
    for part in (first, second):
        bring(None, header + part)
    assert get_clause_fragments(corpus) == [["I ran"], ["The man"], ["who left smiled"], ["Not"]]


def test_clause_import_prefers_clause_column_to_sentence_column(bring):
    corpus = bring(SENTENCES, "sentence_id,sentence,clause\n8,The man who left smiled,who left\n").corpus
    assert get_clause_fragments(corpus) == [["who left"]]
    with pytest.raises(UserError, match="has no clauses"):
        bring(None, "sentence_id,text\n8,\n")
