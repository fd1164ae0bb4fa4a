import re
from collections import Counter
from random import Random

import pytest

from annotation.models import Item
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.gold.embedding import CarrierSentencePool, find_clause_slot, is_whole_sentence
from annotation.services.gold.label_files import read_gold
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import build_label_answer, format_label
from quality.services.gold.audit import audit_gold_pool
from quality.services.gold.leakage import LeakageSample, compute_detection_probability, compute_leakage_features
from quality.services.gold.promotion import promote_unanimous_items
from tests.factories.projects import (
    SCHEME,
    Annotator,
    assert_consistent,
    get_correct_label,
    get_wrong_label,
    make_project,
)

pytestmark = pytest.mark.django_db


def build_gold(text, *labels):
    return NewGold(text, [build_label_answer(SCHEME, label) for label in labels])


def parse_gold_csv(tmp_path, content):
    (path := tmp_path / "gold.csv").write_text(content)
    return [
        (gold.text, [format_label(SCHEME, answer) for answer in gold.right], gold.reason)
        for gold in read_gold(path, SCHEME)[0]
    ]


def test_gold_file_in_crowdflower_layout_uses_golden_rows_and_gold_column(tmp_path):
    content = (
        "id,text,label,_golden,feeling_gold,feeling_gold_reason\n"
        '1,We won.,anger,TRUE,"joy\nsurprise",A win.\n'
        "2,Plain row.,fear,,,\n3,Off.,fear,FALSE,fear,\n4,Ugh.,joy,true,Disgust,\n"
    )
    assert parse_gold_csv(tmp_path, content) == [("We won.", ["joy", "surprise"], "A win."), ("Ugh.", ["disgust"], "")]
    assert parse_gold_csv(tmp_path, "text,label,is_gold\nWe won.,joy,yes\n") == [("We won.", ["joy"], "")]
    assert parse_gold_csv(tmp_path, "text,_golden,tone_gold,emotion_gold\nWe won.,true,loud,joy\n") == [
        ("We won.", ["joy"], "")
    ]
    assert parse_gold_csv(tmp_path, "Text,Golden,Mood Gold,Mood Gold Reason\nHi.,true,joy,Warm.\n") == [
        ("Hi.", ["joy"], "Warm.")
    ]
    with pytest.raises(UserError, match="several questions: a_gold, b_gold"):
        parse_gold_csv(tmp_path, "text,_golden,a_gold,b_gold\nWe won.,true,joy,joy\n")


def test_audit_reports_constant_answer_baselines_and_hits_per_worker():
    project = make_project(100, crowd="public")
    new_gold = [build_gold(f"gold {n} is joy", "joy") for n in range(6)] + [build_gold("or is fear", "fear", "joy")]
    add_gold(project, new_gold + [build_gold(f"gold {n} is anger", "anger") for n in range(3)], None)
    audit = audit_gold_pool(project)
    assert audit.clickers[:3] == [("joy", 7, 0.7, True), ("anger", 3, 0.3, False), ("fear", 1, 0.1, False)]
    assert set(audit.without_gold) == set(SCHEME.labels) - {"joy", "anger", "fear"}
    annotator = Annotator(project)
    assert annotator.work() == NoWorkReason.NO_GOLD
    assert (audit.hits, audit.items) == (
        annotator.worker.hits,
        annotator.worker.judgments.filter(as_gold=False).count(),
    )
    assert audit.workers_needed == 15


def test_leakage_check_flags_only_distinguishable_gold():
    rng = Random(1)
    texts = ["word " * rng.randint(3, 20) + "end." for _ in range(1_060)]
    corpus_samples, similar_samples = (
        [LeakageSample(text, None, "") for text in part] for part in (texts[60:], texts[:60])
    )
    assert not any(feature.telling for feature in compute_leakage_features(similar_samples, corpus_samples))
    leaking_features = compute_leakage_features(
        [sample._replace(text=sample.text.capitalize()) for sample in similar_samples], corpus_samples
    )
    assert leaking_features[0][1:] == (1, 0, 1, True)
    assert {feature.rule for feature in leaking_features if feature.telling} == {
        "It starts with a capital",
        "It has no capital",
    }
    assert not any(
        feature.telling for feature in compute_leakage_features([LeakageSample("Hi", None, "")], corpus_samples)
    )


def test_gold_detection_probability_matches_simulation():
    rng, wins = Random(1), 0
    for _ in range(20_000):
        matching_indexes = [n for n in range(5) if rng.random() < (0.3 if n else 0.8)]
        wins += rng.choice(matching_indexes or range(5)) == 0
    assert compute_detection_probability(0.8, 0.3) == pytest.approx(wins / 20_000, abs=0.01)
    assert compute_detection_probability(0.4, 0.4) == pytest.approx(0.2)


