import json

import pytest

from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.projects import create_items, create_project
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold_core.exceptions import UserError
from quality.services.gold.clause_gold import derive_clause_gold
from tests.factories.projects import SCHEME, Annotator, assert_consistent, make_project

pytestmark = pytest.mark.django_db

NOUNS = ["film", "meal", "walk", "song", "book", "trip", "show", "game", "talk", "play", "gift", "view"]
SINGLE_CLAUSE_TEXTS = [f"The {thing} was lovely." for thing in NOUNS]
MULTI_CLAUSE_TEXTS = [f"We cried because the {thing} had ended." for thing in NOUNS[:6]]


def choose_true_label(text):
    return "joy" if "lovely" in text else "sadness"


@pytest.fixture
def study():
    """Return both projects and three voters.

    They are unanimous except on the meal (two to one) and the film (a tie).
    """
    sentences = make_project(texts=SINGLE_CLAUSE_TEXTS + MULTI_CLAUSE_TEXTS)
    voters = [Annotator(sentences) for _ in range(3)]
    voters[0].work(choose_true_label)
    voters[1].work(lambda text: "fear" if text == SINGLE_CLAUSE_TEXTS[0] else choose_true_label(text))
    voters[2].work(lambda text: "trust" if text in SINGLE_CLAUSE_TEXTS[:2] else choose_true_label(text))
    clauses = create_project("clauses", sentences.corpus, SCHEME, "clause", judgments=2)
    create_items(clauses)
    return sentences, clauses, voters


def test_single_clause_sentences_become_gold_or_inherit_label(study, tmp_path):
    sentences, clauses, _ = study
    assert derive_clause_gold(clauses, sentences, None, max_count=10) == (10, 12)
    assert set(clauses.gold.values_list("item__text", flat=True)) == set(SINGLE_CLAUSE_TEXTS[2:])
    Annotator(clauses).work(choose_true_label)
    assert Annotator(clauses).work(choose_true_label) in (NoWorkReason.DONE, NoWorkReason.NO_WORK)
    assert set(clauses.judgment_set.filter(as_gold=False).values_list("item__text", flat=True)) == set(
        MULTI_CLAUSE_TEXTS
    )
    assert_consistent(clauses)

    assert export_project(clauses, "cbhm", tmp_path / "cbhm.txt") == (11 + 12, 1)
    lines = (tmp_path / "cbhm.txt").read_text().splitlines()
    assert lines[0] == "1\ts1_1\tThe meal was lovely.\tjoy\theadline"
    assert lines[12].startswith("13\ts12_2\tbecause the film had ended")
    export_project(clauses, "jsonl", tmp_path / "clauses.jsonl")
    last = json.loads((tmp_path / "clauses.jsonl").read_text().splitlines()[-1])
    assert last["text"] == " ".join(last["sentence"][start:end] for start, end in last["ranges"])


def test_clause_gold_is_embedded_in_carrier_sentence(study):
    sentences, clauses, _ = study
    assert derive_clause_gold(clauses, sentences, None).gold == 11
    assert derive_clause_gold(clauses, sentences, None).gold == 0
    for gold in clauses.gold.all():
        [(start, end)] = gold.ranges
        assert gold.text[:start].strip() == "We cried" or gold.text[end:].endswith("had ended.")
        assert gold.item.text.lower().rstrip(".") in gold.text[start:end].lower()


def test_clause_gold_grades_worker_who_judged_sentences(study):
    sentences, clauses, voters = study
    derive_clause_gold(clauses, sentences, None)
    careful, careless = (Annotator(clauses, user=voter.user) for voter in voters[:2])
    assert careful.next().kind == "quiz"
    careful.work(choose_true_label)
    careless.work(lambda text: "disgust")
    assert (careful.worker.gold_seen, careful.worker.trust) == (8, 1)
    assert (careless.worker.tainted, careless.worker.state) == (True, "held")


def test_clause_gold_requires_matching_sentence_project(study):
    sentences, clauses, _ = study
    with pytest.raises(UserError, match="not such a pair"):
        derive_clause_gold(sentences, clauses, None)
    with pytest.raises(UserError, match="different corpora"):
        derive_clause_gold(clauses, make_project(3), None)


def test_clause_gold_limit_excludes_duplicate_sentences():
    sentences = make_project(
        texts=SINGLE_CLAUSE_TEXTS[:1] * 9 + SINGLE_CLAUSE_TEXTS[1:3] + MULTI_CLAUSE_TEXTS[:1], judgments=2
    )
    Annotator(sentences).work(choose_true_label), Annotator(sentences).work(choose_true_label)
    clauses = create_project("clauses", sentences.corpus, SCHEME, "clause")
    create_items(clauses)
    assert derive_clause_gold(clauses, sentences, None, max_count=3) == (3, 11)
