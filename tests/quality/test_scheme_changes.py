"""A scheme change propagates to the clause project's labels and to grades."""

import json

import pytest
from msgspec.structs import replace

from annotation.services.assignment.hit_submission import HitSubmission, submit_hit
from annotation.services.assignment.worker_context import lock_worker
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.scheme_versions import revise_scheme
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.loading import serialize_scheme
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, LinkEnd, Scheme
from crowdgold_core.schemes.validation import validate_answer
from quality.invariants.derived_data import find_derived_data_violations
from quality.services.adjudication.adjudications import adjudicate_item
from quality.services.gold.changes import change_gold
from quality.services.gold.versions import build_revised_version
from tests.factories.clause_study import create_clause_study
from tests.factories.projects import SCHEME, Annotator, assert_consistent, make_project

pytestmark = pytest.mark.django_db

VALUES = SCHEME.label_attribute.values
YES_NO = (AttributeValue("yes"), AttributeValue("no"))
QUESTIONS = Scheme("questions", (Layer("item", attributes=(Attribute("a", YES_NO), Attribute("b", YES_NO))),))
LINK = Layer("link", kind="link", ends=(LinkEnd("from"), LinkEnd("to")))
LINKS = Scheme("links", (Layer("word", kind="span"), LINK))
WORDS = [{"layer": "word", "ranges": [[0, 4]]}, {"layer": "word", "ranges": [[7, 9]]}]


def replace_labels(scheme, values, **changes):
    attribute = replace(scheme.label_attribute, values=tuple(values), **changes)
    return replace(scheme, layers=(replace(scheme.layers[0], attributes=(attribute,)),))


def rename_label(scheme, old_name, new_name):
    values = scheme.label_attribute.values
    return replace_labels(
        scheme, [replace(value, name=new_name) if value.name == old_name else value for value in values]
    )


def create_project_with_gold(scheme, marks, lead=None):
    project = make_project(10, scheme=scheme, lead=lead)
    texts = [f"gold {number} is here" for number in range(5)]
    add_gold(project, [NewGold(text, [validate_answer(scheme, marks, text)]) for text in texts], None)
    return project


def take_quiz(project, marks):
    annotator = Annotator(project)
    lease = annotator.next()
    with lock_worker(project.pk, annotator.worker_id) as turn:
        submit_hit(turn, HitSubmission(lease.token, [marks] * len(lease.shown)))
    return annotator


def build_question_answer(**attributes):
    return [{"layer": "item", "attributes": attributes}]


def add_question(scheme, **options):
    [layer] = scheme.layers
    return replace(scheme, layers=(replace(layer, attributes=(*layer.attributes, Attribute("c", YES_NO, **options))),))


def test_clause_project_inherits_a_new_label_and_its_release_verifies(tmp_path, cli, transactional_db):
    study = create_clause_study()
    revise_scheme(study.sentences, replace_labels(SCHEME, [*VALUES, AttributeValue("awe")]), None)
    adjudicate_item(
        study.sentences, study.get_sentence().pk, [{"layer": "emotion", "attributes": {"label": "awe"}}], None
    )
    assert study.get_gold_labels() == ["awe"] + ["joy"] * 5
    study.clauses.refresh_from_db()
    assert (study.clauses.scheme.labels, study.clauses.scheme_version) == ((*SCHEME.labels, "awe"), 2)
    cli("release", study.clauses.name, "--out", tmp_path / "release")
    cli("verify", tmp_path / "release")


def test_inherited_labels_are_renamed_and_removed_while_own_labels_and_definitions_stay():
    study = create_clause_study()
    clause_values = [replace(VALUES[0], definition="In this clause."), *VALUES[1:], AttributeValue("irony", key="i")]
    revise_scheme(study.clauses, replace(replace_labels(SCHEME, clause_values), guidelines="Clauses."), None)

    renamed = rename_label(SCHEME, "disgust", "contempt").label_attribute.values
    new_values = [*(value for value in renamed if value.name != "trust"), AttributeValue("interest", key="i")]
    revise_scheme(study.sentences, replace_labels(SCHEME, new_values), None)

    study.clauses.refresh_from_db()
    values = {value.name: value for value in study.clauses.scheme.label_attribute.values}
    assert values.keys() == set(SCHEME.labels) - {"disgust", "trust"} | {"contempt", "irony", "interest"}
    assert (values["joy"].definition, study.clauses.scheme.guidelines) == ("In this clause.", "Clauses.")
    assert (values["irony"].key, values["interest"].key) == ("i", "")
    assert list(find_derived_data_violations(study.clauses)) == []


