"""All that was computed from one project's record."""

from collections import Counter
from typing import NamedTuple

from crowdgold_core.formats.releases.outcomes import ReleaseOutcomeCalculator
from crowdgold_core.formats.releases.record import ReleaseSettings
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.metrics.tables import MetricsTable, build_metrics_tables
from crowdgold_core.scoring.span_tables import build_span_tables


class ReleaseProjectSummary(NamedTuple):
    settler: ReleaseOutcomeCalculator
    figures: Metrics
    counts: Counter[str]  # of DataFileWriter
    record_counts: Counter[str]  # of crowdgold_core.formats.releases.facts.count_record

    @property
    def folder(self) -> str:
        return self.settler.project.folder

    @property
    def rules(self) -> ReleaseSettings:
        return self.settler.project.rules

    @property
    def tables(self) -> dict[str, MetricsTable]:
        return build_metrics_tables(self.figures) | build_span_tables(self.figures)

    @property
    def line(self) -> str:
        counts, rules = self.counts, self.rules
        unfinished = f" Unfinished: {_format_count(rules.unfinished, 'item')} still needed judgments."
        return (
            f"{self.folder}: {_format_count(counts['decided'], rules.unit)} by the rule {rules.rule}"
            f" ({counts['train']:,} train, {counts['dev']:,} dev, {counts['test']:,} test), {counts['undecided']:,}"
            f" undecided, {_format_count(counts['judgments'], 'judgment')}{' (simulated work)' * rules.simulated}."
            f"{unfinished if rules.unfinished else ''}"
        )


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
