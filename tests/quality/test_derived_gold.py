"""Clause gold and gold promoted from votes are updated when their source labels, adjudications or workers change."""

import json
from importlib import import_module
from random import Random

import msgspec
import pytest
from django.apps import apps

from annotation.models import Gold, Worker
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.workers import reinstate_worker, reject_worker
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.schemes.answers import build_label_answer, format_label
from quality.invariants.derived_data import find_derived_data_violations
from quality.services.adjudication.adjudications import adjudicate_item, withdraw_adjudication
from quality.services.gold import derived_gold
from quality.services.gold.additions import add_lead_gold
from quality.services.gold.changes import change_gold, get_undo_version
from quality.services.gold.effects import describe_gold_effects, preview_worker_state
from quality.services.gold.previews import preview_gold_change
from quality.services.gold.promotion import promote_unanimous_items
from quality.services.gold.versions import build_revised_version
from quality.services.recomputation import process_pending_recomputations, recompute_batch
from tests.factories.clause_study import (
    SINGLE_CLAUSE_TEXTS,
    choose_anger_for_single_clauses,
    choose_true_label,
    create_clause_study,
)
from tests.factories.projects import SCHEME, Annotator, assert_consistent, get_correct_label, make_project
from tests.factories.wrong_gold import build_relabelled_version, build_retired_version

pytestmark = pytest.mark.django_db


def adjudicate_label(project, item, label):
    adjudicate_item(project, item.pk, msgspec.to_builtins(build_label_answer(SCHEME, label)), None)


def export_labels(project, tmp_path):
    process_pending_recomputations(project)
    export_project(project, "jsonl", tmp_path / "corpus.jsonl")
    rows = map(json.loads, (tmp_path / "corpus.jsonl").read_text().splitlines())
    return {row["text"]: row["label"] for row in rows}


def assert_study_consistent(study):
    for project in (study.sentences, study.clauses):
        assert_consistent(project)
        assert list(find_derived_data_violations(project)) == []


def test_clause_gold_is_retired_with_its_voters_and_restored_with_the_new_label():
    study = create_clause_study(choose_anger_for_single_clauses)
    honest = Annotator(study.clauses)
    honest.work(choose_true_label)
    assert (honest.worker.trust, honest.worker.tainted, honest.worker.state) == (0, True, "held")

    reject_worker(study.voters[0].worker, None)
    assert study.get_gold_labels() == ["anger"] * 6
    assert study.get_gold().reason == "2 of 2 trusted annotators gave this label."

    reject_worker(study.voters[1].worker, None)
    reject_worker(study.voters[2].worker, None)
    assert study.get_gold_labels() == []
    assert (honest.worker.gold_seen, honest.worker.tainted, honest.worker.state) == (0, False, "active")
    assert_study_consistent(study)

    for _ in range(3):
        Annotator(study.sentences).work(choose_true_label)
    assert study.get_gold_labels() == ["joy"] * 6
    assert study.get_gold().reason == "3 of 3 trusted annotators gave this label."
    assert (honest.worker.trust, honest.worker.tainted) == (1, False)
    assert [change.cause for change in study.get_gold().changes.order_by("pk")] == [
        "Its source no longer has an agreed label.",
        "Its source gives this answer now. 2 of 2 trusted annotators gave this label.",
    ]
    assert_study_consistent(study)


def test_clause_gold_follows_an_adjudication_and_its_withdrawal_as_previewed():
    study = create_clause_study()
    worker = Annotator(study.clauses)
    worker.work(choose_true_label)
    sentence = study.get_sentence()
    assert (worker.worker.gold_seen, worker.worker.gold_credit) == (6, 6000)
    assert describe_gold_effects(study.sentences, sentence.pk, build_label_answer(SCHEME, "joy")) == []
    assert describe_gold_effects(study.sentences, sentence.pk, build_label_answer(SCHEME, "fear")) == [
        f"{study.clauses.name}: 1 gold item changed. Workers: 1 regraded."
    ]

    adjudicate_label(study.sentences, sentence, "fear")
    assert study.get_gold_labels() == ["fear"] + ["joy"] * 5
    assert (study.get_gold().reason, worker.worker.gold_credit) == ("The study's lead gave this label.", 5000)
    assert len(describe_gold_effects(study.sentences, sentence.pk, None)) == 1

    withdraw_adjudication(study.sentences, sentence.pk, None)
    assert (study.get_gold_labels(), worker.worker.gold_credit) == (["joy"] * 6, 6000)
    assert_study_consistent(study)


