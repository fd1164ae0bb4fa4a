"""How each kind of simulated worker decides which items of a HIT to read."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum
from math import inf

from annotation.services.assignment.item_queue import LeasedItem
from annotation.services.assignment.leases import Lease
from crowdgold_core.exceptions import UserError

GOOD_HIT_COUNT = 40  # before a worker turns to guessing
RANDOM_HITS_BEFORE_QUITTING = 3
TRUST_MARGIN = 0.05  # that a worker who watches their trust keeps above the threshold


class WorkerStrategy(StrEnum):
    HONEST = "honest"
    SPAMMER = "spammer"  # guesses from the start, or after a few HITs
    CONSTANT = "constant"  # always gives the commonest answer of the gold
    TURN = "turn"  # guesses after a good start
    TURN_AND_QUIT = "turn-and-quit"  # the same, and leaves before their trust falls
    WATCH_TRUST = "watch-trust"  # after a good start, guesses while the displayed trust is safe
    DODGE = "dodge"  # after a good start, guesses except in the HIT after a miss
    COLLUDE = "collude"  # compares HITs with a second account, and reads only the items that differ
    EXPIRE = "expire"  # lets each lease expire, and reads only the items that changed


# The others are set by `workers` and `spammers`.
OPTIONAL_STRATEGIES = [
    strategy for strategy in WorkerStrategy if strategy not in (WorkerStrategy.HONEST, WorkerStrategy.SPAMMER)
]
TURNING_STRATEGIES = (
    WorkerStrategy.TURN,
    WorkerStrategy.TURN_AND_QUIT,
    WorkerStrategy.WATCH_TRUST,
    WorkerStrategy.DODGE,
)


def parse_strategy_counts(options: Iterable[str]) -> dict[WorkerStrategy, int]:
    """Parse `options` of the form NAME=COUNT. A name that is repeated adds up."""
    counts: dict[WorkerStrategy, int] = {}
    for option in options:
        name, _, count = (part.strip() for part in option.lower().partition("="))
        if name not in OPTIONAL_STRATEGIES or not count.isdecimal():
            names = ", ".join(OPTIONAL_STRATEGIES)
            raise UserError(f"`--strategy` must be NAME=COUNT, got {option!r}. The names are: {names}.")
        counts[WorkerStrategy(name)] = counts.get(WorkerStrategy(name), 0) + int(count)
    return counts


class AnswerEffort(Enum):
    READ = "read"
    GUESS = "guess"
    FIXED_ANSWER = "fixed answer"


@dataclass(eq=False)
class SimulatedWorker:
    worker_id: int
    strategy: WorkerStrategy
    good_hit_count: float = inf
    partner: "SimulatedWorker | None" = None
    lease: Lease | None = None
    compared_lease: Lease | None = None  # the partner's, or their own before it expired
    hit_count: int = 0
    has_safe_trust: bool = True
    has_just_missed: bool = False
    unread_item_count: int = 0  # real items that they answered without reading

    @property
    def has_quit(self) -> bool:
        last_hit_count = self.good_hit_count + RANDOM_HITS_BEFORE_QUITTING
        return self.strategy == WorkerStrategy.TURN_AND_QUIT and self.hit_count >= last_hit_count

    def choose_efforts(self, lease: Lease) -> list[AnswerEffort]:
        """Return how the worker treats each item of `lease`, from what their page shows them."""
        if self.strategy == WorkerStrategy.CONSTANT:
            return [AnswerEffort.FIXED_ANSWER] * len(lease.shown)
        if self.compared_lease and lease.kind == "work":
            return _read_only_differences(lease.shown, self.compared_lease.shown)
        return [AnswerEffort.GUESS if self._is_guessing(lease) else AnswerEffort.READ] * len(lease.shown)

    def _is_guessing(self, lease: Lease) -> bool:
        if self.hit_count < self.good_hit_count:
            return False
        if self.strategy == WorkerStrategy.WATCH_TRUST:
            return self.has_safe_trust and lease.kind == "work"
        if self.strategy == WorkerStrategy.DODGE:
            return not self.has_just_missed and lease.kind == "work"
        return True


def _read_only_differences(items: list[LeasedItem], other_items: list[LeasedItem]) -> list[AnswerEffort]:
    """Return efforts that read only the `items` not in `other_items`, or all of them if the two HITs are identical."""
    other_texts = {(item.text, item.ranges) for item in other_items}
    efforts = [
        AnswerEffort.FIXED_ANSWER if (item.text, item.ranges) in other_texts else AnswerEffort.READ for item in items
    ]
    return efforts if AnswerEffort.READ in efforts else [AnswerEffort.READ] * len(items)
