"""Issues the completion code that a participant returns to their platform."""

from urllib.parse import quote

from annotation.models import Entrance, Hit, PlatformSubmission, Worker
from annotation.services.assignment.expiry import lapse_worker_hits
from annotation.services.assignment.worker_context import WorkerContext
from annotation.services.pay.charges import SubmissionStatus
from annotation.services.pay.submissions import end_submission
from crowdgold_core.exceptions import UserError

TIMEOUT_MESSAGE = (
    "The time for this submission has run out, so please return it. Every HIT that you submitted is paid as a bonus."
)


def get_completion_code(entrance: Entrance, completion_status: str) -> dict[str, str]:
    code = entrance.effective_codes[completion_status]
    return {
        "kind": str(completion_status),
        "code": code,
        "url": entrance.exit_url.replace("{code}", quote(code, safe="")),
    }


def get_submission_code(submission: PlatformSubmission | None) -> dict[str, str] | None:
    """Return the code of `submission`, or None until it has ended."""
    return get_completion_code(submission.entrance, submission.exit) if submission and submission.exit else None


def get_timeout_message(submission: PlatformSubmission | None) -> str:
    return TIMEOUT_MESSAGE if submission and submission.status == SubmissionStatus.TIMED_OUT else ""


def issue_completion_code(context: WorkerContext) -> dict[str, str] | None:
    """End the worker's submission and return its completion code.

    The first code is final, since the platform has received it.
    """
    submission = context.submission
    if submission and submission.status == SubmissionStatus.ACTIVE:
        submission.code_given_at = context.now
        end_submission(context.queue, submission, _decide_final_status(context.worker, submission))
    return get_submission_code(submission)


def _decide_final_status(worker: Worker, submission: PlatformSubmission) -> str:
    """Return the final status of `submission`.

    A worker who runs out of work through no fault of theirs gets the full base reward.
    """
    is_stopped = worker.state != Worker.State.ACTIVE
    if not submission.hit_count and not is_stopped:
        return SubmissionStatus.RETURNED
    if is_stopped and submission.hit_count < submission.entrance.hits_covered:
        return SubmissionStatus.SCREENED_OUT
    if (is_stopped or worker.tainted) and not _has_labelled_real_items(worker, submission):
        return SubmissionStatus.SCREENED_OUT
    return SubmissionStatus.COMPLETED


def _has_labelled_real_items(worker: Worker, submission: PlatformSubmission) -> bool:
    submitted_hits = worker.hit_set.filter(state=Hit.State.SUBMITTED).order_by("submitted_at", "pk")
    return Hit.Kind.WORK in submitted_hits.values_list("kind", flat=True)[submission.first_hit_index :]


def count_required_hits(worker: Worker) -> int:
    """Return how many more HITs `worker` must submit to earn the base reward; 0 if they are waiting for work."""
    submission = worker.latest_submission if worker.platform_id and not worker.idle_reason else None
    if submission is None or submission.status != SubmissionStatus.ACTIVE:
        return 0
    # Finishing now would screen out a worker who has yet to pass the checks.
    is_unqualified = worker.tainted and not _has_labelled_real_items(worker, submission)
    return max(int(is_unqualified), submission.entrance.hits_covered - submission.hit_count)


def finish_participation(context: WorkerContext) -> None:
    """End the submission at the worker's request, before the work runs out."""
    if required_count := count_required_hits(context.worker):
        raise UserError(f"The study's reward is not earned yet: {required_count} more to go, counted in HITs.")
    lapse_worker_hits(context.queue, context.worker.pk)
    context.worker.left = True
    issue_completion_code(context)