def test_clause_gold_inherits_all_correct_answers_of_sentence_gold():
    study = create_clause_study()
    answers = [build_label_answer(SCHEME, "joy"), build_label_answer(SCHEME, "trust")]
    add_gold(study.sentences, [NewGold(SINGLE_CLAUSE_TEXTS[0], answers, "It is warm.")], None)
    assert study.get_gold_labels() == ["joy"] * 6 + ["trust"]
    assert study.get_gold().reason == "It is warm."

    sentence_gold = study.sentences.gold.get()
    [effect] = preview_gold_change(study.sentences, sentence_gold, build_retired_version(sentence_gold)).effects
    assert (effect.project, effect.summary) == (study.clauses, "1 gold item changed.")
    change_gold(study.sentences, sentence_gold, build_retired_version(sentence_gold), None)
    assert study.get_gold_labels() == ["joy"] * 6
    assert_study_consistent(study)


def test_worker_preview_predicts_trust_status_in_clause_project():
    study = create_clause_study(choose_anger_for_single_clauses)
    honest = Annotator(study.clauses)
    honest.work(choose_true_label)
    assert preview_worker_state(study.voters[0].worker, Worker.State.REJECTED) == []
    reject_worker(study.voters[0].worker, None)
    process_pending_recomputations(study.sentences)

    [effect] = preview_worker_state(study.voters[1].worker, Worker.State.REJECTED)
    assert effect.summary == "6 gold items retired. Workers: 1 regraded, 1 reinstated, 1 let back in."
    assert study.get_gold_labels() == ["anger"] * 6

    reject_worker(study.voters[1].worker, None)
    process_pending_recomputations(study.sentences)
    [effect] = preview_worker_state(study.voters[1].worker, Worker.State.ACTIVE)
    assert effect.summary == "6 gold items restored. Workers: 1 regraded, 1 tainted, 1 stopped."


def test_gold_that_a_lead_edited_or_retired_is_not_overwritten():
    study = create_clause_study()
    widened, withdrawn = study.get_gold(SINGLE_CLAUSE_TEXTS[0]), study.get_gold(SINGLE_CLAUSE_TEXTS[1])
    change_gold(study.clauses, widened, build_relabelled_version(widened, "joy", "trust"), None)
    change_gold(study.clauses, withdrawn, build_retired_version(withdrawn), None)
    for voter in study.voters:
        reject_worker(voter.worker, None)
    assert study.get_gold_labels() == ["joy", "trust"]

    assert (
        "1 gold item kept"
        in describe_gold_effects(study.sentences, widened.origin_id, build_label_answer(SCHEME, "fear"))[0]
    )
    adjudicate_label(study.sentences, study.get_sentence(SINGLE_CLAUSE_TEXTS[0]), "fear")
    adjudicate_label(study.sentences, study.get_sentence(SINGLE_CLAUSE_TEXTS[1]), "fear")
    assert study.get_gold_labels() == ["joy", "trust"]
    assert study.clauses.doubts.get().reason.endswith("its source now gives another: fear.")

    change_gold(study.clauses, withdrawn, build_retired_version(withdrawn, False), None)
    assert study.get_gold_labels() == ["fear", "joy", "trust"]
    assert_study_consistent(study)


@pytest.mark.parametrize("is_sentence_gold", [False, True])
def test_correcting_a_clause_gold_corrects_both_corpora_and_can_be_undone(is_sentence_gold, lead, tmp_path):
    study = create_clause_study(lead=lead)
    if is_sentence_gold:
        add_gold(study.sentences, [NewGold(SINGLE_CLAUSE_TEXTS[0], [build_label_answer(SCHEME, "joy")])], lead)
        process_pending_recomputations(study.sentences)
    gold = study.get_gold()
    assert (
        preview_gold_change(study.clauses, gold, build_relabelled_version(gold, "fear"), lead).correction.item
        == study.get_sentence()
    )

    change = change_gold(study.clauses, gold, build_relabelled_version(gold, "fear"), lead)
    assert export_labels(study.sentences, tmp_path)[SINGLE_CLAUSE_TEXTS[0]] == "fear"
    assert export_labels(study.clauses, tmp_path)[SINGLE_CLAUSE_TEXTS[0]] == "fear"
    assert study.get_gold_labels() == ["fear"] + ["joy"] * 5
    assert_study_consistent(study)

    change.refresh_from_db()
    change_gold(study.clauses, gold, get_undo_version(change), lead)
    assert export_labels(study.sentences, tmp_path)[SINGLE_CLAUSE_TEXTS[0]] == "joy"
    assert study.get_gold_labels() == ["joy"] * 6
    assert not study.sentences.rulings.exists()


