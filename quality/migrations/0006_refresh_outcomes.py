"""Brings derived rows up to version 2 of the outcome rules, and finds out which adjudications are a lead's own."""

import json
from typing import Any

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models import QuerySet

BATCH_SIZE = 500
ENQUEUE_RECOUNTS = "INSERT INTO annotation_recount (project_id, item_id, urgent) "


def classify_rulings(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The audit log has every adjudication and withdrawal by a lead, so any other adjudication was imported."""
    Item, Ruling = apps.get_model("annotation", "Item"), apps.get_model("quality", "Ruling")
    WithdrawnRuling = apps.get_model("quality", "WithdrawnRuling")
    events = apps.get_model("accounts", "AuditEvent").objects.values_list("details", flat=True)
    Ruling.objects.update(is_imported=True)
    for item_ids in _batch_item_ids(events.filter(action="item.adjudicated")):
        Ruling.objects.filter(pk__in=item_ids).update(is_imported=False)
    for item_ids in _batch_item_ids(events.filter(action="ruling.withdrawn")):
        items = Item.objects.filter(pk__in=item_ids).values_list("pk", "project")
        WithdrawnRuling.objects.bulk_create(WithdrawnRuling(item_id=pk, project_id=project) for pk, project in items)


def _batch_item_ids(event_details: QuerySet[Any, Any]) -> list[list[int]]:
    item_ids = sorted({details["item"] for details in event_details.iterator()})
    return [item_ids[start : start + BATCH_SIZE] for start in range(0, len(item_ids), BATCH_SIZE)]


def enqueue_recounts(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Background work drains the recounts in short batches. They are not urgent, so no finished project reopens."""
    schema_editor.execute(ENQUEUE_RECOUNTS + "SELECT project_id, item_id, FALSE FROM annotation_gold WHERE NOT retired")
    schema_editor.execute(ENQUEUE_RECOUNTS + "SELECT project_id, id, FALSE FROM annotation_item WHERE source_id > 0")
    for project in apps.get_model("annotation", "Project").objects.all():
        if not _has_multi_label_question(json.loads(project.scheme_json)):
            continue
        results = "SELECT project_id, item_id, FALSE FROM quality_result WHERE project_id = %s ORDER BY item_id"
        schema_editor.execute(ENQUEUE_RECOUNTS + results, [project.pk])
        # The crowd model and the classifier's priors chose among the labels. Both are computed again per label.
        fits = apps.get_model("quality", "Fit").objects.filter(project=project)
        fits.update(judgments=0, digest="", state="", guessed_at=0)
        apps.get_model("quality", "Prior").objects.filter(project=project).delete()
    apps.get_model("quality", "Dashboard").objects.update(turn=None)


def _has_multi_label_question(scheme: dict[str, Any]) -> bool:
    attributes = [attribute for layer in scheme["layers"] for attribute in layer.get("attributes", ())]
    return len(scheme["layers"]) == len(attributes) == 1 and attributes[0].get("multiple", False)


def run_deferred_checks(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A restore migrates in one transaction, and PostgreSQL cannot alter a table that has deferred checks pending."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("quality", "0005_ruling_provenance"),
    ]

    operations = [
        migrations.RunPython(classify_rulings, migrations.RunPython.noop),
        migrations.RunPython(enqueue_recounts, migrations.RunPython.noop),
        migrations.RunPython(run_deferred_checks, migrations.RunPython.noop),
    ]
