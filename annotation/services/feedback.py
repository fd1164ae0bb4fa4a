"""Workers' notes on items and disputes of gold, and the lead's replies."""

from annotation.models import Feedback, Worker
from annotation.selectors.misses import get_missed_judgments
from annotation.services.assignment.lock import lock_project
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError

MAX_LISTED_FEEDBACK = 100


def validate_note(text: str) -> str:
    if len(text) > limits.MAX_NOTE_LENGTH:
        raise UserError(f"A note may have {limits.MAX_NOTE_LENGTH:,} characters at most.")
    if "\0" in text:
        raise UserError("A note cannot hold a NUL character.")
    return text


def store_feedback(worker: Worker, item_id: int, kind: Feedback.Kind, text: str) -> Feedback:
    """Store `text`. A further note on the item is appended and reopens the feedback; an open dispute is replaced."""
    feedback, is_new = Feedback.objects.get_or_create(
        project_id=worker.project_id, item_id=item_id, worker=worker, kind=kind, defaults={"text": validate_note(text)}
    )
    if is_new or not text or text == feedback.text:
        return feedback
    if kind == Feedback.Kind.NOTE:
        if feedback.text.endswith(f"\n\n{text}"):
            return feedback
        feedback.text, feedback.open, feedback.verdict = f"{feedback.text}\n\n{text}", True, ""
    elif feedback.open:
        feedback.text = text
    else:
        raise UserError(
            f"The lead has already {feedback.verdict} your contest of this answer, so it cannot be changed."
        )
    feedback.save(update_fields=["text", "open", "verdict"])
    return feedback


def resolve_feedback(feedback: Feedback, verdict: Feedback.Verdict, reply: str) -> None:
    """Close `feedback` with `verdict`, and notify the worker if there is a `reply`. Requires the project's lock."""
    feedback.open, feedback.verdict, feedback.reply = False, verdict.value, validate_note(reply.strip())
    feedback.save(update_fields=["open", "verdict", "reply"])
    if feedback.reply:
        Worker.objects.filter(pk=feedback.worker_id).update(has_news=True)


def read_worker_feedback(worker: Worker) -> list[Feedback]:
    """Return the latest feedback of `worker` with the lead's replies, and mark the replies as read."""
    if worker.has_news:
        with lock_project(worker.project_id):
            Worker.objects.filter(pk=worker.pk).update(has_news=False)
    return list(worker.feedback.select_related("item__gold").order_by("-pk")[:MAX_LISTED_FEEDBACK])


def create_dispute(worker: Worker, judgment_id: int, text: str) -> Feedback:
    """Store the worker's dispute of the gold item that they missed in `judgment_id`."""
    with lock_project(worker.project_id):
        missed_judgment = get_missed_judgments(worker).filter(pk=judgment_id).first()
        if missed_judgment is None:
            raise UserError("Only a known answer that you missed can be contested.")
        return store_feedback(worker, missed_judgment.item_id, Feedback.Kind.CONTEST, text.strip())
