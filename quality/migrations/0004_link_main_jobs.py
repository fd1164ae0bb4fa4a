from typing import Any

from django.db import migrations


def link_main_jobs(apps: Any, schema_editor: Any) -> None:
    """Record which arm each existing main job came from. The `sync_stale_main_jobs` chore then copies its votes."""
    Job, Project = apps.get_model("jobs", "Job"), apps.get_model("annotation", "Project")
    Pilot, MainJob = apps.get_model("quality", "Pilot"), apps.get_model("quality", "MainJob")
    for job in Job.objects.filter(name="quality.pilot_main"):
        pilot_id, arm, majority = (job.arguments[name] for name in ("pilot_id", "arm", "majority"))
        has_project = Project._base_manager.filter(pk=job.project_id, deleting=False).exists()
        if has_project and Pilot.objects.filter(pk=pilot_id).exists():
            fields = {"pilot_id": pilot_id, "arm": arm, "majority": majority}
            MainJob.objects.get_or_create(project_id=job.project_id, defaults=fields)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("quality", "0003_main_jobs")]

    operations = [migrations.RunPython(link_main_jobs, migrations.RunPython.noop)]
