"""A finished project has every corpus item in its gold corpus or in its adjudication queue."""

import csv
import json
from random import Random

import pytest
from django.urls import reverse

from annotation.selectors.project_status import get_project_status
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items, create_project
from crowdgold.apps.exports.services.exports.writer import export_project, get_supported_formats
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold.apps.training.selectors.datasets import load_project_dataset
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.answers import build_label_answer, format_label
from quality.invariants.completeness import find_completeness_violations
from quality.metrics.computation import compute_project_metrics
from quality.models import Result
from quality.selectors.adjudication_queue import get_adjudication_items
from quality.services.adjudication import adjudications
from quality.services.gold.changes import change_gold, confirm_gold
from quality.services.gold.clause_gold import derive_clause_gold
from quality.services.gold.versions import build_revised_version
from quality.services.recomputation import process_pending_recomputations
from tests.factories.projects import SCHEME, Annotator, assert_consistent, build_text, get_correct_label, make_project
from tests.factories.span_answers import SENTIML, TEXT, build_answer

pytestmark = pytest.mark.django_db
CONTRADICTED_TEXT = "the contradicted one is fear"


def make_gold(project, text, label=None):
    add_gold(
        project,
        [NewGold(text, [build_label_answer(project.scheme, label or get_correct_label(text))], "It says so.")],
        None,
    )
    return project.gold.get(item__text=text)


def export_rows(project, tmp_path):
    process_pending_recomputations(project)
    try:
        export_project(project, "jsonl", tmp_path / "corpus.jsonl")
    except UserError:
        return []
    return [json.loads(line) for line in (tmp_path / "corpus.jsonl").read_text().splitlines()]


def get_exported(project, tmp_path, text):
    return [(row["label"], row["decided"]) for row in export_rows(project, tmp_path) if row["text"] == text]


def get_queued_texts(project):
    process_pending_recomputations(project)
    return sorted(item.judged_text for item in get_adjudication_items(project, 1_000))


def get_gold_labels(gold):
    gold.refresh_from_db()
    return [format_label(gold.project.scheme, correct) for correct in gold.right]


def assert_complete(project, tmp_path):
    assert_consistent(project)
    assert get_project_status(project).name == "done"
    exported_texts = [row["text"] for row in export_rows(project, tmp_path)]
    corpus_texts = [item.judged_text for item in project.items.filter(document__isnull=False)]
    assert sorted(exported_texts + get_queued_texts(project)) == sorted(corpus_texts)
    with read_snapshot():
        assert list(find_completeness_violations(project)) == []


def make_contradicted_project(lead):
    """Return a project and its wrong gold item, which has a duplicate.

    Three workers miss it, and stay trusted through the other four.
    """
    valid_gold_texts = [build_text("sound", number) for number in range(4)]
    texts = [CONTRADICTED_TEXT, CONTRADICTED_TEXT, *valid_gold_texts, build_text("item", 0)]
    project = make_project(texts=texts, lead=lead)
    gold = make_gold(project, CONTRADICTED_TEXT, "joy")
    for text in valid_gold_texts:
        make_gold(project, text)
    for _ in range(3):
        Annotator(project).work()
    return project, gold


def get_trust_scores(project):
    return {worker.trust for worker in project.workers.all()}


