"""Each worker's trust and taint, from a release's judgments and gold."""

import heapq
from dataclasses import dataclass, field

from crowdgold_core.formats.releases.reader import ProjectRecord
from crowdgold_core.formats.releases.record import ReleaseSettings, ReleaseWorker
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring import screening, trust
from crowdgold_core.scoring.screening import ScreenedJudgment, ScreeningRules


@dataclass
class ReleaseTrustStatus:
    worker: ReleaseWorker
    judgments: int = 0
    seen: int = 0
    credit: int = 0
    latest: list[tuple[int, int]] = field(default_factory=list)  # a heap of the last graded ones: order and credit
    screened: list[tuple[int, ScreenedJudgment]] = field(default_factory=list)  # a heap too, by order
    tainted: bool = False
    shown_trust: float | None = None
    weight: float = 1.0

    def finalize_trust(self, rules: ReleaseSettings, scheme: Scheme) -> None:
        reported_trust = self.worker.reported_trust
        recent = [credit for _, credit in sorted(self.latest)] if rules.adaptive else []
        is_tainted_by_gold = trust.is_tainted(self.credit, self.seen, rules.threshold) or trust.detect_accuracy_drop(
            recent, rules.threshold
        )
        screening_rules = ScreeningRules.from_scheme(scheme, rules.policy, rules.threshold)
        judgments = [judgment for _, judgment in sorted(self.screened)]
        is_tainted_by_gold |= (
            self.seen > 0 and screening.screen_worker(screening_rules, judgments, self.credit, self.seen).taints
        )
        self.tainted = self.worker.rejected or (
            is_tainted_by_gold if reported_trust is None else self.worker.reported_taint
        )
        score = trust.compute_trust(self.credit, self.seen) if reported_trust is None else reported_trust
        self.shown_trust = None if score is None else round(score, 4)
        self.weight = trust.compute_vote_weight(self.credit, self.seen) if reported_trust is None else reported_trust


def compute_trust_statuses(project: ProjectRecord) -> dict[str, ReleaseTrustStatus]:
    """Return each worker's trust status. It also validates every item, so call it before reading items elsewhere."""
    statuses = {name: ReleaseTrustStatus(worker) for name, worker in project.workers.items()}
    for batch in project.iterate_batches():
        for item in batch:
            project.validate_item(item)
            for judgment in item.judgments:
                status = statuses[judgment.worker]
                status.judgments += 1
                credit = project.get_credit(item, judgment)
                if credit is not None:
                    status.seen += 1
                    status.credit += credit
                    push_latest = (
                        heapq.heappush if len(status.latest) < trust.RECENT_CREDIT_COUNT else heapq.heappushpop
                    )
                    push_latest(status.latest, (judgment.order, credit))
                if judgment.hit_kind:
                    screened = ScreenedJudgment(project.decode_judgment_answer(judgment), credit, judgment.hit_kind)
                    push_screened = (
                        heapq.heappush if len(status.screened) < screening.WINDOW_SIZE else heapq.heappushpop
                    )
                    push_screened(status.screened, (judgment.order, screened))
    for status in statuses.values():
        status.finalize_trust(project.rules, project.scheme)
    return statuses
