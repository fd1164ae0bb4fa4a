"""Computes a project's status, and the reason if it is not progressing."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from django.utils import timezone

from annotation.models import Hit, Project, Queue
from annotation.selectors.idle_workers import WorkerAvailability, count_idle_workers
from annotation.services.assignment.budget import compute_overrun_limit
from annotation.services.assignment.no_work_reasons import NoWorkReason
from crowdgold_core.jobs.models import Job
from crowdgold_core.ui.formatting import format_count

IDLE_REASON_DESCRIPTIONS: dict[str, str] = {
    WorkerAvailability.NOT_STARTED: "joined and not started yet",
    WorkerAvailability.CAN_RETURN: "items left to judge",
    NoWorkReason.NO_WORK: "judged every item that is left",
    NoWorkReason.NO_GOLD: "seen all the gold",
    NoWorkReason.CAP: "reached the limit of HITs",
    NoWorkReason.NETWORK: "joined from a network whose newcomers keep failing gold",
    NoWorkReason.STOPPED: "been stopped",
    NoWorkReason.HELD: "been held for your decision",
    NoWorkReason.LEFT: "left",
}


class StatusName(StrEnum):
    """A project's status. The values are part of the API and of the commands' output."""

    PREPARING = "preparing"
    SETUP_FAILED = "setup failed"
    RUNNING = "running"
    PAUSED = "paused"
    HALTED = "halted"
    OUT_OF_BUDGET = "out of budget"
    SHORT_OF_WORKERS = "short of workers"
    WAITING_FOR_WORKERS = "waiting for workers"
    WAITING_FOR_SENTENCES = "waiting for sentences"
    DONE = "done"


class ProjectStatus(NamedTuple):
    name: StatusName
    tone: str
    why: str = ""
    idle_counts: Mapping[str, int] = {}  # worker counts by idle reason, while nobody is working

    @property
    def is_running(self) -> bool:
        return self.name is StatusName.RUNNING

    @property
    def is_done(self) -> bool:
        return self.name is StatusName.DONE


def get_project_status(project: Project) -> ProjectStatus:
    queue = Queue.objects.get(project=project)
    if not project.ready:
        return _get_setup_status(project)
    if queue.finished >= queue.items and not project.recounts.filter(urgent=True).exists():
        return _get_finished_status(project)
    if project.paused:
        return ProjectStatus(StatusName.PAUSED, "warn", "Workers may finish the HIT that they hold, and then wait.")
    if queue.bought >= compute_overrun_limit(project, queue):
        explanation = f"Work was tainted so often that {queue.bought:,} judgments were bought, far more than the plan."
        return ProjectStatus(
            StatusName.HALTED, "bad", f"{explanation} Check the gold and the threshold, or allow a larger overrun."
        )
    if project.hits.filter(state=Hit.State.OPEN, expires_at__gt=timezone.now()).exists() or project.recounts.exists():
        return ProjectStatus(StatusName.RUNNING, "good")
    return _get_idle_status(project, queue)


def _get_setup_status(project: Project) -> ProjectStatus:
    last_job = Job.objects.filter(project_id=project.pk).order_by("pk").last()
    if last_job and last_job.state == Job.State.FAILED:
        return ProjectStatus(StatusName.SETUP_FAILED, "bad", f"{last_job.title}: {last_job.error}")
    return ProjectStatus(StatusName.PREPARING, "info", "Its items are being made.")


def _get_finished_status(project: Project) -> ProjectStatus:
    """Return the status of a project with no open items.

    A clause project is not done while a clause waits for its sentence's label.
    """
    if not project.source_id:
        return ProjectStatus(StatusName.DONE, "good")
    pending_inherited_results = project.results.filter(
        state="pending", item__source__isnull=False, item__document__isnull=False
    )
    waiting_count = pending_inherited_results.count()
    if not waiting_count:
        return ProjectStatus(StatusName.DONE, "good")
    if project.recounts.exists():
        return ProjectStatus(StatusName.RUNNING, "good")
    sentence_phrase = format_count(
        waiting_count, "single-clause sentence inherits its", "single-clause sentences inherit their"
    )
    explanation = f"{sentence_phrase} label from {project.source}, where more judgments are needed."
    return ProjectStatus(StatusName.WAITING_FOR_SENTENCES, "info", explanation)


def _get_idle_status(project: Project, queue: Queue) -> ProjectStatus:
    idle_counts = count_idle_workers(project, queue)
    if not idle_counts:
        return ProjectStatus(StatusName.WAITING_FOR_WORKERS, "info", "Nobody has joined yet.")
    if idle_counts[NoWorkReason.NO_BUDGET]:
        return ProjectStatus(StatusName.OUT_OF_BUDGET, "warn", "What is left of the budget cannot finish another item.")
    reason_phrases = [
        f"{format_count(count, 'has', 'have')} {IDLE_REASON_DESCRIPTIONS[reason]}"
        for reason, count in idle_counts.most_common()
    ]
    open_items_phrase = format_count(queue.items - queue.finished, "item needs", "items need")
    explanation = f"{open_items_phrase} more judgments. Of the workers, {', '.join(reason_phrases)}."
    if idle_counts[WorkerAvailability.NOT_STARTED] and not idle_counts[WorkerAvailability.CAN_RETURN]:
        return ProjectStatus(StatusName.WAITING_FOR_WORKERS, "info", explanation, idle_counts)
    return ProjectStatus(StatusName.SHORT_OF_WORKERS, "warn", explanation, idle_counts)