def test_clause_gold_correction_without_sentence_access_flags_sentence(lead, tmp_path):
    study = create_clause_study()
    study.clauses.leads.add(lead)
    gold = study.get_gold()
    change_gold(study.clauses, gold, build_relabelled_version(gold, "fear"), lead)
    assert export_labels(study.sentences, tmp_path)[SINGLE_CLAUSE_TEXTS[0]] == "joy"
    assert export_labels(study.clauses, tmp_path)[SINGLE_CLAUSE_TEXTS[0]] == "fear"
    assert study.sentences.doubts.get().item == study.get_sentence()
    assert_study_consistent(study)


def test_add_gold_replaces_adjudication_and_reports_it(tmp_path):
    project = make_project(3)
    item = project.items.first()
    adjudicate_label(project, item, "anger")
    result = add_lead_gold(project, [NewGold(item.text, [build_label_answer(SCHEME, "fear")], item_id=item.pk)], None)
    assert result.notes == ["Replaced 1 adjudication that had another answer."]
    assert export_labels(project, tmp_path)[item.text] == "fear"

    gold = project.gold.get()
    change_gold(project, gold, build_relabelled_version(gold, "trust"), None)
    assert export_labels(project, tmp_path)[item.text] == "trust"
    assert_consistent(project)


def test_promoted_gold_is_retired_and_restored_with_its_voters():
    project = make_project(10)
    voters = [Annotator(project) for _ in range(3)]
    for voter in voters:
        voter.work()
    assert promote_unanimous_items(project, 4, None).added == 4
    reject_worker(voters[0].worker, None)
    process_pending_recomputations(project)
    [effect] = preview_worker_state(voters[1].worker, Worker.State.REJECTED)
    assert effect.summary == "4 gold items retired."

    reject_worker(voters[1].worker, None)
    assert_consistent(project)
    assert (project.gold_in_use.count(), project.items.filter(status="open").count()) == (0, 10)

    reinstate_worker(voters[1].worker, None)
    assert_consistent(project)
    assert [format_label(SCHEME, gold.right[0]) == get_correct_label(gold.text) for gold in project.gold_in_use] == [
        True
    ] * 4


def test_gold_whose_votes_keep_changing_stays_retired():
    project = make_project(5, judgments=2)
    voters = [Annotator(project) for _ in range(2)]
    for voter in voters:
        voter.work()
    promote_unanimous_items(project, 1, None)
    in_use_counts = []
    for _ in range(5):
        for change_state in (reject_worker, reinstate_worker):
            change_state(voters[0].worker, None)
            process_pending_recomputations(project)
        in_use_counts.append(project.gold_in_use.count())
    assert in_use_counts == [1, 1, 1, 0, 0]


def test_recomputation_batch_changes_bounded_gold_count(monkeypatch):
    monkeypatch.setattr(derived_gold, "MAX_CHANGES_PER_LOCK", 4)
    study = create_clause_study()
    for voter in study.voters:
        reject_worker(voter.worker, None)
    while recompute_batch(study.sentences.pk):
        pass
    assert recompute_batch(study.clauses.pk)
    assert study.clauses.gold_in_use.count() == 2
    assert study.get_gold_labels() == []


def test_check_reports_gold_that_differs_from_its_source():
    study = create_clause_study()
    anger = msgspec.to_builtins([build_label_answer(SCHEME, "anger")])
    Gold.objects.filter(pk=study.get_gold().pk).update(answers=anger, origin_answers=anger)
    assert list(find_derived_data_violations(study.clauses)) == [
        f"gold {study.get_gold().pk}: it is stored as anger, but its source gives joy"
    ]


