"""Builds the message that explains to a worker why they were stopped or held."""

from annotation.models import Project, Worker
from annotation.services.trust_status import compute_screening_finding
from crowdgold_core.scoring.screening import ScreeningFinding
from crowdgold_core.scoring.trust import is_tainted
from crowdgold_core.ui.formatting import format_count, percent_down


def get_stop_message(project: Project, worker: Worker) -> str:
    """Return the reason for the state of `worker`, who is not active, and what follows from it."""
    if worker.state in (Worker.State.FLAGGED, Worker.State.REJECTED):
        cause = "The study's lead has ended your part in it."
    elif is_tainted(worker.gold_credit, worker.gold_seen, project.threshold):
        cause = (
            f"Your score on {format_count(worker.gold_seen, 'item')} with a known answer is"
            f" {percent_down(worker.trust)},"
            f" and this study needs {project.threshold}%."
        )
    elif compute_screening_finding(project, worker) in (
        ScreeningFinding.CONSTANT_ANSWER,
        ScreeningFinding.PERSISTENT_CONSTANT_ANSWER,
    ):
        cause = "You gave the same answer to item after item, also where the known answer was another."
    else:
        cause = "Too many of your latest answers differed from the known ones."
    if worker.state == Worker.State.HELD:
        return f"{cause} The lead will decide how to go on."
    return f"{cause} You cannot take more work here."
