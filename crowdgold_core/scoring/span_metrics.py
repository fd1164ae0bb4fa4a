"""Computes span and link agreement and corpus statistics in one pass over the items."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import cast

from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.scoring.span_agreement import compute_span_agreement
from crowdgold_core.scoring.span_statistics import SpanStatisticsAccumulator


def compute_span_metrics(
    scheme: Scheme,
    items: Iterable[tuple[int, str, Outcome]],
    get_worker_names: Callable[[set[int]], Mapping[int, str]],
    *,
    with_unset_ratio: bool = False,
) -> Metrics:
    """Items come with number and text. Agreement is among all untainted votes; the corpus is the decided items.

    `with_unset_ratio` adds that key to each attribute. The figures of a release do not have it.
    """
    accumulator = SpanStatisticsAccumulator(scheme)

    def iterate_votes() -> Iterator[tuple[int, dict[int, Answer]]]:
        for item_id, text, outcome in items:
            if outcome.answer is not None:
                accumulator.add_item(item_id, text, outcome.answer)
            yield len(text), {cast(int, vote.worker): vote.answer for vote in outcome.valid}

    agreement = asdict(compute_span_agreement(scheme, iterate_votes()))
    if not with_unset_ratio:
        for attribute in agreement["attributes"]:
            del attribute["unset_ratio"]
    names = get_worker_names({worker for pair in agreement["pairs"] for worker in pair["annotators"]})
    for pair in agreement["pairs"]:
        pair["annotators"] = [names[worker] for worker in pair["annotators"]]
    return {"agreement": agreement, "corpus": asdict(accumulator.compute_statistics())}
