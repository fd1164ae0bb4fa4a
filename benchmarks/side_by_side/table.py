"""Formats the results for one corpus size as a Markdown table, with Crowdgold's ratio to the best peer in each row."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from benchmarks.http_clients import JsonObject

CROWDGOLD_NAME = "Crowdgold"


class ComparisonMetric(NamedTuple):
    title: str
    read: Callable[[JsonObject], float]
    target: float  # as a ratio to the best peer
    more_is_better: bool = False


def _count_errors(result: JsonObject) -> int:
    return sum(sum(load["errors"].values()) + load["lost"] for load in result["load"])


METRICS = [
    ComparisonMetric(
        "Judgments a second, 1 client", lambda result: result["load"][0]["judgments_per_s"], 10, more_is_better=True
    ),
    ComparisonMetric(
        "Judgments a second, 32 clients", lambda result: result["load"][1]["judgments_per_s"], 5, more_is_better=True
    ),
    ComparisonMetric(
        "Wait for the next work, 32 clients, p95, ms", lambda result: result["load"][1]["wait_p95_ms"], 0.25
    ),
    ComparisonMetric("Import until work can start, s", lambda result: result["import_s"], 0.5),
    ComparisonMetric("Export of three judgments a row, s", lambda result: result["export"]["export_s"], 0.5),
    ComparisonMetric("Memory under load, PSS, MiB", lambda result: result["memory"]["pss_mib"], 1),
    ComparisonMetric("Errors and lost judgments", _count_errors, 0),
    ComparisonMetric("Items judged too often", lambda result: result["items_over_3"], 0),
]


def format_table(results: dict[str, JsonObject]) -> Iterator[str]:
    yield _format_row(f"{results[CROWDGOLD_NAME]['rows']:,} rows", *results, "To the best peer", "Target", "")
    yield "|---" + "|--:" * (len(results) + 2) + "|---|"
    for metric in METRICS:
        values: dict[str, float] = {}
        for name, result in results.items():
            with suppress(KeyError):
                values[name] = metric.read(result)
        cells = [f"{values[name]:,g}" if name in values else "-" for name in results]
        yield _format_row(
            metric.title, *cells, *_compare_with_target(metric, values.pop(CROWDGOLD_NAME), list(values.values()))
        )


def _compare_with_target(
    metric: ComparisonMetric, crowdgold_value: float, peer_values: list[float]
) -> tuple[str, str, str]:
    if not metric.target:
        return "", "none", "MISSED" if crowdgold_value else "met"
    if not peer_values:
        return "", "", ""
    ratio = crowdgold_value / (max(peer_values) if metric.more_is_better else min(peer_values))
    is_met = ratio >= metric.target if metric.more_is_better else ratio <= metric.target
    return f"{ratio:.2f}", f"{'≥' if metric.more_is_better else '≤'} {metric.target:g}", "met" if is_met else "MISSED"


def _format_row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