def test_rarely_shown_gold_is_in_every_output(tmp_path, client, lead):
    project = make_project(72, lead=lead)
    gold_texts = {build_text("item", number) for number in range(30)}
    add_gold(
        project,
        [NewGold(text, [build_label_answer(SCHEME, get_correct_label(text))]) for text in sorted(gold_texts)],
        lead,
    )
    for _ in range(3):
        Annotator(project).work()
    assert min(gold.item.judgments.count() for gold in project.gold.all()) < 2
    assert_complete(project, tmp_path)

    expected = {
        text: (get_correct_label(text), "gold" if text in gold_texts else "agreed")
        for text in map(str, get_texts(project))
    }
    assert {row["text"]: (row["label"], row["decided"]) for row in export_rows(project, tmp_path)} == expected
    for name in ("sbhm", "csv", "xlsx", "parquet", "mae", "mae-0.9", "brat"):
        assert export_project(project, name, tmp_path / f"{name}{get_supported_formats(project)[name].suffix}") == (
            72,
            0,
        )
    metrics = compute_project_metrics(project)
    assert (metrics["agreed"], metrics["decided"]) == (72, {"agreed": 42, "gold": 30})
    assert load_project_dataset([project], ignore_progress).sources[0].rows == 72

    [summary] = create_release([project], tmp_path / "release").summaries
    assert (summary.counts["decided"], summary.figures["decided"]) == (72, metrics["decided"])
    assert verify_release(tmp_path / "release", ignore_progress).differences == []
    client.force_login(lead)
    assert (
        b"It is the gold answer"
        in client.get(reverse("project-item", args=[project.pk, project.gold.first().pk])).content
    )


def get_texts(project):
    return list(project.items.values_list("text", flat=True))


def test_project_with_only_gold_exports_and_releases(tmp_path):
    project = make_project(texts=["one is joy", "two is fear", "two is fear"])
    for text in ("one is joy", "two is fear", "outside is anger"):
        make_gold(project, text)
    assert_complete(project, tmp_path)
    rows = [(row["label"], row["decided"], row["confidence"]) for row in export_rows(project, tmp_path)]
    assert rows == [("joy", "gold", 1), ("fear", "gold", 1), ("fear", "carried", 1)]
    assert create_release([project], tmp_path / "release").summaries[0].counts["decided"] == 3
    assert project.results.filter(state=Result.State.DECIDED).count() == 3


def test_unshown_span_gold_is_in_gold_standard(tmp_path):
    project = make_project(texts=[TEXT], scheme=SENTIML)
    add_gold(project, [NewGold(TEXT, [build_answer(("offer", "generous"))])], None)
    assert_complete(project, tmp_path)
    export_project(project, "brat", tmp_path / "brat")
    assert "generous" in (tmp_path / "brat" / "goldstandard" / "s0.ann").read_text()


def test_contradicted_gold_and_its_duplicate_wait_for_adjudication(tmp_path, lead):
    project, _ = make_contradicted_project(lead)
    assert_complete(project, tmp_path)
    assert get_queued_texts(project) == [CONTRADICTED_TEXT] * 2
    create_release([project], tmp_path / "release")
    [undecided_path] = (tmp_path / "release").glob("*/undecided.csv")
    assert [row["id"] for row in csv.DictReader(undecided_path.open(encoding="utf-8-sig"))] == ["s0", "s1"]


@pytest.mark.parametrize("item_index", [0, 1], ids=["gold", "duplicate"])
def test_adjudicating_against_gold_corrects_it_and_withdrawing_restores_it(tmp_path, lead, item_index):
    project, gold = make_contradicted_project(lead)
    item_id = project.items.order_by("pk")[item_index].pk
    assert get_trust_scores(project) == {0.8}
    adjudications.adjudicate_item(project, item_id, build_label_answer(SCHEME, "anger"), lead)
    adjudications.adjudicate_item(project, item_id, build_label_answer(SCHEME, "fear"), lead)
    assert (get_gold_labels(gold), gold.reason, get_trust_scores(project)) == (["fear"], "", {1.0})
    assert [label for label, _ in get_exported(project, tmp_path, CONTRADICTED_TEXT)] == ["fear", "fear"]
    assert_complete(project, tmp_path)

    adjudications.withdraw_adjudication(project, item_id, lead)
    assert (get_gold_labels(gold), gold.reason, get_trust_scores(project)) == (["joy"], "It says so.", {0.8})
    assert get_queued_texts(project) == [CONTRADICTED_TEXT] * 2
    assert_complete(project, tmp_path)


