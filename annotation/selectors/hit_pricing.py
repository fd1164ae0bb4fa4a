"""Estimates the cost of future HITs, including a platform's rewards and fees, for the planner and the overview."""

from decimal import Decimal
from typing import NamedTuple

from django.db.models import Sum

from annotation.models import Project
from annotation.services.assignment.budget import add_platform_fee
from annotation.services.pay import ledger

MIN_MEASURED_HIT_COUNT = 30


class HitPricing(NamedTuple):
    hit_cost: Decimal  # of a HIT that no base reward covers
    entry_cost: Decimal = Decimal(0)  # of one worker's base reward
    covered_hit_count: int = 0  # for each worker

    def compute_cost(self, hit_count: float, worker_count: int) -> Decimal:
        """Return the cost of `hit_count` HITs that `worker_count` new workers share equally."""
        uncovered_count = max(0, hit_count - worker_count * self.covered_hit_count)
        return worker_count * self.entry_cost + Decimal(uncovered_count) * self.hit_cost


def get_hit_pricing(project: Project) -> HitPricing:
    """Return the pricing implied by the ledger's ratio of cost to pay.

    Until that ratio is known, the most expensive active join link is used.
    """
    if project.workers.aggregate(total=Sum("hits", default=0))["total"] >= MIN_MEASURED_HIT_COUNT:
        totals = ledger.compute_totals(project)
        if totals.earned:
            return HitPricing(project.pay * max(Decimal(1), totals.cost / totals.earned))
    pricings = [
        HitPricing(
            add_platform_fee(project.pay, entrance),
            add_platform_fee(entrance.base_reward, entrance),
            entrance.hits_covered,
        )
        for entrance in project.entrances.filter(revoked=False)
        if entrance.is_platform
    ]
    return max(pricings, default=HitPricing(project.pay))
