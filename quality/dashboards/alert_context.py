"""The alert types, and the project state that is read once to compute alerts."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, F, Max, Q
from django.urls import reverse

from annotation.models import Project, Queue, Worker
from annotation.selectors.project_status import ProjectStatus, StatusName, get_project_status
from annotation.services.pilot_workers import PILOT_ONLY_FILTER
from crowdgold_core.scoring.metrics.records import Metrics
from crowdgold_core.scoring.trust import FULL_CREDIT
from quality.dashboards.forecast import CompletionForecast, compute_completion_forecast
from quality.models import Dashboard

MIN_TESTED_GOLD_COUNT = 10  # gold items
THRESHOLD_MARGIN = 10  # points of trust on either side of the threshold


class AlertAction(NamedTuple):
    caption: str
    url: str
    post: dict[str, str] | None = None  # the fields to send, for an action that changes something
    confirm: str = ""


class Alert(NamedTuple):
    kind: str
    tone: str  # bad, warn or info
    headline: str
    text: str
    actions: list[AlertAction]


class CrowdSummary(NamedTuple):
    workers: int
    held: int
    seen_all_gold: int
    max_gold_seen: int | None  # by any eligible worker
    tested: int
    near_threshold: int


@dataclass
class AlertContext:
    project: Project
    figures: Metrics | None

    def build_action(self, caption: str, url_name: str, query: str = "") -> AlertAction:
        return AlertAction(caption, reverse(url_name, args=[self.project.pk]) + query)

    @cached_property
    def queue(self) -> Queue:
        return Queue.objects.get(project=self.project)

    @cached_property
    def status(self) -> ProjectStatus:
        return get_project_status(self.project)

    @property
    def unfinished(self) -> bool:
        return self.project.ready and self.status.name not in (StatusName.DONE, StatusName.WAITING_FOR_SENTENCES)

    @cached_property
    def has_current_figures(self) -> bool:
        """Whether nothing has changed since the metrics in `figures` were computed."""
        queues = Queue.objects.filter(project__in=[self.project.pk, self.project.source_id])
        lock_version = sum(queues.values_list("turn", flat=True))
        return bool(self.figures) and Dashboard.objects.filter(project=self.project, turn=lock_version).exists()

    @cached_property
    def gold(self) -> int:
        return self.project.gold_in_use.count()

    @cached_property
    def forecast(self) -> CompletionForecast | None:
        return compute_completion_forecast(self.project, self.figures) if self.figures else None

    @cached_property
    def crowd(self) -> CrowdSummary:
        is_eligible = Q(state=Worker.State.ACTIVE, tainted=False, left=False)
        is_tested = Q(gold_seen__gte=MIN_TESTED_GOLD_COUNT)
        min_credit, max_credit = (
            F("gold_seen") * (FULL_CREDIT // 100 * (self.project.threshold + offset))
            for offset in (-THRESHOLD_MARGIN, THRESHOLD_MARGIN)
        )
        counts = self.project.workers.exclude(PILOT_ONLY_FILTER).aggregate(
            workers=Count("pk"),
            held=Count("pk", filter=Q(state=Worker.State.HELD)),
            seen_all_gold=Count("pk", filter=Q(state=Worker.State.ACTIVE, out_of_gold=True, gold_seen__gt=0)),
            max_gold_seen=Max("gold_seen", filter=is_eligible),
            tested=Count("pk", filter=is_tested),
            near_threshold=Count("pk", filter=is_tested & Q(gold_credit__gte=min_credit, gold_credit__lte=max_credit)),
        )
        return CrowdSummary(**counts)