def test_confirming_contradicted_gold_exports_it(tmp_path, lead):
    project, gold = make_contradicted_project(lead)
    adjudications.adjudicate_item(project, gold.pk, build_label_answer(SCHEME, "joy"), lead)
    assert get_exported(project, tmp_path, CONTRADICTED_TEXT) == [("joy", "adjudicated"), ("joy", "carried")]
    assert (project.gold.get(pk=gold.pk).vouched, get_trust_scores(project)) == (True, {0.8})
    adjudications.withdraw_adjudication(project, gold.pk, lead)
    assert get_queued_texts(project) == [CONTRADICTED_TEXT] * 2

    confirm_gold(project, gold, lead)
    assert get_exported(project, tmp_path, CONTRADICTED_TEXT) == [("joy", "gold"), ("joy", "carried")]
    assert_complete(project, tmp_path)
    assert create_release([project], tmp_path / "release").summaries[0].counts["undecided"] == 0


def test_retired_gold_is_decided_by_its_answers_as_votes(tmp_path, lead):
    project, gold = make_contradicted_project(lead)
    change_gold(project, gold, build_revised_version(gold, retired=True), lead)
    for _ in range(3):
        Annotator(project).work()
    assert get_exported(project, tmp_path, CONTRADICTED_TEXT)[0] == ("fear", "agreed")
    assert_complete(project, tmp_path)


def test_adjudication_api_previews_gold_change(client, lead):
    project, gold = make_contradicted_project(lead)
    client.force_login(lead)
    url = reverse("api-ruling", args=[project.pk, gold.pk])
    case = client.get(reverse("api-disagreement", args=[project.pk, gold.pk])).json()
    assert (case["reason"], case["gold"]) == ("Trusted workers contradict its gold answer.", gold.answers)

    response = client.put(url, {"label": "fear", "confirmed": False}, "application/json")
    assert response.status_code == 409 and "3 regraded" in response.json()["effects"][0]
    assert (get_gold_labels(gold), project.rulings.count()) == (["joy"], 0)
    assert client.put(url, {"label": "fear"}, "application/json").json()["decided"] == "adjudicated"
    assert client.delete(f"{url}?confirmed=false").status_code == 409
    assert get_gold_labels(gold) == ["fear"]
    assert client.delete(url).status_code == 200
    assert get_gold_labels(gold) == ["joy"]
    assert client.put(url, {"label": "joy", "confirmed": False}, "application/json").status_code == 200


def test_gold_creation_and_edit_replace_adjudicated_label(tmp_path, client, lead):
    project = make_project(texts=["one is joy"], lead=lead)
    item_id = project.items.get().pk
    adjudications.adjudicate_item(project, item_id, build_label_answer(SCHEME, "anger"), lead)
    client.force_login(lead)
    gold = {"gold": [{"item": item_id, "label": "fear"}]}
    assert client.post(reverse("api-gold", args=[project.pk]), gold, "application/json").status_code < 300
    assert get_exported(project, tmp_path, "one is joy") == [("fear", "adjudicated")]
    client.patch(reverse("api-gold-item", args=[project.pk, item_id]), {"label": "joy"}, "application/json")
    assert get_exported(project, tmp_path, "one is joy") == [("joy", "adjudicated")]
    assert_complete(project, tmp_path)


def test_adjudication_conflicting_with_gold_is_queued(tmp_path, lead):
    project = make_project(texts=["one is joy"], lead=lead)
    gold = make_gold(project, "one is joy")
    adjudications.adjudicate_item(project, gold.pk, build_label_answer(SCHEME, "joy"), lead)
    project.rulings.update(answer=[{"layer": "emotion", "attributes": {"label": "anger"}}])
    assert (get_queued_texts(project), export_rows(project, tmp_path)) == (["one is joy"], [])
    adjudications.adjudicate_item(project, gold.pk, build_label_answer(SCHEME, "anger"), lead)
    assert (get_gold_labels(gold), get_queued_texts(project)) == (["anger"], [])


