"""Tests that a release, recomputed from its record, matches the live project."""

import csv
import json
import os
import subprocess
import sys
from random import Random

import pandas as pd
import pytest
from msgspec.structs import replace

from annotation.models import Feedback, Gold, Judgment
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_items, create_project
from annotation.services.scheme_versions import revise_scheme
from annotation.services.workers import reject_worker
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold.apps.imports.services.projects import import_annotations
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.progress import ignore_progress
from crowdgold_core.schemes.answers import build_label_answer
from crowdgold_core.schemes.loading import load_scheme, parse_scheme, serialize_scheme
from crowdgold_core.scoring.metrics.serialization import round_floats
from quality.metrics.computation import compute_project_metrics
from quality.services.adjudication.adjudications import adjudicate_item
from quality.services.gold.clause_gold import derive_clause_gold
from quality.services.priors import get_prior_examples, store_priors
from tests.factories.projects import SCHEME, Annotator, get_correct_label, get_wrong_label, make_project
from tests.helpers.environment import get_shared_path

pytestmark = pytest.mark.django_db


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def release_and_compare(tmp_path, *projects, **options):
    """Release `projects`, and assert that each project's directory matches its exports and live metrics."""
    root = tmp_path / "release"
    summaries = create_release(projects, root, **options).summaries
    assert verify_release(root, ignore_progress).differences == []
    for project, summary in zip(projects, summaries[-len(projects) :], strict=True):
        project.refresh_from_db()
        directory = root / summary.folder
        export_project(project, "jsonl", tmp_path / "corpus.jsonl")
        for released_data, exported_data in zip(
            read_jsonl(directory / "corpus.jsonl"), read_jsonl(tmp_path / "corpus.jsonl"), strict=True
        ):
            assert released_data.pop("split") in ("train", "dev", "test")
            assert released_data.pop("confidence") == pytest.approx(exported_data["confidence"], abs=2e-4)
            assert released_data.pop("distribution", {}) == pytest.approx(
                exported_data.get("distribution", {}), abs=2e-4
            )
            assert len(released_data.pop("marks", ())) == len(exported_data.get("marks", ()))
            assert released_data.items() <= exported_data.items()
        export_project(project, "judgments", tmp_path / "judgments.csv")
        shared_columns = [
            "item",
            "gold",
            "correct",
            "tainted",
            "counted",
            "submitted_at",
            "guidelines_version",
            "simulated",
        ]
        released_data, exported_data = (
            pd.read_csv(source_directory / "judgments.csv") for source_directory in (directory, tmp_path)
        )
        columns = [*shared_columns, "trust", *(["label"] if project.scheme.labels else [])]
        pd.testing.assert_frame_equal(released_data[columns], exported_data[columns], check_dtype=False)
        released_metrics, live_metrics = (
            json.loads((directory / "figures.json").read_text()),
            compute_project_metrics(project),
        )
        spans = released_metrics.pop("spans")
        assert {name: released_metrics[name] for name in released_metrics.keys() & live_metrics.keys()} == {
            name: live_metrics[name] for name in released_metrics.keys() - {"simulated", "rule", "counts"}
        }
        assert released_metrics["counts"]["judgments"] == live_metrics["judgments"]
        for attribute in live_metrics["spans"]["agreement"]["attributes"] if spans else ():
            del attribute["unset_ratio"]  # only the pages and the report have it
        for part in ("spans", "links", "attributes") if spans else ():
            assert spans["agreement"][part] == round_floats(live_metrics["spans"]["agreement"][part])
    return root


def annotate_round_robin(project, accuracies, seed=0):
    rng = Random(seed)
    annotators = [(Annotator(project), accuracy) for accuracy in accuracies]
    previous_count = None
    while previous_count != (previous_count := project.judgment_set.count()):
        for annotator, accuracy in annotators:
            annotator.work(
                lambda text, probability=accuracy: (
                    get_correct_label(text) if rng.random() < probability else get_wrong_label(text)
                ),
                hits=2,
            )
    return [annotator for annotator, _ in annotators]


def read_all_text(root):
    files = [path for path in root.rglob("*") if path.is_file()]
    return "".join(pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text() for path in files)


