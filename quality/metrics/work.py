"""Computes a project's judgment counts and cost, in total and over time."""

from collections import Counter
from typing import Any

import msgspec
from django.db.models import Count, Q, Sum

from annotation.models import Item, Project
from annotation.money import from_millionths
from annotation.services.pay import ledger, rates
from crowdgold_core.db.transactions import stream_rows
from quality.metrics.costs import compute_cost_by_second
from quality.metrics.records import SECOND, parse_epoch_seconds

MAX_STEP_COUNT = 60
STEP_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600, 7_200, 21_600, 43_200, 86_400, 604_800)
JUDGMENT_KINDS = ("votes", "gold", "tainted")


def compute_work_metrics(project: Project) -> dict[str, Any]:
    """Return the work metrics of `project`. Call it within a snapshot.

    Each judgment is counted once: as tainted, or else as a vote or an answer to gold.
    """
    counts_by_second: dict[str, Counter[int]] = {kind: Counter() for kind in JUDGMENT_KINDS}
    kind_counts, tainted_votes = Counter(dict.fromkeys(JUDGMENT_KINDS, 0)), 0
    for timestamp_text, tainted, is_vote, count in stream_rows(
        f"SELECT {SECOND.format('j')}, w.tainted, j.credit IS NULL, COUNT(*) FROM annotation_judgment j"
        " JOIN annotation_worker w ON w.id = j.worker_id WHERE w.project_id = %s AND NOT j.superseded GROUP BY 1, 2, 3",
        [project.pk],
    ):
        kind = "tainted" if tainted else "votes" if is_vote else "gold"
        kind_counts[kind] += count
        tainted_votes += count * bool(tainted and is_vote)
        if timestamp_text:
            counts_by_second[kind][parse_epoch_seconds(timestamp_text)] += count
    counts_by_second["cost"] = compute_cost_by_second(project)
    item_totals = project.items.aggregate(
        items=Count("document"), needed=Sum("open_slots", filter=Q(status=Item.Status.OPEN, open_slots__gt=0))
    )
    worker_totals = project.workers.aggregate(workers=Count("pk"), tainted_workers=Count("pk", filter=Q(tainted=True)))
    return {
        "items": item_totals["items"],
        "judgments": kind_counts.total(),
        "work": {
            **kind_counts,
            "tainted_votes": tainted_votes,
            "needed": item_totals["needed"] or 0,
            **worker_totals,
            "cost": str(ledger.compute_totals(project).cost),
            "currency": project.currency,
            "rate": _serialize_hourly_rate(project),
            **_build_timeline(counts_by_second),
        },
    }


def _serialize_hourly_rate(project: Project) -> dict[str, Any] | None:
    rate = rates.compute_hourly_rate(project)
    return msgspec.to_builtins(rate._asdict()) if rate else None


def _build_timeline(counts_by_second: dict[str, Counter[int]]) -> dict[str, Any]:
    timestamps = [timestamp for counts in counts_by_second.values() for timestamp in counts]
    if not timestamps:
        return {"step": 0, "timeline": []}
    first, last = min(timestamps), max(timestamps)
    min_step = (last - first) // MAX_STEP_COUNT + 1
    step = next((step for step in STEP_SECONDS if step >= min_step), min_step)
    buckets = [Counter[str]() for _ in range(first // step, last // step + 1)]
    for name, counts in counts_by_second.items():
        for timestamp, count in counts.items():
            buckets[timestamp // step - first // step][name] += count
    timeline = [
        {
            "since": index * step,
            **{kind: bucket[kind] for kind in JUDGMENT_KINDS},
            "cost": str(from_millionths(bucket["cost"])),
        }
        for index, bucket in enumerate(buckets, first // step)
    ]
    return {"step": step, "timeline": timeline}
