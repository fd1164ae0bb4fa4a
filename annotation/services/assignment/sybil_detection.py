"""Distinguishes one person who rejoins repeatedly from a classroom, by the record of the workers from one network.

Someone who rejoins has memorized the quiz. They are detected by failing gold that is new to their network, or by
leasing HITs and never submitting them. Workers with a good record of their own are exempt. Requires the project's lock.
"""

from collections.abc import Sequence

from django.utils.crypto import salted_hmac

from annotation.models import Entrance, Project, Worker
from annotation.services.assignment.judgments import SubmittedAnswer
from annotation.services.assignment.no_work_reasons import NoWorkReason
from crowdgold_core.db import sql
from crowdgold_core.scoring.trust import FULL_CREDIT

PROBATION_HIT_COUNT = 20
NETWORK_THRESHOLD_PERCENT = 80  # of the threshold; a group slightly below it is left to the lead
MAX_CREDIT_DEFICIT = 8 * FULL_CREDIT
BASE_LEASE_LIMIT = 5


def compute_network_digest(entrance: Entrance, address: str) -> str:
    """Return a keyed digest of `address`, or "" for an invitation. The address itself is not stored."""
    if entrance.kind == Entrance.Kind.INVITATION or not address:
        return ""
    return salted_hmac(f"network {entrance.project_id}", address, algorithm="sha256").hexdigest()[:16]


def is_on_probation(worker: Worker) -> bool:
    """Return whether the network checks apply to `worker`.

    A high HIT count alone does not exempt them, since memorized answers achieve that too. Reinstatement by a lead does.
    """
    if not worker.network or worker.spared_until:
        return False
    return worker.hits < PROBATION_HIT_COUNT or worker.new_gold_margin < 0


def update_new_gold_margin(
    project: Project, worker: Worker, answers: Sequence[SubmittedAnswer], credits: Sequence[int | None]
) -> None:
    """Update the margin of `worker` on gold that is new to their network, after a HIT of real items has been stored."""
    for submitted_answer, credit in zip(answers, credits, strict=True):
        if credit is not None and not sql.fetch_rows(
            "SELECT 1 FROM annotation_judgment j JOIN annotation_worker w ON w.id = j.worker_id"
            " WHERE j.item_id = %s AND w.network = %s AND w.id <> %s LIMIT 1",
            [submitted_answer.item_id, worker.network, worker.pk],
        ):
            worker.new_gold_margin += credit - FULL_CREDIT * project.threshold * NETWORK_THRESHOLD_PERCENT // 100**2


def is_network_blocked(project_id: int, network: str) -> bool:
    return bool(network) and _get_network_totals(project_id, network)[0] < -MAX_CREDIT_DEFICIT


def get_network_block_reason(worker: Worker) -> NoWorkReason | None:
    """Return why a `worker` on probation gets no HIT, or None. Overdue leases must have been expired first."""
    margin, worker_count, work_hit_count = _get_network_totals(worker.project_id, worker.network)
    if margin < -MAX_CREDIT_DEFICIT:
        return NoWorkReason.NETWORK
    # Each submitted HIT allows one more lease, so a class whose first HITs expired can soon work again.
    lease_limit = BASE_LEASE_LIMIT + work_hit_count
    if worker_count <= lease_limit:
        return None
    [(open_count, abandoned_count)] = sql.fetch_rows(
        "SELECT COUNT(*) FILTER (WHERE h.state = 'open'), COUNT(*) FILTER (WHERE h.state IN ('expired', 'lapsed'))"
        " FROM annotation_worker w JOIN annotation_hit h ON h.worker_id = w.id"
        " WHERE w.project_id = %s AND w.network = %s",
        [worker.project_id, worker.network],
    )
    return NoWorkReason.LEASED if min(open_count, abandoned_count) >= lease_limit else None


def _get_network_totals(project_id: int, network: str) -> tuple[int, int, int]:
    """Return the network's margin on new gold, its worker count, and its count of submitted HITs of real items."""
    return sql.fetch_rows(
        "SELECT COALESCE(SUM(new_gold_margin), 0), COUNT(*),"
        " COALESCE(SUM(hits - checks_used - 1) FILTER (WHERE hits > 0), 0)"
        " FROM annotation_worker WHERE project_id = %s AND network = %s",
        [project_id, network],
    )[0]
