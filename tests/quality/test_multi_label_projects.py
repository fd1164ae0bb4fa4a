"""A live project and its release decide a multi-label scheme label by label."""

import json
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from annotation.services.assignment import hit_submission
from annotation.services.assignment.no_work_reasons import NoWorkReason
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.scheme_versions import revise_scheme
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.scheme import AttributeValue
from quality.models import Prior
from quality.services.recomputation import process_pending_recomputations
from tests.core.scoring.test_gold_outcomes import make_scheme
from tests.factories.projects import Annotator, assert_consistent, make_project
from tests.quality.test_completeness import assert_complete, export_rows

pytestmark = pytest.mark.django_db
SCHEME = make_scheme("wxyz", multiple=True)
PROJECT_SETTINGS = [{"aggregation": method} for method in ("acc2", "majority", "trust", "model")] + [
    {"policy": "adaptive"}
]


def run_crowd(project, select_labels, worker_count=4, rounds=100):
    """Let `worker_count` workers submit one HIT each per round. `select_labels(text)` returns one letter per label."""
    annotators = [Annotator(project) for _ in range(worker_count)]
    for _ in range(rounds):
        has_worked = False
        for annotator in annotators:
            if not isinstance(lease := annotator.next(), NoWorkReason):
                answers = [build_label_answer(project.scheme, *select_labels(item.text)) for item in lease.shown]
                with lock_worker(project.pk, annotator.worker_id) as context:
                    hit_submission.submit_hit(context, hit_submission.HitSubmission(lease.token, answers))
                has_worked = True
            process_pending_recomputations(project)
        if not has_worked:
            return


@pytest.mark.parametrize("rules", PROJECT_SETTINGS, ids=str)
def test_export_includes_unanimous_label_in_every_row(tmp_path, rules):
    rng = Random(1)
    project = make_project(texts=[f"text {number}" for number in range(30)], scheme=SCHEME, **rules)
    run_crowd(project, lambda text: "xz" if text.endswith("0") else f"x{rng.choice('yz')}")
    rows = export_rows(project, tmp_path)
    assert len(rows) == 30
    for row in rows:
        votes, labels = row["votes"], row["label"].split("|")
        unanimous = {label for label, count in votes.items() if count == votes["x"]}
        assert unanimous <= set(labels) <= set(votes)
        if "distribution" in row:
            assert labels == [label for label in "wxyz" if row["distribution"][label] > 0.5]
            assert row["confidence"] == min(row["distribution"][label] for label in labels)
        else:
            assert labels == sorted(label for label, count in votes.items() if count >= 2)
    assert_complete(project, tmp_path)

    create_release([project], tmp_path / "release")
    [corpus_path] = (tmp_path / "release").glob("*/corpus.jsonl")
    released = [json.loads(line) for line in corpus_path.read_text().splitlines()]
    assert [row["label"] for row in released] == [row["label"] for row in rows]
    assert verify_release(tmp_path / "release", ignore_progress).differences == []


@pytest.mark.sqlite
def test_adaptive_policy_spends_on_disputed_labels_and_not_on_unanimous_pairs(tmp_path):
    rng = Random(2)
    texts = [f"{'hard' if number % 5 == 0 else 'easy'} {number}" for number in range(50)]
    project = make_project(texts=texts, scheme=SCHEME, policy="adaptive", audit_percent=0)
    run_crowd(project, lambda text: "wx" if text.startswith("easy") else f"x{rng.choice('yz')}", worker_count=6)
    counts = {"easy": [], "hard": []}
    for row in export_rows(project, tmp_path):
        counts[row["text"][:4]].append(row["votes"]["x"])
        assert row["label"] == "w|x" or row["text"].startswith("hard")
    assert np.mean(counts["hard"]) > np.mean(counts["easy"]) + 1


def test_crowd_model_includes_label_added_during_job(tmp_path):
    project = make_project(texts=[f"text {number}" for number in range(10)], scheme=SCHEME, aggregation="model")
    run_crowd(project, lambda text: "xy", worker_count=1)
    attribute = replace(SCHEME.label_attribute, values=(*SCHEME.label_attribute.values, AttributeValue("v")))
    revise_scheme(project, replace(SCHEME, layers=(replace(SCHEME.layers[0], attributes=(attribute,)),)), None)
    run_crowd(project, lambda text: "vxy", worker_count=2)
    assert {row["label"] for row in export_rows(project, tmp_path)} == {"v|x|y"}
    assert_consistent(project)


@pytest.mark.sqlite
def test_classifier_prior_is_computed_per_label():
    words = {"apple": "xy", "river": "xz", "stone": "w"}
    texts = [f"The {word} number {number}" for number in range(80) for word in words]
    project = make_project(texts=texts, scheme=SCHEME, aggregation="model", judgments=1, classifier_prior=True)
    run_crowd(project, lambda text: words[text.split()[1]], worker_count=2, rounds=21)
    run_pending_tasks()
    priors = list(Prior.objects.select_related("item"))
    assert len(priors) > 150
    for prior in priors:
        likely_labels = "".join(sorted(label for label, probability in prior.chances.items() if probability > 0.5))
        assert likely_labels == words[prior.item.text.split()[1]]
    assert_consistent(project)