@pytest.mark.parametrize(("seed", "aggregation"), [(0, "acc2"), (1, "majority"), (2, "trust"), (3, "model")])
def test_release_includes_gold_taint_adjudications_and_scheme_versions(seed, aggregation, tmp_path):
    texts = ["item 0 is joy"] + [f"item {n} is {SCHEME.labels[n % 10]}" for n in range(30)]
    project = make_project(texts=texts, gold=15, name="study", aggregation=aggregation)
    add_gold(project, [NewGold("item 0 is joy", [build_label_answer(SCHEME, "joy")], "Twice in the corpus.")], None)
    rejected = Annotator(project)
    rejected.work(hits=3)
    reject_worker(rejected.worker, None)
    revise_scheme(project, replace(SCHEME, guidelines="Think again."), None)
    annotate_round_robin(project, [0.95, 0.9, 0.85, 0.8, 0.2], seed)
    adjudicated_item = project.items.get(text="item 5 is sadness")
    adjudicate_item(project, adjudicated_item.pk, build_label_answer(SCHEME, "anger"), None)

    directory = release_and_compare(tmp_path, project) / "study"
    corpus = {row["id"]: row for row in read_jsonl(directory / "corpus.jsonl")}
    assert (corpus["s6"]["label"], corpus["s6"]["decided"]) == ("anger", "adjudicated")
    assert (corpus["s1"]["decided"], corpus["s1"]["split"]) == ("carried", corpus["s0"]["split"])
    assert read_jsonl(directory / "rulings.jsonl") == [{"id": "s6", "text": "item 5 is sadness", "label": "anger"}]
    assert len(read_jsonl(directory / "gold.jsonl")) == 16
    assert len(corpus) + len(read_csv_rows(directory / "undecided.csv")) == 31
    workers = read_csv_rows(directory / "workers.csv")
    assert sum(row["tainted"] == "true" for row in workers) == project.workers.filter(tainted=True).count() >= 2
    assert "Think again." in (directory / "guidelines/version-2.md").read_text()
    assert "Think again." not in (directory / "guidelines/version-1.md").read_text()
    statement = (directory.parent / "DATA_STATEMENT.md").read_text()
    assert f"Fleiss' kappa was {compute_project_metrics(project)['fleiss_kappa']['value']:.3f}" in statement
    assert "A lead rejected the work of 1 worker." in statement
    assert "imulated" not in statement


def test_clause_release_includes_sentence_project_with_same_split(tmp_path):
    nouns = ["film", "meal", "walk", "song", "book", "trip", "show", "game", "talk", "play", "gift", "view"]
    texts = [text.format(noun) for noun in nouns for text in ("The {} was lovely.", "We cried when the {} ended.")]
    sentences = make_project(texts=texts, name="sentences", judgments=2)

    def choose_label(text):
        return "joy" if "lovely" in text else "sadness"

    voters = [Annotator(sentences) for _ in range(2)]
    voters[0].work(choose_label)
    voters[1].work(lambda text: "fear" if "film" in text else choose_label(text))
    clauses = create_project("clauses", sentences.corpus, SCHEME, "clause", judgments=2)
    create_items(clauses)
    derive_clause_gold(clauses, sentences, None, max_count=10)
    for user in (voters[0].user, None, None):
        Annotator(clauses, user=user).work(choose_label)

    root = release_and_compare(tmp_path, clauses)
    for project, name in ((sentences, "sbhm"), (clauses, "cbhm")):
        export_project(project, name, tmp_path / name)
        assert (root / project.name / f"{name}.txt").read_bytes() == (tmp_path / name).read_bytes()
    splits_by_id = {row["id"]: row["split"] for row in read_jsonl(root / "sentences/corpus.jsonl")}
    split_pairs = [
        (row["split"], splits_by_id.get(row["sentence_id"])) for row in read_jsonl(root / "clauses/corpus.jsonl")
    ]
    assert all(clause_split == sentence_split or sentence_split is None for clause_split, sentence_split in split_pairs)
    assert len({sentence_split for _, sentence_split in split_pairs} - {None}) > 1
    assert read_csv_rows(root / "clauses/tables/sentences-against-clauses.csv")[0]["sentence label"] == "sadness"


