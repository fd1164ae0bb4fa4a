from typing import Any

from django.db.models import Sum
from django.urls import reverse

from annotation.models import Project
from annotation.services.projects import create_items, create_project, mark_project_ready
from crowdgold.apps.pilots.services import pilots
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job, register_periodic_task
from crowdgold_core.jobs.services.execution import log_and_suppress_errors
from crowdgold_core.jobs.services.queue import enqueue_job
from crowdgold_core.ui.formatting import format_count
from quality.models import MainJob, Pilot
from quality.services.main_job_sync import get_stale_main_jobs, sync_main_job

SAMPLE_JOB_NAME = "quality.pilot_sample"


def start_pilot(user: User, **arguments: Any) -> tuple[Pilot, Job]:
    with write_transaction():
        pilot = pilots.create_pilot(user, **arguments)
        return pilot, enqueue_job(
            run_sample_job, title=f"Draw the sample of {pilot.name}", user=user, pilot_id=pilot.pk
        )


def get_failed_sample_job(pilot: Pilot) -> Job | None:
    return Job.objects.filter(name=SAMPLE_JOB_NAME, state=Job.State.FAILED, arguments__pilot_id=pilot.pk).first()


@register_job(SAMPLE_JOB_NAME)
def run_sample_job(job: Job, pilot_id: int) -> dict[str, Any]:
    pilots.populate_first_rounds(Pilot.objects.get(pk=pilot_id))
    return {"url": reverse("pilot", args=[pilot_id])}


def start_main_job(pilot: Pilot, arm: int, name: str, user: User, *, majority: bool = False) -> tuple[Project, Job]:
    selected_arm = pilots.find_arm(pilot, arm)
    if not selected_arm.last.complete:
        raise UserError(f"Round {selected_arm.last.number} is not finished, so its labels cannot become gold yet.")
    if not selected_arm.scheme.label_attribute:
        raise UserError(
            f"The scheme of round {selected_arm.last.number} is no longer a list of labels, as a pilot's must be."
        )
    with write_transaction():
        pilot.main = main_project = create_project(name, pilot.corpus, selected_arm.scheme, Project.Unit.SENTENCE, user)
        pilot.save(update_fields=["main"])
        MainJob.objects.create(project=main_project, pilot=pilot, arm=arm, majority=majority)
        audit.record_event(user, "pilot.promoted", main_project.pk, pilot=pilot.pk, scheme=selected_arm.scheme.name)
        arguments = {"pilot_id": pilot.pk, "arm": arm, "majority": majority}
        return main_project, enqueue_job(
            populate_main_job, title=f"Make {name} from the pilot", user=user, project_id=main_project.pk, **arguments
        )


@register_job("quality.pilot_main")
def populate_main_job(job: Job, pilot_id: int, arm: int, majority: bool) -> dict[str, Any]:
    """Create the main job's items, and copy the pilot's gold and votes.

    The project is opened even if the pilot has been deleted or copying fails. `sync_stale_main_jobs` then retries.
    """
    main_project = Project.objects.get(pk=job.project_id or 0)
    create_items(main_project, job.report_progress, mark_ready=False)
    try:
        for main_job in MainJob.objects.filter(project=main_project):
            sync_main_job(main_job, job.user)
    finally:
        mark_project_ready(main_project)
    vote_count = main_project.workers.aggregate(total=Sum("pilot_vote_count", default=0))["total"]
    gold_summary = format_count(
        main_project.gold_in_use.count(), "agreed sentence of the pilot is", "agreed sentences of the pilot are"
    )
    return {
        "message": f"{gold_summary} its gold. It starts with {format_count(vote_count, 'vote')} from the pilot.",
        "url": reverse("project", args=[main_project.pk]),
    }


@register_periodic_task(interval_seconds=2, is_slow=True, has_pending_work=get_stale_main_jobs)
def sync_stale_main_jobs() -> bool:
    for main_job in get_stale_main_jobs():
        with log_and_suppress_errors(f"Synchronizing project {main_job.pk} with its pilot"):
            sync_main_job(main_job)
    return False
