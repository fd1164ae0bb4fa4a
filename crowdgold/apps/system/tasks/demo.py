from typing import Any

from annotation.models import Project
from crowdgold.apps.system.demo.study import finish_with_simulated_crowd
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job

DEMO_CROWD_JOB_NAME = "demo.crowd"


@register_job(DEMO_CROWD_JOB_NAME)
def run_demo_crowd(job: Job) -> dict[str, Any]:
    finish_with_simulated_crowd(Project.objects.get(pk=job.project_id or 0, demo=True), job.report_progress)
    return {}
