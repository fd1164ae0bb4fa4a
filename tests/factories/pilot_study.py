"""Runs a pilot on the sentences "text 0", "text 1" and so on, and reads the gold and votes of its main job."""

import csv

import msgspec
from msgspec.structs import replace

from annotation.services.scheme_versions import revise_scheme
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold.apps.pilots.services import pilots
from crowdgold.apps.pilots.tasks.pilots import start_main_job, start_pilot
from crowdgold_core.jobs.services.queue import run_pending_tasks
from crowdgold_core.schemes.answers import build_label_answer, format_label
from quality.invariants.pilots import find_pilot_violations
from quality.services.adjudication.adjudications import adjudicate_item
from quality.services.recomputation import process_pending_recomputations
from tests.factories.projects import SCHEME, Annotator, assert_consistent

NAMES = ("Ana", "Bo", "Cy")


def make_pilot(lead, sentence_count, names=NAMES, size=150, schemes=(SCHEME,)):
    corpus = create_corpus("texts", owner=lead)
    add_texts(corpus, [(f"s{number}", f"text {number}", "blog", {}) for number in range(sentence_count)])
    corpus.refresh_from_db()
    pilot, _ = start_pilot(lead, name="try", corpus=corpus, schemes=schemes, annotators=names, size=size)
    run_pending_tasks()
    return pilot


def get_last_round(pilot):
    return pilots.find_arm(pilot, 1).last.project


def parse_sentence_number(text):
    return int(text.split()[-1])


def label_round(pilot, **labels_by_name):
    """Annotate the latest round.

    Each value of `labels_by_name` holds one annotator's space-separated labels, by sentence number.
    """
    project = get_last_round(pilot)
    for name, labels in labels_by_name.items():
        annotator = Annotator(project, user=pilot.annotators.get(name=name))
        annotator.work(lambda text, labels=labels: labels.split()[parse_sentence_number(text)])


def make_main_job(pilot, lead, **options):
    main, job = start_main_job(pilot, 1, "main", lead, **options)
    run_pending_tasks()
    job.refresh_from_db()
    assert (job.state, job.error) == ("done", "")
    main.refresh_from_db()
    return main


def edit_labels(project, edit_values):
    """Replace the labels of `project` with `edit_values(values)`."""
    [layer] = project.scheme.layers
    [attribute] = layer.attributes
    attribute = replace(attribute, values=tuple(edit_values(attribute.values)))
    revise_scheme(project, replace(project.scheme, layers=(replace(layer, attributes=(attribute,)),)), None)


def rename_label(project, old_name, new_name):
    edit_labels(
        project, lambda values: (replace(value, name=new_name) if value.name == old_name else value for value in values)
    )


def adjudicate_sentence(project, number, label):
    answer = msgspec.to_builtins(build_label_answer(project.scheme, label))
    adjudicate_item(project, project.items.get(text=f"text {number}").pk, answer, None)


def get_gold(main):
    return {parse_sentence_number(gold.text): format_label(main.scheme, gold.right[0]) for gold in main.gold_in_use}


def get_votes(main):
    """Return the sorted labels of the current votes, by sentence number."""
    votes = {}
    judgments = main.judgment_set.filter(superseded=False, as_gold=False).order_by("label")
    for text, label in judgments.values_list("item__text", "label"):
        votes.setdefault(parse_sentence_number(text), []).append(label)
    return votes


def export_labels(main, tmp_path):
    path = tmp_path / "corpus.csv"
    path.unlink(missing_ok=True)
    export_project(main, "csv", path)
    with path.open(newline="", encoding="utf-8") as file:
        return {parse_sentence_number(row["text"]): row["label"] for row in csv.DictReader(file)}


def assert_main_job_consistent(main):
    process_pending_recomputations(main)
    assert_consistent(main)
    assert list(find_pilot_violations(main)) == []