def test_promotion_selects_unanimous_items_of_rarest_labels_without_grading_voters():
    labels = ["joy"] * 12 + ["fear"] * 5 + ["anger"] * 2
    project = make_project(texts=[f"item {n} is {label}" for n, label in enumerate(labels)] + ["twin is trust"] * 2)
    add_gold(project, [build_gold(f"gold {n} is joy", "joy") for n in range(5)], None)
    voters = [Annotator(project) for _ in range(3)]
    for voter in voters:
        voter.work(
            lambda text, voter=voter: (
                get_wrong_label(text) if voter is voters[0] and "item 18" in text else get_correct_label(text)
            )
        )
    assert (
        promote_unanimous_items(project, 10, None).added == 8
    )  # excluding the duplicates, on which each worker voted twice
    promoted_gold = project.gold.filter(origin__isnull=False)
    assert Counter(format_label(SCHEME, gold.right[0]) for gold in promoted_gold) == {"anger": 1, "fear": 5, "joy": 2}
    assert_consistent(project)
    assert [voter.worker.gold_seen for voter in voters] == [5, 5, 5]
    assert set(project.results.filter(item__in=promoted_gold.values("pk")).values_list("how", flat=True)) == {"gold"}


def test_promotion_requires_tested_workers():
    project = make_project(4)
    for _ in range(3):
        Annotator(project).work()
    untested = project.workers.first()
    project.workers.exclude(pk=untested.pk).update(gold_seen=5, gold_credit=5_000)
    with pytest.raises(UserError, match="3 or more trusted workers"):
        promote_unanimous_items(project, 4, None)


def build_clause_item(bracketed_text, genre=""):
    start, end = bracketed_text.index("["), bracketed_text.index("]") - 1
    return Item(text=re.sub(r"[\[\]]", "", bracketed_text), ranges=[[start, end]], genre=genre)


@pytest.mark.parametrize(
    ("host", "gold", "expected"),
    [
        ("We left, [but the rain went on.]", "The dog was glad.", "We left, [but the dog was glad.]"),
        ("[We left ,] but the rain went on .", "The dog was glad .", "[The dog was glad ,] but the rain went on ."),
        ("We left [because the rain fell.]", "Anna won!", "We left [because Anna won!]"),
        ("Did we go [when the rain fell?]", "I cried.", "Did we go [when I cried.]"),
        ("We left, [and the rain fell.]", "But why?", "We left, [But why?]"),
        ("We left ; [the rain fell .]", "... fine -LRB- really -RRB- .", "We left ; [fine -LRB- really -RRB- .]"),
    ],
)
def test_gold_embedding_keeps_carrier_conjunction_and_punctuation(host, gold, expected):
    text, [(start, end)] = CarrierSentencePool([build_clause_item(host)]).embed_clause(gold, "", "", Random(1))
    assert f"{text[:start]}[{text[start:end]}]{text[end:]}" == expected


@pytest.mark.parametrize(
    "marked",
    ["We hope [to win.]", "[I think] he is right.", "We go, [if it rains.]", 'He said, ["go now."]', "[All of it.]"],
)
def test_gold_embedding_rejects_dependent_clause_slot(marked):
    assert find_clause_slot(build_clause_item(marked).text, build_clause_item(marked).ranges) is None


def test_gold_embedding_is_skipped_if_most_items_are_whole_sentences():
    assert (
        CarrierSentencePool(
            [build_clause_item("[All of it.]")] * 3 + [build_clause_item("We left, [but it went on.]")]
        ).embed_clause("Hi.", "", "", Random())
        is None
    )


def test_clause_gold_from_file_is_embedded_and_shown_after_corpus_gold():
    nouns = ["film", "meal", "walk", "song", "book", "trip", "show", "game"]
    project = make_project(texts=[f"We cried because the {noun} had ended." for noun in nouns], unit="clause")
    add_gold(project, [build_gold(f"The {noun} was lovely.", "joy") for noun in nouns[:6]], None)
    assert not any(is_whole_sentence(gold.text, gold.ranges) for gold in project.gold.all())
    add_gold(project, [build_gold(f"because the {noun} had ended.", "joy") for noun in nouns[:2]], None)
    assert project.gold.filter(item__document__isnull=False).count() == 2
    reserve_ids = set(project.gold.filter(position__lt=0, item__document__isnull=True).values_list("pk", flat=True))
    annotator = Annotator(project)
    annotator.work(lambda text: "joy")
    shown_gold_ids = list(annotator.worker.judgments.filter(as_gold=True).order_by("pk").values_list("item", flat=True))
    assert (len(shown_gold_ids), set(shown_gold_ids[-2:])) == (8, reserve_ids)
    assert_consistent(project)
