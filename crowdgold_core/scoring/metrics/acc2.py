from collections import Counter
from collections.abc import Collection, Sequence

from crowdgold_core.scoring import agreement
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.metrics.serialization import serialize_estimate
from crowdgold_core.scoring.outcome import Outcome


class Acc2Accumulator:
    """Accumulates the paper's ACC>=2 over the items with at least two counted judgments."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._items = Counter[tuple[str, str, bool]]()

    def add_outcome(self, genre: str, outcome: Outcome) -> None:
        if len(outcome.counted) >= 2 and outcome.decision.top:
            self._items[genre, outcome.decision.top, outcome.decision.agreeing >= 2] += 1

    def compute_metrics(self, genres: Collection[str]) -> Metrics:
        top_counts, agreed_counts = dict.fromkeys(self._labels, 0), dict.fromkeys(self._labels, 0)
        for (genre, label, is_agreed), count in self._items.items():
            if genre in genres:
                top_counts[label] += count
                agreed_counts[label] += count * is_agreed
        return {
            "top": top_counts,
            "agreed": agreed_counts,
            **serialize_estimate(agreement.compute_acc2(top_counts, agreed_counts, self._labels)),
        }
