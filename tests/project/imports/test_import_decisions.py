"""An import may replace the adjudications and gold of an earlier import, and never a lead's."""

import json

import pytest

from annotation.models import Project
from crowdgold.apps.imports.services.projects import import_annotations
from crowdgold_core.schemes.answers import build_label_answer
from quality.services.adjudication import adjudications
from quality.services.gold.changes import change_gold
from quality.services.gold.versions import build_revised_version
from tests.factories.projects import SCHEME, assert_consistent
from tests.quality.test_completeness import export_rows, make_gold

pytestmark = pytest.mark.django_db


def import_ground_truth(tmp_path, labels, lead):
    """Import a Label Studio export in which text `n` has the ground truth `labels[n]`."""

    def build_annotation(label, user_id, is_ground_truth):
        result = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": user_id, "ground_truth": is_ground_truth, "result": [result]}

    tasks = [
        {
            "id": index + 1,
            "data": {"text": f"text {index}"},
            "annotations": [build_annotation("trust", 1, False), build_annotation(label, 2, True)],
        }
        for index, label in enumerate(labels.split())
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    return import_annotations("study", [path], "label-studio", scheme=SCHEME, actor=lead)


def import_gold(tmp_path, labels, lead):
    """Import a CrowdFlower report in which text `n` is gold with the answer `labels[n]`."""
    lines = ["_unit_id,_worker_id,_golden,label,label_gold,text"]
    lines += [f"{index},w1,true,joy,{label},text {index}" for index, label in enumerate(labels.split())]
    (path := tmp_path / "report.csv").write_text("\n".join(lines))
    return import_annotations("study", [path], "crowdflower", scheme=SCHEME, actor=lead)


def get_labels(project, tmp_path):
    assert_consistent(project)
    labels = {row["text"]: row["label"] for row in export_rows(project, tmp_path)}
    return " ".join(labels.get(item.text, "undecided") for item in project.items.order_by("pk"))


def test_repeated_import_keeps_changed_and_withdrawn_adjudications_and_updates_its_own(tmp_path, lead):
    project = import_ground_truth(tmp_path, "joy joy joy joy", lead).project
    changed_id, withdrawn_id, confirmed_id, _ = project.items.order_by("pk").values_list("pk", flat=True)
    adjudications.adjudicate_item(project, changed_id, build_label_answer(SCHEME, "anger"), lead)
    adjudications.withdraw_adjudication(project, withdrawn_id, lead)
    adjudications.adjudicate_item(project, confirmed_id, build_label_answer(SCHEME, "joy"), lead)
    stored_rulings = list(project.rulings.order_by("pk").values())

    repeated = import_ground_truth(tmp_path, "joy joy joy joy", lead)
    assert list(project.rulings.order_by("pk").values()) == stored_rulings
    assert get_labels(project, tmp_path) == "anger undecided joy joy"
    assert "Kept 2 " in str(repeated) and "adjudicated answer" not in str(repeated)

    updated = import_ground_truth(tmp_path, "fear fear fear fear", lead)
    assert get_labels(project, tmp_path) == "anger undecided joy fear"
    assert "Kept 3 " in str(updated) and "1 adjudicated answer" in str(updated)


def test_imported_adjudication_does_not_contradict_a_leads_gold(tmp_path, lead):
    project = import_ground_truth(tmp_path, "joy joy", lead).project
    make_gold(project, "text 0", "joy")
    assert import_ground_truth(tmp_path, "fear fear", lead).stored.kept_decisions == 1
    assert get_labels(project, tmp_path) == "joy fear"


def test_repeated_import_keeps_corrected_and_retired_gold_and_updates_its_own(tmp_path, lead):
    project = import_gold(tmp_path, "joy joy joy joy", lead).project
    corrected, retired, adjudicated, _ = project.gold.order_by("pk")
    change_gold(project, corrected, build_revised_version(corrected, [build_label_answer(SCHEME, "anger")]), lead)
    change_gold(project, retired, build_revised_version(retired, retired=True), lead)
    adjudications.adjudicate_item(project, adjudicated.pk, build_label_answer(SCHEME, "joy"), lead)

    assert import_gold(tmp_path, "joy joy joy joy", lead).stored.kept_decisions == 2
    stored = import_gold(tmp_path, "fear fear fear fear", lead).stored
    assert (stored.gold, stored.kept_decisions) == (1, 3)
    golds = [(gold.answers[0][0]["attributes"]["label"], gold.retired) for gold in project.gold.order_by("pk")]
    assert golds == [("anger", False), ("joy", True), ("joy", False), ("fear", False)]
    assert_consistent(project)


def test_imported_gold_replaces_an_imported_adjudication_but_not_a_leads(tmp_path, lead):
    import_ground_truth(tmp_path, "joy joy", lead)
    project = Project.objects.get()
    adjudications.adjudicate_item(
        project, project.items.order_by("pk").first().pk, build_label_answer(SCHEME, "anger"), lead
    )
    stored = import_gold(tmp_path, "trust trust", lead).stored
    assert (stored.gold, stored.kept_decisions) == (1, 1)
    assert get_labels(project, tmp_path) == "anger trust"
