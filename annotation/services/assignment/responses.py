"""Builds the response body for the annotation page. Nothing in it distinguishes gold from real items."""

from collections.abc import Sequence
from typing import Any

import msgspec

from annotation.services.assignment.completion_codes import get_timeout_message, issue_completion_code
from annotation.services.assignment.hit_submission import MissedGold
from annotation.services.assignment.leases import Lease
from annotation.services.assignment.no_work_reasons import NO_WORK_MESSAGES, RETRY_SECONDS, NoWorkReason
from annotation.services.assignment.worker_context import WorkerContext


def build_work_response(
    context: WorkerContext, outcome: Lease | NoWorkReason, misses: Sequence[MissedGold] = ()
) -> dict[str, Any]:
    """Return the response body for `outcome`. For a final no-work reason, this also issues the completion code."""
    project, worker = context.project, context.worker
    return {
        **(
            _serialize_no_work_reason(context, outcome)
            if isinstance(outcome, NoWorkReason)
            else _serialize_lease(context, outcome)
        ),
        "misses": [
            {
                **miss._asdict(),
                "ranges": _decode_optional_json(miss.ranges),
                "given": _decode_optional_json(miss.given),
                "right": _decode_optional_json(miss.right),
            }
            for miss in misses
        ],
        "worker": {
            "hits": worker.hits,
            "judgments": worker.judgment_count,
            "trust": worker.trust,
            "threshold": project.threshold / 100,
            "tainted": worker.tainted,
            "earned": str(worker.earned),
            "currency": project.currency,
            "has_news": worker.has_news,
        },
        "progress": {"done": context.queue.finished, "total": context.queue.items},
    }


def _serialize_lease(context: WorkerContext, lease: Lease) -> dict[str, Any]:
    hit = {
        "token": lease.token,
        "kind": lease.kind,
        "expires_in": round((lease.expires_at - context.now).total_seconds()),
        "min_seconds": max(0, context.project.min_seconds - int((context.now - lease.leased_at).total_seconds())),
        "guidelines_version": context.project.scheme_version,
        "items": [
            {"text": leased_item.text, "ranges": _decode_optional_json(leased_item.ranges)}
            for leased_item in lease.shown
        ],
    }
    return {"state": "working", "reason": "", "message": "", "retry_seconds": 0, "exit": None, "hit": hit}


def _serialize_no_work_reason(context: WorkerContext, reason: NoWorkReason) -> dict[str, Any]:
    return {
        "state": "waiting" if reason in RETRY_SECONDS else "ended",
        "reason": reason.value,
        "message": get_timeout_message(context.submission) or NO_WORK_MESSAGES[reason],
        "retry_seconds": RETRY_SECONDS.get(reason, 0),
        "exit": None if reason in RETRY_SECONDS else issue_completion_code(context),
        "hit": None,
    }


def _decode_optional_json(json_text: str | None) -> Any:
    # Decoded, not passed through: the stored white space depends on which code wrote the row, and would identify the
    # gold.
    return msgspec.json.decode(json_text) if json_text else None
