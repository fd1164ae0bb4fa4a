"""Prometheus metrics. Requests are counted as they are served; the gauges are read at scrape time."""

from collections.abc import Iterator

from django.http import HttpRequest
from prometheus_client import CollectorRegistry
from prometheus_client.core import GaugeMetricFamily

from crowdgold.runtime import system_status
from crowdgold.runtime.request_metrics import REQUEST_HISTOGRAM
from crowdgold_core.jobs import worker_registry

REGISTRY = CollectorRegistry()


def observe_request(request: HttpRequest, status_code: int, seconds: float) -> None:
    view_name = request.resolver_match.view_name if request.resolver_match else "other"
    REQUEST_HISTOGRAM.observe(view_name, f"{status_code // 100}xx", seconds)


def _build_labeled_gauge(label: str, name: str, description: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"crowdgold_{name}", description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class SystemStateCollector:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        worker_queue_names = [worker.lane for worker in worker_registry.list_live_workers()]
        yield _build_labeled_gauge(
            "lane",
            "task_workers",
            "Live task workers",
            {queue_name: worker_queue_names.count(queue_name) for queue_name in worker_registry.QUEUE_NAMES},
        )
        yield _build_labeled_gauge("state", "jobs", "Stored jobs", system_status.count_jobs_by_state())
        yield _build_labeled_gauge(
            "work", "backlog", "Changes that wait for a chore", system_status.get_backlog_sizes()
        )
        yield GaugeMetricFamily(
            "crowdgold_oldest_job_seconds", "Age of the oldest waiting job", system_status.get_longest_wait_seconds()
        )
        yield GaugeMetricFamily(
            "crowdgold_disk_free_bytes", "Room left for the data folder", system_status.get_disk_usage().free
        )


REGISTRY.register(REQUEST_HISTOGRAM)
REGISTRY.register(SystemStateCollector())
