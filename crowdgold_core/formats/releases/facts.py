"""Every value that a release's prose may cite, recomputed from its record.

Releases store paths into this tree, so a key keeps its spelling and its meaning. New keys may be added.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from crowdgold_core.formats.releases.outcomes import ReleaseOutcomeCalculator
from crowdgold_core.formats.releases.record import ReleaseItem, ReleaseManifest
from crowdgold_core.formats.releases.summary import ReleaseProjectSummary
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.scoring.splits import SPLIT_NAMES

Facts = dict[str, Any]
# The only numbers that wording may hold by itself, as in "95% interval". Add to them, and remove none.
WORDING_NUMBERS = ("2", "10", "80", "95", "007", "2018")
FILE_COUNTS = (
    *SPLIT_NAMES,
    "decided",
    "undecided",
    "judgments",
    "votes",
    "graded",
    "tainted",
    "suggested",
    "pool",
    "retired",
)
RECORD_COUNTS = (
    *("embedded_gold", "pilot_gold", "sentence_gold", "votes_gold", "unanswered_gold", "other_target"),
    *("pilot_votes", "discussed_votes", "earlier_scheme", "kept_credit", "screened"),
)


def count_record(
    counts: Counter[str], calculator: ReleaseOutcomeCalculator, batch: Iterable[tuple[ReleaseItem, Outcome]]
) -> None:
    """Add the items of `batch` to `counts`, whose keys are RECORD_COUNTS."""
    rules = calculator.project.rules
    for item, _ in batch:
        if item.gold and item.right:
            counts["embedded_gold"] += item.gold.embedded
            counts[f"{item.gold.origin}_gold"] += 1
            counts["unanswered_gold"] += not item.judgments
        elif item.judgments and not (item.outside or item.twin or item.single):
            counts["other_target"] += item.target != rules.judgments
        for judgment in item.judgments:
            counts["pilot_votes"] += judgment.pilot_round > 0
            counts["discussed_votes"] += judgment.pilot_round > 1
            counts["earlier_scheme"] += judgment.scheme_version < rules.scheme_version
            counts["kept_credit"] += judgment.kept_credit is not None
            counts["screened"] += bool(judgment.hit_kind)


def build_facts(manifest: ReleaseManifest, summaries: Iterable[ReleaseProjectSummary]) -> Facts:
    return {
        "wording": {number: number for number in WORDING_NUMBERS},
        "release": msgspec.to_builtins(manifest),
        "projects": {summary.folder: _build_project_facts(summary) for summary in summaries},
    }


def _build_project_facts(summary: ReleaseProjectSummary) -> Facts:
    scheme, counts, metrics = summary.settler.project.scheme, summary.counts, summary.figures
    span_attributes = metrics["spans"]["agreement"]["attributes"] if metrics["spans"] else []
    kappas = [attribute["fleiss_kappa"]["value"] for attribute in span_attributes]
    kappas = [kappa for kappa in kappas if kappa is not None]
    return {
        "folder": summary.folder,
        "rules": msgspec.to_builtins(summary.rules),
        "scheme": {"name": scheme.name, "labels": len(scheme.labels), "layers": list(scheme.layer)},
        "figures": metrics,
        "genres": [{"name": name, "judged": genre["judged"]} for name, genre in metrics["genres"].items()],
        "attribute_kappas": {"count": len(kappas), "min": min(kappas, default=None), "max": max(kappas, default=None)},
        "counts": {
            **{name: counts[name] for name in FILE_COUNTS},
            **{name: summary.record_counts[name] for name in RECORD_COUNTS},
            "tainted_percent": counts["tainted"] / (counts["judgments"] or 1) * 100,
            "unjudged": summary.rules.items - counts["decided"] - counts["undecided"],
        },
        "workers": _build_worker_facts(summary),
    }


def _build_worker_facts(summary: ReleaseProjectSummary) -> Facts:
    statuses = summary.settler.standings.values()
    unreported_statuses = [status for status in statuses if status.worker.reported_trust is None]
    ungraded = [status for status in unreported_statuses if not status.seen]
    return {
        "count": len(statuses),
        "routes": dict(sorted(Counter(status.worker.came_by for status in statuses).items())),
        "graded": len(unreported_statuses) - len(ungraded),
        "ungraded_trusted": sum(not status.tainted for status in ungraded),
        "reported": len(statuses) - len(unreported_statuses),
        "rejected": sum(status.worker.rejected for status in statuses),
        "tainted": sum(status.tainted for status in statuses),
    }