def make_clause_project(texts, sentence_labels, lead):
    sentences = make_project(texts=texts, lead=lead)
    for labels in sentence_labels:
        Annotator(sentences).work(dict(zip(texts, labels.split(), strict=True)).get)
    clauses = create_project("clauses", sentences.corpus, SCHEME, "clause", lead)
    create_items(clauses)
    derive_clause_gold(clauses, sentences, lead)
    return sentences, clauses


def test_clause_of_an_undecided_sentence_waits_until_the_sentence_is_decided(tmp_path, lead):
    texts = ["The film was lovely.", "The meal was odd."]
    sentences, clauses = make_clause_project(texts, ["joy joy", "joy fear"], lead)
    process_pending_recomputations(clauses)
    assert (get_project_status(clauses).name, get_queued_texts(clauses)) == ("waiting for sentences", [])
    assert list(find_completeness_violations(clauses)) == []

    Annotator(sentences).work(dict(zip(texts, ["joy", "anger"], strict=True)).get)
    assert get_queued_texts(clauses) == [texts[1]]
    assert_complete(clauses, tmp_path)
    adjudications.adjudicate_item(
        sentences, sentences.items.get(text=texts[1]).pk, build_label_answer(SCHEME, "fear"), lead
    )
    process_pending_recomputations(sentences)
    assert ([row["label"] for row in export_rows(clauses, tmp_path)], get_queued_texts(clauses)) == (
        ["joy", "fear"],
        [],
    )


@pytest.mark.parametrize("action", ["edit", "adjudicate"])
def test_corrected_clause_gold_is_the_label_of_its_clause(tmp_path, lead, action):
    text = "The film was lovely."
    sentences, clauses = make_clause_project([text], ["joy"] * 3, lead)
    gold = clauses.gold.get()
    if action == "edit":
        change_gold(clauses, gold, build_revised_version(gold, [build_label_answer(SCHEME, "trust")]), lead)
    else:
        adjudications.adjudicate_item(clauses, gold.pk, build_label_answer(SCHEME, "trust"), lead)
    process_pending_recomputations(sentences)
    assert [row["label"] for row in export_rows(clauses, tmp_path)] == get_gold_labels(gold) == ["trust"]
    assert_complete(clauses, tmp_path)
    create_release([clauses], tmp_path / "release")
    assert "\ttrust\t" in (tmp_path / "release" / "clauses" / "cbhm.txt").read_text()


def test_check_finds_an_item_that_is_neither_exported_nor_queued(lead):
    project, gold = make_contradicted_project(lead)
    project.results.filter(pk=gold.pk).update(state=Result.State.PENDING)
    [violation] = find_completeness_violations(project)
    assert violation.startswith(f"item {gold.pk}: ") and "neither exported nor queued" in violation


@pytest.mark.parametrize(
    "rules",
    [{"judgments": 1}, {"judgments": 2}, {"aggregation": "majority", "judgments": 2}, {"policy": "adaptive"}],
    ids=str,
)
def test_noisy_study_with_wrong_gold_and_duplicates_ends_complete(tmp_path, lead, rules):
    rng = Random(str(rules))
    texts = [build_text("item", number % 24) for number in range(30)]
    project = make_project(texts=texts, gold=20, lead=lead, threshold=30, **rules)
    for text in texts[:8]:
        make_gold(project, text, rng.choice([get_correct_label(text), "anger"]))

    def choose_label(text):
        return get_correct_label(text) if text.startswith("gold") or rng.random() < 0.7 else rng.choice(SCHEME.labels)

    for _ in range(12):
        Annotator(project).work(choose_label)
        if get_project_status(project).name == "done":
            break
    assert_complete(project, tmp_path)
    while queued := list(get_adjudication_items(project, 1)):
        adjudications.adjudicate_item(
            project, queued[0].pk, build_label_answer(SCHEME, get_correct_label(queued[0].text)), lead
        )
        process_pending_recomputations(project)
    assert len(export_rows(project, tmp_path)) == 30
    assert_consistent(project)