def test_label_rename_is_rejected_if_clause_workers_used_label():
    study = create_clause_study()
    Annotator(study.clauses).work(lambda text: "joy" if "lovely" in text else "disgust")
    with pytest.raises(UserError, match=f"{study.clauses.name}.*'disgust' is in use"):
        revise_scheme(study.sentences, rename_label(SCHEME, "disgust", "contempt"), None)
    study.sentences.refresh_from_db()
    assert study.sentences.scheme == SCHEME


def test_clause_scheme_cannot_remove_inherited_label():
    study = create_clause_study()
    with pytest.raises(UserError, match=f"inherits labels from '{study.sentences.name}', so it must keep disgust"):
        revise_scheme(study.clauses, rename_label(SCHEME, "disgust", "contempt"), None)


def test_making_a_link_undirected_is_previewed_and_regrades(client, lead):
    project = create_project_with_gold(LINKS, [*WORDS, {"layer": "link", "ends": {"from": 0, "to": 1}}], lead)
    annotator = take_quiz(project, [*WORDS, {"layer": "link", "ends": {"from": 1, "to": 0}}])
    assert annotator.worker.tainted
    undirected = serialize_scheme(replace(LINKS, layers=(LINKS.layers[0], replace(LINK, undirected=True))))
    client.force_login(lead)

    url = f"/api/projects/{project.pk}/scheme/preview/"
    [effect] = client.post(url, {"scheme": undirected}, "application/json").json()["effects"]
    assert [(row["after"]["trust"], row["consequences"]) for row in effect["regraded"]] == [(1, ["reinstated"])]
    form = {"scheme": json.dumps(undirected), "version": 1}
    assert "1 regraded, 1 reinstated" in client.post(f"/projects/{project.pk}/scheme/", form).text
    assert annotator.worker.tainted

    assert client.post(f"/projects/{project.pk}/scheme/", {**form, "confirmed": "yes"}).status_code == 302
    assert_consistent(project)
    assert (annotator.worker.trust, annotator.worker.tainted) == (1, False)


@pytest.mark.parametrize("required", [True, False])
def test_grading_uses_only_questions_in_both_gold_and_answer(required):
    project = create_project_with_gold(QUESTIONS, build_question_answer(a="yes", b="no"))
    earlier_annotator = take_quiz(project, build_question_answer(a="yes", b="no"))
    revise_scheme(project, add_question(QUESTIONS, required=required), None)
    perfect = take_quiz(project, build_question_answer(a="yes", b="no", c="yes"))
    half_correct = take_quiz(project, build_question_answer(a="yes", b="yes", c="yes"))
    assert_consistent(project)
    assert [annotator.worker.trust for annotator in (earlier_annotator, perfect, half_correct)] == [1, 1, 0.5]

    for gold in project.gold.all():
        change_gold(project, gold, build_revised_version(gold, [build_question_answer(a="yes", b="no", c="no")]), None)
    assert_consistent(project)
    assert [annotator.worker.trust for annotator in (earlier_annotator, perfect, half_correct)] == [1, 0.667, 0.333]


def test_grading_ignores_layer_added_after_gold():
    project = create_project_with_gold(Scheme("words", LINKS.layers[:1]), WORDS)
    revise_scheme(project, LINKS, None)
    annotator = take_quiz(project, [*WORDS, {"layer": "link", "ends": {"from": 0, "to": 1}}])
    assert_consistent(project)
    assert annotator.worker.trust == 1


def test_adding_an_option_to_a_multi_label_scheme_regrades():
    scheme = replace_labels(SCHEME, VALUES[:3], multiple=True)
    marks = [{"layer": "emotion", "attributes": {"label": ["joy"]}}]
    project = create_project_with_gold(scheme, marks)
    annotator = take_quiz(project, [{"layer": "emotion", "attributes": {"label": list(scheme.labels)}}])
    assert annotator.worker.trust == 0  # every wrong option is selected
    revise_scheme(project, replace_labels(scheme, VALUES[:4]), None)
    assert_consistent(project)
    assert annotator.worker.trust == 0.333