def test_release_handles_adaptive_policy_accuracy_drop_and_classifier_prior(tmp_path):
    project = make_project(400, gold=60, policy="adaptive", classifier_prior=True, audit_percent=20, name="adaptive")
    ids = [example.item_id for example in get_prior_examples(project)]
    store_priors(project, ids, [[0.1] * 10] * len(ids))
    late_spammer = Annotator(project)
    late_spammer.work(hits=55)
    late_spammer.work(get_wrong_label)
    assert late_spammer.worker.tainted and late_spammer.worker.trust > 0.7
    annotate_round_robin(project, [0.95, 0.9, 0.85, 0.8])

    root = release_and_compare(tmp_path, project)
    rows = read_jsonl(root / "adaptive/corpus.jsonl")
    assert {(row["split"] == "test", row["decided"]) for row in rows} == {(True, "model"), (False, "assisted")}
    statement = (root / "DATA_STATEMENT.md").read_text()
    assert f"{sum(row['decided'] == 'assisted' for row in rows)} by the model with a text classifier" in statement
    assert "audit items" in statement
    with pytest.raises(UserError, match="test split would hold labels that the classifier helped"):
        create_release([project], tmp_path / "other", seed=2)
    assert not (tmp_path / "other").exists()


def test_release_handles_multi_label_crowdflower_import(tmp_path):
    report = get_shared_path("data/exports/crowdflower/f505945_with_untrusted.csv")
    root = release_and_compare(tmp_path, import_annotations("weather", [report], "crowdflower").project)
    assert "as the original platform reported them" in (root / "DATA_STATEMENT.md").read_text()
    assert {row["_worker_id"] for row in read_csv_rows(report)}.isdisjoint(
        row["worker"] for row in read_csv_rows(root / "weather/workers.csv")
    )


def test_release_handles_imported_spans_and_links(tmp_path):
    project = import_annotations("opinions", [get_shared_path("data/mae/mae-iaa-5-annotators")], "mae").project
    item = project.items.first()
    adjudicate_item(project, item.pk, item.judgments.first().answer, None)
    root = release_and_compare(tmp_path, project)
    assert read_csv_rows(root / "opinions/tables/annotator-pairs.csv")[0]["annotators"].startswith("w-")
    assert not list(root.rglob("sbhm.txt"))


def test_release_excludes_personal_data_and_notes(tmp_path, lead, settings):
    data = serialize_scheme(load_scheme("sentiml"))
    data["layers"][0]["attributes"] = [*data["layers"][0]["attributes"], {"name": "comment", "required": False}]
    corpus = create_corpus("private")
    add_texts(corpus, [("1", "A fine day.", "", {"coder": "SECRET coder"})])
    corpus.refresh_from_db()
    project = create_project("private", corpus, parse_scheme(data), "sentence", lead, judgments=2)
    create_items(project)
    item = project.items.get()
    marks = [{"layer": "target", "ranges": [[7, 10]], "attributes": {"comment": "SECRET"}, "extra": {"by": "SECRET"}}]
    for number in range(2):
        worker = Annotator(project, f"SECRET name {number}").worker
        project.workers.filter(pk=worker.pk).update(platform_id=f"SECRET{number}")
        Judgment.objects.create(project=project, item=item, worker=worker, answer=marks)
        Feedback.objects.create(project=project, item=item, worker=worker, kind="note", text="SECRET note")
    adjudicate_item(
        project,
        item.pk,
        [{**marks[0], "attributes": {"comment": "SECRET", "type": "thing", "orientation": "neutral"}}],
        lead,
    )

    def release_pseudonyms(name):
        create_release([project], tmp_path / name)
        return {row["worker"] for row in read_csv_rows(tmp_path / name / "private/workers.csv")}

    first = release_pseudonyms("first")
    assert (len(first), first) == (2, release_pseudonyms("second"))
    assert "SECRET" not in read_all_text(tmp_path / "first")
    settings.SECRET_KEY = "another installation, with the very same ids"
    assert first.isdisjoint(release_pseudonyms("third"))


