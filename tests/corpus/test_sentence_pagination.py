import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from corpus.selectors import sentences
from corpus.selectors.sentences import END_CURSOR, search_sentences
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts

pytestmark = pytest.mark.django_db
DOCUMENTS = [
    [f"Café {document_index} has table {s}." for s in range(document_index % 7 + 1)] for document_index in range(30)
]


@pytest.fixture
def corpus():
    corpus = create_corpus("ours")
    rows = [
        (f"d{document_index}", " ".join(parts), "odd" if document_index % 2 else "even", {})
        for document_index, parts in enumerate(DOCUMENTS)
    ]
    add_texts(corpus, rows[:10], split_sentences=True)
    add_texts(create_corpus("theirs"), rows)
    add_texts(corpus, rows[10:], split_sentences=True)
    return corpus


@pytest.mark.parametrize(
    ("asked", "keep"),
    [
        ({}, lambda document_index, text: True),
        ({"query": "TABLE 5"}, lambda document_index, text: "table 5" in text),
        ({"query": "CAFÉ 2"}, lambda document_index, text: "Café 2" in text),
        ({"query": "d13"}, lambda document_index, text: document_index == 13),
        ({"query": "%"}, lambda document_index, text: False),
        ({"genre": "odd", "query": "table 0"}, lambda document_index, text: document_index % 2 and "table 0" in text),
    ],
)
@pytest.mark.parametrize("step", [3, 1000])
def test_pagination_returns_each_match_once_in_both_directions(corpus, monkeypatch, asked, keep, step):
    monkeypatch.setattr(sentences, "MAX_SEARCHED_DOCUMENTS", step)
    pages = [search_sentences(corpus, size=4, **asked)]
    while pages[-1].after:
        pages.append(search_sentences(corpus, size=4, after=pages[-1].after, **asked))
    backward_pages = [search_sentences(corpus, size=4, before=END_CURSOR, **asked)]
    while backward_pages[0].before:
        backward_pages.insert(0, search_sentences(corpus, size=4, before=backward_pages[0].before, **asked))
    expected = [text for document_index, parts in enumerate(DOCUMENTS) for text in parts if keep(document_index, text)]
    for page_sequence in (pages, backward_pages):
        assert [sentence.text for page in page_sequence for sentence in page.sentences] == expected


def test_pagination_has_same_query_count_on_first_and_last_page():
    corpus = create_corpus("large")
    add_texts(corpus, [("", f"Text {n}", "", {}) for n in range(2000)])
    for cursor, first in (({}, "Text 0"), ({"before": END_CURSOR}, "Text 1950")):
        with CaptureQueriesContext(connection) as queries:
            assert search_sentences(corpus, **cursor).sentences[0].text == first
        assert len(queries) == 3
