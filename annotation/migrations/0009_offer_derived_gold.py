from typing import Any

from django.db import migrations


def offer_derived_gold(apps: Any, schema_editor: Any) -> None:
    """Clear `out_of_gold` where an earlier release set it because the worker had voted on the gold's origin."""
    project_ids = apps.get_model("annotation", "Gold").objects.filter(origin__isnull=False).values("project")
    workers = apps.get_model("annotation", "Worker").objects.filter(project__in=project_ids, out_of_gold=True)
    workers.update(out_of_gold=False)


class Migration(migrations.Migration):
    dependencies = [("annotation", "0008_convert_ledger")]

    operations = [migrations.RunPython(offer_derived_gold, migrations.RunPython.noop)]