def test_release_preserves_edge_case_texts_in_pandas_and_datasets(tmp_path):
    texts = ["NA", "null", "007", "=1+1", "a\tb\r\nc\u2028d", '"quoted", ’ 好', *(f"text {n}" for n in range(40))]
    genre = "[50%] R&D_\\input{x} <b>"
    corpus = create_corpus("awkward")
    add_texts(corpus, [(f"{n:03}", text, genre if n else "NA", {"split": "joy"}) for n, text in enumerate(texts)])
    corpus.refresh_from_db()
    project = create_project("007", corpus, SCHEME, "sentence", judgments=1, simulated=True)
    create_items(project)
    Annotator(project).work(lambda text: "joy")
    root = tmp_path / "release"
    create_release([project], root)

    expected = {f"{n:03}": text for n, text in enumerate(texts)}
    frame = pd.read_parquet(root / "007/splits")
    assert dict(zip(frame["id"], frame["text"], strict=True)) == expected
    assert set(frame["orig_split"]) == {"joy"}
    assert set(pd.read_parquet(root / "007/judgments.parquet")["item"]) == set(expected)
    script = (
        "import datasets, json, sys; parts = datasets.load_dataset(sys.argv[1]);"
        "print(json.dumps([list(parts), {row['id']: row['text'] for part in parts.values() for row in part},"
        " len(datasets.load_dataset(sys.argv[1], '007.judgments', split='train'))]))"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    result = subprocess.run([sys.executable, "-c", script, root], env=offline, capture_output=True, text=True)
    assert json.loads(result.stdout or "null") == [["train", "validation", "test"], expected, len(texts)], result.stderr
    latex = (root / "007/tables/labels-by-genre.tex").read_text()
    assert r"{[}50\%{]} R\&D\_\textbackslash{}input\{x\} \textless{}b\textgreater{} & 45" in latex
    assert (root / "DATA_STATEMENT.md").read_text().startswith("> **Simulated work.**")
    assert verify_release(root, ignore_progress).differences == []


def test_release_excludes_retired_gold_from_grades(tmp_path):
    project = make_project(5, gold=8, name="retired", judgments=1)
    Annotator(project).work()
    Gold.objects.filter(item=project.judgment_set.filter(as_gold=True).first().item).update(retired=True)
    create_release([project], tmp_path / "release")
    [worker] = read_csv_rows(tmp_path / "release/retired/workers.csv")
    assert int(worker["gold_seen"]) == project.judgment_set.filter(as_gold=True).count() - 1


def test_rejected_release_leaves_no_files(tmp_path):
    project = make_project(5)
    with pytest.raises(UserError, match=r"no item of .* has a label yet"):
        create_release([project], tmp_path / "release")
    (tmp_path / "taken.zip").write_text("mine")
    with pytest.raises(UserError, match="exists already"):
        create_release([project], tmp_path / "taken.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["taken.zip"]


def test_release_and_verify_commands_detect_tampering(cli, tmp_path):
    project = make_project(5, name="Émotions!", judgments=1)
    Annotator(project).work()
    written = cli("release", project.name, project.name, "--out", tmp_path / "out").stdout
    assert written.startswith("emotions: 5 sentences by the rule acc2")
    assert written.split()[-1] == cli("verify", tmp_path / "out").stdout.split()[-1]
    assert subprocess.run(["sha256sum", "-c", "--quiet", "SHA256SUMS"], cwd=tmp_path / "out").returncode == 0
    sbhm_path = tmp_path / "out/emotions/sbhm.txt"
    sbhm_path.write_text(sbhm_path.read_text().replace("\tjoy\t", "\tfear\t"))
    failed = cli("verify", tmp_path / "out", check=False)
    assert (failed.returncode, failed.stdout.split(":")[0]) == (1, "emotions/sbhm.txt, line 1")


def test_release_includes_and_declares_unanswered_corpus_gold(tmp_path):
    project = make_project(8, judgments=2)
    add_gold(project, [NewGold("item 0 is joy", [build_label_answer(SCHEME, "joy")])], None)
    for annotator in (Annotator(project), Annotator(project)):
        project.workers.update(out_of_gold=True)
        annotator.work()
    directory = tmp_path / "release" / create_release([project], tmp_path / "release").summaries[0].folder
    assert read_csv_rows(directory / "undecided.csv") == []
    rows = read_jsonl(directory / "corpus.jsonl")
    assert (len(rows), rows[0]["id"], rows[0]["label"], rows[0]["decided"]) == (8, "s0", "joy", "gold")
    assert "No worker answered 1 of the gold items." in (directory.parent / "DATA_STATEMENT.md").read_text()
