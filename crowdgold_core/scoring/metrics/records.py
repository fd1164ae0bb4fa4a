from collections.abc import Mapping
from typing import Any, NamedTuple

from crowdgold_core.scoring.outcome import Outcome

Metrics = dict[str, Any]  # JSON data; the accumulator module lists its keys
NO_GENRE = "(none)"
OTHERS = "(others)"


class MetricsRecord(NamedTuple):
    """An item with a judgment, an adjudication or an inherited label. The order of records is irrelevant."""

    genre: str
    outcome: Outcome
    audit: bool = False
    finished_at: int | None = None  # Unix time of its last counted judgment, in seconds
    columns: Mapping[str, Any] = {}  # as imported; only the reference annotation's are read
    sentence_label: str = ""  # for a clause that is not gold and inherits no label
