"""Tests that an upgrade recomputes the stored results of a 0.1.1 study with the current outcome rules."""

from importlib import import_module

from django.apps import apps

from crowdgold_core.schemes.answers import build_label_answer
from quality.models.results import Ruling, WithdrawnRuling
from quality.services.adjudication import adjudications
from tests.factories.projects import SCHEME, make_project
from tests.stored_data.samples import STUDY_BACKUP, install_study_database, read_backup_tables


def get_results(tables, project_name):
    """Return the stored state and label of each corpus item of a project, by item id."""
    [project_id] = [row["id"] for row in tables["annotation_project"] if row["name"] == project_name]
    item_ids = {
        row["id"] for row in tables["annotation_item"] if row["project_id"] == project_id and row["document_id"]
    }
    rows = (row for row in tables["quality_result"] if row["item_id"] in item_ids)
    return {row["item_id"]: (row["state"], row["label"]) for row in rows}


def test_upgrade_recomputes_results_with_current_rules(new_installation, tmp_path):
    installation = new_installation()
    install_study_database(installation)
    installation("check")
    installation("backup", tmp_path / "upgraded.zip")
    old_tables, new_tables = read_backup_tables(STUDY_BACKUP), read_backup_tables(tmp_path / "upgraded.zip")

    for name in ("multi-label", "multi-label model"):
        assert not any("|" in label for _, label in get_results(old_tables, name).values())
        labels = {label for _, label in get_results(new_tables, name).values()}
        assert labels - {"sadness"} == {"anger|joy", "anger|fear"}

    old_results, new_results = (get_results(tables, "contradicted gold") for tables in (old_tables, new_tables))
    texts = {row["id"]: row["text"] for row in new_tables["annotation_item"]}
    repaired = {
        texts[item_id]: new_results[item_id] for item_id, (state, _) in old_results.items() if state == "pending"
    }
    assert repaired.pop("Nobody met this lovely text.") == ("decided", "joy")
    assert set(repaired.values()) == {("split", "")}

    gold_ids = {row["item_id"] for row in old_tables["annotation_gold"]}
    [conflict_id] = gold_ids & {row["item_id"] for row in old_tables["quality_ruling"]}
    assert get_results(new_tables, "sentences")[conflict_id] == ("split", "")


def test_migration_distinguishes_lead_and_imported_adjudications_by_audit_log(lead):
    project = make_project(3, lead=lead)
    adjudicated_id, withdrawn_id, imported_id = project.items.order_by("pk").values_list("pk", flat=True)
    for item_id in (adjudicated_id, withdrawn_id):
        adjudications.adjudicate_item(project, item_id, build_label_answer(SCHEME, "joy"), lead)
    adjudications.withdraw_adjudication(project, withdrawn_id, lead)
    Ruling.objects.create(item_id=imported_id, project=project, answer=project.rulings.get().answer, author=lead)
    WithdrawnRuling.objects.all().delete()

    import_module("quality.migrations.0006_refresh_outcomes").classify_rulings(apps, None)
    assert dict(project.rulings.values_list("pk", "is_imported")) == {adjudicated_id: False, imported_id: True}
    assert [withdrawn.pk for withdrawn in WithdrawnRuling.objects.all()] == [withdrawn_id]
