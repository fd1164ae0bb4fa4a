import csv
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.nlp.clauses import locate_clauses
from tests.helpers.environment import get_shared_path


def locate_clause_texts(sentence, *texts):
    return [clause and [sentence[start:end] for start, end in clause] for clause in locate_clauses(sentence, texts)]


@pytest.mark.parametrize(
    ("sentence", "text", "expected"),
    [
        ("Well, I don't know.", "i do n't know .", ["I don't know."]),
        ("He left (I think) early", "-LRB- I think -RRB-", ["(I think)"]),
        ("He left -LRB- I think -RRB- early", "(I think)", ["-LRB- I think -RRB-"]),
        ("She said “it’s fine” then", "`` it 's fine ''", ["“it’s fine”"]),
        ("😀 Straße  ist\tgut", "STRASSE ist gut", ["Straße  ist\tgut"]),
        ("un cafe\u0301 noir", "un café", ["un cafe\u0301"]),
        ("I came, and I left!", "I left .", ["I left"]),
        ("The man who came left early.", "The man left early .", ["The man", "left early"]),
        ("他来了我走了", "我走了", ["我走了"]),
        ("We had a party", "art", None),
        ("We had a party", "party we had", None),
        ("We had a party", " ", None),
        ("a b c d e f g", "a c e g", None),
    ],
)
def test_alignment_matches_single_clause(sentence, text, expected):
    assert locate_clause_texts(sentence, text) == [expected]


def test_alignment_maps_repeated_texts_to_successive_occurrences():
    assert locate_clauses("I know, I know.", ["I know", "I know"]) == [((0, 6),), ((8, 14),)]


def test_alignment_avoids_overlap_with_longer_clause():
    assert locate_clauses("It is what it is", ["it is", "It is what"]) == [((11, 16),), ((0, 10),)]


def test_alignment_places_embedded_clause_in_gap():
    assert locate_clauses("The dog that ran ran off", ["The dog ran off", "that ran"]) == [
        ((0, 7), (17, 24)),
        ((8, 16),),
    ]


def test_alignment_allows_nested_clauses():
    assert locate_clause_texts("He said it rains", "He said it rains", "it rains") == [
        ["He said it rains"],
        ["it rains"],
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "ab", "B", "it's", "é", "1"]), min_size=1), st.data())
def test_alignment_finds_any_contiguous_word_sequence(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    text = " ".join(words[start : data.draw(st.integers(start + 1, len(words)))])
    [[matched_text]] = locate_clause_texts(" ".join(words), text)
    assert "".join(matched_text.lower().split()) == "".join(text.lower().split())


def test_alignment_finds_all_substring_clauses_of_published_corpus():
    def read_rows(name):
        with get_shared_path(f"data/emotion-corpus/{name}").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    sentences = {row["sentence_id"]: row["text"] for row in read_rows("sentences.csv")}
    texts = defaultdict(list)
    for row in read_rows("clauses.csv"):
        texts[sentences.get(row["sentence_id"], "")].append(row["text"])
    substrings = [
        clause
        for sentence, clause_texts in texts.items()
        for text, clause in zip(clause_texts, locate_clauses(sentence, clause_texts), strict=True)
        if "".join(text.split()) in "".join(sentence.split())
    ]
    assert len(substrings) >= 29_842
    assert all(substrings)
