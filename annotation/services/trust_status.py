"""Computes a worker's trust status (tainted or not, and their state) from their gold counts."""

from django.db.models import Count, Sum

from annotation.models import Project, Worker
from annotation.services.recomputations import schedule_worker_recomputation
from crowdgold_core.db import sql
from crowdgold_core.schemes.answers import decode_answer
from crowdgold_core.scoring import screening, trust
from crowdgold_core.scoring.screening import ScreenedJudgment, ScreeningFinding, ScreeningRules

TRUST_STATUS_FIELDS = ("gold_seen", "gold_credit", "tainted", "state", "needs_follow_up")
AUTOMATIC_STATES = (Worker.State.ACTIVE, Worker.State.HELD, Worker.State.STOPPED)
RegradedCredits = dict[int, int | None]  # unsaved credits by judgment id


def compute_trust_status(project: Project, worker: Worker, regraded: RegradedCredits | None = None) -> tuple[bool, str]:
    """Return whether `worker` should be tainted, and the state that they should have."""
    return _compute_status_from_finding(project, worker, compute_screening_finding(project, worker, regraded), regraded)


def _compute_status_from_finding(
    project: Project, worker: Worker, finding: ScreeningFinding, regraded: RegradedCredits | None = None
) -> tuple[bool, str]:
    latest_credits = get_recent_credits(project, worker, regraded)
    return _is_tainted(project, worker, finding, latest_credits), _compute_worker_state(
        project, worker, finding, latest_credits
    )


def _is_tainted(project: Project, worker: Worker, finding: ScreeningFinding, latest_credits: list[int]) -> bool:
    if worker.state == Worker.State.REJECTED:
        return True
    if worker.reported_trust is not None:
        return worker.reported_taint
    is_below_threshold = trust.is_tainted(worker.gold_credit, worker.gold_seen, project.threshold)
    # The start of an accuracy drop is unknown, so all of the worker's judgments are tainted.
    return is_below_threshold or finding.taints or trust.detect_accuracy_drop(latest_credits, project.threshold)


def compute_screening_finding(
    project: Project, worker: Worker, regraded: RegradedCredits | None = None
) -> ScreeningFinding:
    """Screen the worker's latest judgments for a constant answer and a drop in accuracy."""
    if not worker.gold_seen or not screening.is_screening_enabled(project.policy, project.threshold):
        return ScreeningFinding.CLEAR
    rules = ScreeningRules.from_scheme(project.scheme, project.policy, project.threshold)
    judgments = load_screened_judgments(worker, screening.WINDOW_SIZE, regraded)
    return screening.screen_worker(rules, judgments, worker.gold_credit, worker.gold_seen)


def load_screened_judgments(
    worker: Worker, count: int, regraded: RegradedCredits | None = None
) -> list[ScreenedJudgment]:
    """Return the last `count` judgments that screening reads, oldest first."""
    rows = sql.fetch_rows(
        "SELECT id, answer, credit, hit_kind FROM annotation_judgment"
        " WHERE worker_id = %s AND hit_kind IS NOT NULL AND NOT superseded ORDER BY id DESC LIMIT %s",
        [worker.pk, count],
    )
    new_credits = regraded or {}
    return [
        ScreenedJudgment(decode_answer(answer), new_credits.get(judgment_id, credit), hit_kind)
        for judgment_id, answer, credit, hit_kind in reversed(rows)
    ]


def get_recent_credits(project: Project, worker: Worker, regraded: RegradedCredits | None = None) -> list[int]:
    """Return the latest gold credits of `worker`, oldest first.

    Only the adaptive policy uses them, so other policies skip the query.
    """
    if project.policy != Project.Policy.ADAPTIVE or not worker.gold_seen:
        return []
    rows = sql.fetch_rows(
        "SELECT id, credit FROM annotation_judgment WHERE worker_id = %s AND credit IS NOT NULL AND NOT superseded"
        " ORDER BY id DESC LIMIT %s",
        [worker.pk, trust.RECENT_CREDIT_COUNT + len(regraded or ())],
    )
    credits = sorted({**dict(rows), **(regraded or {})}.items())
    return [credit for _, credit in credits if credit is not None][-trust.RECENT_CREDIT_COUNT :]


def _compute_worker_state(
    project: Project, worker: Worker, finding: ScreeningFinding, latest_credits: list[int]
) -> str:
    if worker.state not in AUTOMATIC_STATES or worker.reported_trust is not None:
        return worker.state
    fails_threshold = trust.must_stop(
        project.policy,
        credit=worker.gold_credit,
        seen=worker.gold_seen,
        threshold=project.threshold,
        checks_used=worker.checks_used,
        recent=latest_credits,
    )
    must_stop = worker.hits >= worker.spared_until and (fails_threshold or finding.must_stop(worker.checks_used))
    if not must_stop:
        return Worker.State.ACTIVE.value
    return (Worker.State.HELD if project.crowd == Project.Crowd.TEAM else Worker.State.STOPPED).value


def apply_trust_status(project: Project, worker: Worker, *, is_cleared: bool = False) -> None:
    """Set `tainted` and `state` on `worker` without saving, and schedule a recomputation if `tainted` changed.

    Requires the project's lock.

    `is_cleared` means that screening is known to find nothing.
    """
    was_tainted = worker.tainted
    finding = ScreeningFinding.CLEAR if is_cleared else compute_screening_finding(project, worker)
    worker.tainted, worker.state = _compute_status_from_finding(project, worker, finding)
    worker.needs_follow_up = finding != ScreeningFinding.CLEAR
    if worker.tainted != was_tainted:
        schedule_worker_recomputation(project.pk, [worker.pk])


def count_gold_results(worker: Worker) -> tuple[int, int]:
    """Return the number of gold items that `worker` has judged and their total credit, counted from judgments."""
    counts = worker.judgments.filter(superseded=False).aggregate(seen=Count("credit"), earned=Sum("credit", default=0))
    return counts["seen"], counts["earned"]


def recompute_trust_status(project: Project, worker: Worker) -> None:
    """Recompute the gold counts of `worker` from judgments, and save their trust status.

    Requires the project's lock.
    """
    worker.gold_seen, worker.gold_credit = count_gold_results(worker)
    apply_trust_status(project, worker)
    worker.save(update_fields=TRUST_STATUS_FIELDS)
