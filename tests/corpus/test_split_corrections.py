import pytest

from annotation.services.projects import create_items, create_project
from corpus.models import Segment
from corpus.selectors.sentences import search_sentences
from corpus.selectors.units import iterate_units
from corpus.services import clauses
from corpus.services.clauses import correct_split, split_corpus
from corpus.services.corpora import create_corpus, delete_corpus, find_corpus
from corpus.services.imports import add_texts
from crowdgold_core.accounts.models import AuditEvent
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.scheme_files import read_scheme

pytestmark = pytest.mark.django_db
TEXTS = ["I smiled because she came home.", "It rains.", "He left but she stayed."]


def create_test_corpus(language):
    corpus = create_corpus("texts", language)
    add_texts(corpus, [("", text, "", {}) for text in TEXTS])
    return corpus


def get_sentence(corpus, index):
    return search_sentences(corpus).sentences[index]


def assert_totals_consistent(corpus):
    corpus.refresh_from_db()
    clauses = Segment.objects.filter(kind="clause")
    assert (corpus.clause_count, corpus.split_count) == (clauses.count(), clauses.values("parent").distinct().count())


def test_split_corpus_resumes_and_preserves_concurrent_correction(lead, monkeypatch):
    monkeypatch.setattr(clauses, "SENTENCES_PER_BATCH", 1)
    corpus = create_test_corpus("en-GB")

    def interrupt_split(done_count, total, note):
        if done_count:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        split_corpus(corpus, interrupt_split)
    assert [len(row.clauses) for row in search_sentences(corpus).sentences] == [2, 0, 0]

    def correct_last_sentence(done_count, total, note):
        if done_count == 1:
            correct_split(corpus, get_sentence(corpus, 2), [[(0, 23)]], lead)

    split_corpus(corpus, correct_last_sentence)
    assert [unit.text for unit in iterate_units(corpus, "clause")] == [TEXTS[0], *TEXTS]
    assert [row.text for row in search_sentences(corpus, split="corrected").sentences] == TEXTS[2:]
    assert split_corpus(corpus) == 0
    assert_totals_consistent(corpus)


def test_split_corpus_rejects_non_english_corpus():
    with pytest.raises(UserError, match="only in English"):
        split_corpus(create_test_corpus("it"))


def test_correct_split_sorts_trims_and_audits_ranges(lead):
    corpus = create_test_corpus("en")
    correct_split(corpus, get_sentence(corpus, 2), [[(0, 23)]], lead)
    correct_split(corpus, get_sentence(corpus, 2), [[(15, 22), (11, 15)], [(22, 23), (0, 8)]], lead)
    assert [clause.ranges for clause in get_sentence(corpus, 2).clauses] == [[[0, 7], [22, 23]], [[12, 22]]]
    assert AuditEvent.objects.filter(action="corpus.split_corrected").latest("pk").details["before"] == [[[0, 23]]]
    assert_totals_consistent(corpus)


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ([], "at least one clause"),
        ([[(0, 99)]], "not a range"),
        ([[(4, 2)]], "not a range"),
        ([[(0, 2)], [(2, 3)]], "Clause 2 has no words"),
        ([[(0, 2)], [(0, 3)]], "the same"),
    ],
)
def test_correct_split_rejects_invalid_ranges(lead, clauses, message):
    corpus = create_test_corpus("en")
    with pytest.raises(UserError, match=message):
        correct_split(corpus, get_sentence(corpus, 1), clauses, lead)


def test_corpus_in_use_rejects_correction_and_deletion(lead):
    corpus = create_test_corpus("it")
    correct_split(corpus, get_sentence(corpus, 1), [[(0, 2)], [(3, 9)]], lead)
    create_items(create_project("Sentences", find_corpus("texts"), read_scheme("ekman6"), "sentence"))
    correct_split(corpus, get_sentence(corpus, 1), [[(0, 9)]], lead)
    create_items(create_project("Clauses", find_corpus("texts"), read_scheme("ekman6"), "clause"))
    with pytest.raises(UserError, match="items use this split"):
        correct_split(corpus, get_sentence(corpus, 1), [[(0, 2)]], lead)
    with pytest.raises(UserError, match=r"Delete its projects first: .*Clauses"):
        delete_corpus(corpus, lead)
    assert [unit.ranges for unit in iterate_units(find_corpus("texts"), "clause")] == [[[0, 9]]]
