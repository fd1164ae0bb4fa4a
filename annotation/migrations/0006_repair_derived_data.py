"""Fills the new columns of gold, and queues the repair of derived data that an earlier release left stale.

The recount queue then compares each gold with its source, without changing any stored credit.
"""

import hashlib
import json
import unicodedata
from bisect import bisect_right
from typing import Any

from django.db import migrations

BATCH_SIZE = 500


def compute_digest(text: str) -> int:
    """A frozen copy of `corpus.services.documents.compute_text_digest`."""
    normalized = unicodedata.normalize("NFC", " ".join(text.split()))
    return int.from_bytes(hashlib.blake2b(normalized.encode(), digest_size=8).digest(), signed=True)


def repair_projects(apps: Any, schema_editor: Any) -> None:
    projects = apps.get_model("annotation", "Project").objects.filter(deleting=False).order_by("pk")
    for project in projects:
        if project.source_id:
            add_inherited_labels(project)
        queue_gold_repair(apps, project)


def get_label_values(scheme: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the list of labels inside `scheme`, or an empty list if it is not a label scheme."""
    layer, *other_layers = scheme["layers"]
    attributes = layer.get("attributes", [])
    is_label_scheme = not other_layers and layer.get("kind", "item") == "item" and len(attributes) == 1
    return attributes[0].get("values", []) if is_label_scheme else []


def add_inherited_labels(project: Any) -> None:
    scheme = json.loads(project.scheme_json)
    values = get_label_values(scheme)
    names, keys = {value["name"] for value in values}, {value.get("key", "").lower() for value in values}
    missing = [
        value for value in get_label_values(json.loads(project.source.scheme_json)) if value["name"] not in names
    ]
    if not (values and missing):
        return
    for value in missing:
        if value.get("key", "").lower() in keys:
            value.pop("key", None)
    values += missing
    project.scheme_json = json.dumps(scheme, ensure_ascii=False, separators=(",", ":"))
    project.scheme_version += 1
    project.save(update_fields=["scheme_json", "scheme_version"])
    project.scheme_versions.create(number=project.scheme_version, scheme_json=project.scheme_json)


def queue_gold_repair(apps: Any, project: Any) -> None:
    gold_model, recount_model = apps.get_model("annotation", "Gold"), apps.get_model("annotation", "Recount")
    revised_at = sorted(project.scheme_versions.filter(number__gt=1).values_list("created_at", flat=True))
    golds = [
        gold_model(
            pk=gold_id,
            text_digest=compute_digest(text),
            scheme_version=1 + bisect_right(revised_at, created_at),
            pending="upgrade",
        )
        for gold_id, text, created_at in project.gold.values_list("pk", "item__text", "created_at").iterator()
    ]
    if not golds:
        return
    gold_model.objects.bulk_update(golds, ["text_digest", "scheme_version", "pending"], batch_size=BATCH_SIZE)
    digests = {gold.text_digest for gold in golds}
    open_items = project.items.filter(status="open").values_list("pk", "text").iterator()
    duplicate_ids = [item_id for item_id, text in open_items if compute_digest(text) in digests]
    item_ids = [*(gold.pk for gold in golds), *duplicate_ids]
    recounts = [recount_model(project=project, item_id=item_id) for item_id in item_ids]
    recount_model.objects.bulk_create(recounts, batch_size=BATCH_SIZE)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0005_derived_gold")]

    operations = [migrations.RunPython(repair_projects, migrations.RunPython.noop)]
