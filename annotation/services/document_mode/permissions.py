"""Decides which projects have document mode, and which workers can submit in it."""

from annotation.models import Project, Worker
from annotation.selectors.stop_reasons import get_stop_message
from crowdgold_core.scoring.trust import HIT_SIZE


def has_document_mode(project: Project) -> bool:
    # A public crowd could select the easy sentences and skip the gold.
    return project.crowd == Project.Crowd.TEAM and project.scheme.has_spans


def get_block_reason(worker: Worker) -> str:
    """Return why `worker` cannot submit now, or "" if they can. Drafts are saved in both cases."""
    if worker.state != Worker.State.ACTIVE:
        return get_stop_message(worker.project, worker)
    # Document mode has no quiz, so one early miss gives a trust of 0. A worker is blocked only after HIT_SIZE gold
    # items.
    if worker.tainted and worker.gold_seen >= HIT_SIZE:
        return "Your work does not count just now. Take a second-chance HIT or, if none is left, ask the lead."
    return "The lead has paused the study. Your drafts are kept." if worker.project.paused else ""
