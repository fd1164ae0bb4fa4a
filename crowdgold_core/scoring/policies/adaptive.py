"""The adaptive policy: one judgment per item, and the rest of the judgment budget for the most uncertain items."""

from dataclasses import dataclass

AUDIT_JUDGMENTS = 3
# Half the cost of the fixed designs: five judgments per item without gold, or three plus one gold per four.
BUDGET_WITHOUT_GOLD = 5 / 2
BUDGET_WITH_GOLD = 3 * (5 / 4) / 2
# Gold and tainted judgments use the budget only up to this ratio, so that a poor crowd cannot exhaust it.
MAX_OVERHEAD_RATIO = 0.3
REFIT_GROWTH = 1.2


@dataclass(frozen=True)
class AdaptivePolicy:
    allowance: float | None = None  # mean paid judgments per item; None for the defaults above
    sure_at: int = 99  # confidence threshold in percent, at which an item gets no more judgments
    cap: int = 7
    audit_percent: int = 3

    def get_budget_per_item(self, *, has_gold: bool) -> float:
        return self.allowance or (BUDGET_WITH_GOLD if has_gold else BUDGET_WITHOUT_GOLD)

    @property
    def uncertainty_threshold(self) -> float:
        """The uncertainty at or below which an item gets no more judgments."""
        return 1 - self.sure_at / 100

    def compute_request_count(
        self, *, started_count: int, valid_count: int, pending_count: int, overhead_count: int, has_gold: bool
    ) -> int:
        """Return how many of the most uncertain items should get one more judgment now.

        `started_count` items have `valid_count` judgments and `pending_count` outstanding requests. `overhead_count` is
        the number of gold and tainted judgments.
        """
        budget = self.get_budget_per_item(has_gold=has_gold) * started_count
        remaining = int(budget - min(overhead_count, MAX_OVERHEAD_RATIO * budget)) - valid_count - pending_count
        # Reserve two judgments per pending one, so that an item on which it causes a tie can get another.
        return max(0, (remaining - 2 * pending_count + 2) // 3)


def needs_refit(fitted_count: int, judgment_count: int) -> bool:
    """Return whether `judgment_count` differs from `fitted_count` by more than the factor REFIT_GROWTH.

    Geometric growth keeps the total cost of all fits within a few times that of the last.
    """
    return judgment_count > fitted_count * REFIT_GROWTH or judgment_count * REFIT_GROWTH < fitted_count
