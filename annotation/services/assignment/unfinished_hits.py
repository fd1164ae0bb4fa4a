"""Checks whether a partly answered HIT whose lease has ended can still be submitted."""

from dataclasses import replace
from datetime import timedelta

from annotation.models import Hit
from annotation.services.assignment.hit_submission import check_submit_allowed
from annotation.services.assignment.worker_context import WorkerContext
from crowdgold_core.exceptions import UserError


def get_rejection_reason(context: WorkerContext, token: str) -> str:
    """Return why a submit of the HIT `token` would store nothing; empty if it would be accepted. Writes nothing."""
    hit = context.worker.hit_set.filter(token=token).first()
    if hit is None:
        return "That HIT is not one of yours."
    if hit.state == Hit.State.SUBMITTED:
        return "That HIT has already been sent, from another browser."
    earliest_submit = max(context.now, hit.leased_at + timedelta(seconds=context.project.min_seconds))
    try:
        check_submit_allowed(replace(context, now=earliest_submit), hit)
    except UserError as error:
        return str(error)
    return ""