@pytest.mark.parametrize("seed", range(2))
def test_clause_gold_equals_the_exported_sentence_labels_after_any_actions(seed, tmp_path):
    rng, study = Random(seed), create_clause_study()
    Annotator(study.clauses, user=create_annotator("clause worker")).work(choose_true_label)
    labels = ["joy", "fear", "anger"]

    def add_voter():
        study.voters.append(Annotator(study.sentences))
        study.voters[-1].work(lambda text: rng.choice(labels[:2]))

    def correct_gold():
        gold = study.get_gold(rng.choice(SINGLE_CLAUSE_TEXTS))
        if not gold.retired:
            other_label = next(label for label in labels if label != format_label(SCHEME, gold.right[0]))
            change_gold(study.clauses, gold, build_relabelled_version(gold, other_label), None)

    actions = [
        add_voter,
        correct_gold,
        lambda: reject_worker(rng.choice(study.voters).worker, None),
        lambda: reinstate_worker(rng.choice(study.voters).worker, None),
        lambda: adjudicate_label(
            study.sentences, study.get_sentence(rng.choice(SINGLE_CLAUSE_TEXTS)), rng.choice(labels)
        ),
        lambda: withdraw_adjudication(study.sentences, study.get_sentence(rng.choice(SINGLE_CLAUSE_TEXTS)).pk, None),
    ]
    for _ in range(20):
        rng.choice(actions)()
        exported = export_labels(study.sentences, tmp_path)
        in_use = {gold.item.text: format_label(SCHEME, gold.right[0]) for gold in study.clauses.gold_in_use}
        assert in_use == {text: label for text, label in exported.items() if text in SINGLE_CLAUSE_TEXTS}
        assert_study_consistent(study)


def test_upgrade_repairs_stale_gold_and_keeps_grades_until_regrade(cli, transactional_db, tmp_path):
    study = create_clause_study(choose_anger_for_single_clauses)
    honest = Annotator(study.clauses)
    honest.work(choose_true_label)
    adjudicate_label(study.sentences, study.get_sentence(), "joy")
    for voter in study.voters:
        reject_worker(voter.worker, None)
    # The state in which the migration leaves gold.
    study.clauses.gold.update(origin_answers=None, origin_reason="", pending=Gold.Pending.UPGRADE)

    assert study.get_gold_labels() == ["joy"]
    assert (honest.worker.gold_seen, honest.worker.gold_credit, honest.worker.tainted) == (5, 0, True)
    assert_study_consistent(study)
    cli("release", study.clauses.name, "--out", tmp_path / "release")
    cli("verify", tmp_path / "release")

    for gold in study.clauses.gold.filter(frozen_until__gt=0):
        change_gold(study.clauses, gold, build_revised_version(gold), None)
    assert not honest.worker.tainted
    assert not study.clauses.gold.filter(frozen_until__gt=0).exists()
    assert_study_consistent(study)


@pytest.mark.parametrize("is_corrected_in_clause_project", [False, True])
def test_a_leads_decision_on_a_sentence_labels_its_clause_against_earlier_answers(is_corrected_in_clause_project):
    study = create_clause_study()
    for _ in range(3):
        Annotator(study.clauses).work(choose_true_label)
    gold = study.get_gold()
    assert gold.item.judgments.filter(label="joy").count() == 3

    if is_corrected_in_clause_project:
        version = build_relabelled_version(gold, "trust")
        assert [change.after.label for change in preview_gold_change(study.clauses, gold, version).relabelled] == [
            "trust"
        ]
        change_gold(study.clauses, gold, version, None)
    else:
        adjudicate_label(study.sentences, study.get_sentence(), "trust")
    process_pending_recomputations(study.sentences)
    process_pending_recomputations(study.clauses)
    assert study.clauses.results.get(pk=gold.pk).label == "trust"
    assert_consistent(study.clauses)


def test_an_upgrade_offers_clause_gold_to_a_sentence_worker_who_was_out_of_gold():
    study = create_clause_study()
    annotator = Annotator(study.clauses, user=study.voters[0].worker.user)
    study.clauses.workers.update(out_of_gold=True)
    import_module("annotation.migrations.0009_offer_derived_gold").offer_derived_gold(apps, None)
    assert annotator.next().kind == "quiz"


def test_withdrawing_a_clause_adjudication_returns_the_sentence_to_its_current_workers():
    study = create_clause_study(choose_anger_for_single_clauses)
    clause = study.get_gold().item
    adjudicate_label(study.clauses, clause, "trust")
    for voter in study.voters:
        reject_worker(voter.worker, None)
    process_pending_recomputations(study.sentences)
    for _ in range(3):
        Annotator(study.sentences).work(choose_true_label)
    process_pending_recomputations(study.sentences)

    withdraw_adjudication(study.clauses, clause.pk, None)
    assert not study.sentences.rulings.exists()
    assert study.get_gold_labels() == ["joy"] * len(SINGLE_CLAUSE_TEXTS)
    assert_consistent(study.clauses)
