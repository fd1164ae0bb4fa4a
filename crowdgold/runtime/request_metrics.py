"""The histogram of request durations. Each web process publishes its counts in a file, which any process can serve."""

import os
import socket
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import msgspec
from django.conf import settings
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from crowdgold_core.atomic_files import rename_on_success

BUCKET_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, float("inf"))
HEARTBEAT_SECONDS = 10
EXPIRY_SECONDS = 60  # a file that is older belongs to a process that has ended


class HistogramSeries(msgspec.Struct):
    view: str
    status: str
    bucket_counts: list[int]
    total_seconds: float = 0.0


def get_metrics_directory() -> Path:
    return settings.RUN / "metrics"


def get_process_name() -> str:
    """Return the host name and process id, since containers share the data directory and repeat process ids."""
    return f"{socket.gethostname()}:{os.getpid()}"


class RequestHistogram:
    def __init__(self) -> None:
        self._series: dict[tuple[str, str], HistogramSeries] = {}
        self._series_lock = threading.Lock()
        self._file_lock = threading.Lock()
        self._published_content = b""
        self._published_timestamp = 0.0

    def observe(self, view: str, status: str, seconds: float) -> None:
        with self._series_lock:
            series = self._series.get((view, status))
            if series is None:
                series = self._series[view, status] = HistogramSeries(view, status, [0] * len(BUCKET_BOUNDS))
            series.bucket_counts[bisect_left(BUCKET_BOUNDS, seconds)] += 1
            series.total_seconds += seconds

    def publish(self) -> bytes:
        """Write this process's counts if they changed or a heartbeat is due, and return them."""
        with self._file_lock:
            with self._series_lock:
                content = msgspec.json.encode(list(self._series.values()))
            if content != self._published_content or time.monotonic() > self._published_timestamp + HEARTBEAT_SECONDS:
                with suppress(OSError):  # a full disk must not hide the metrics that report it
                    get_metrics_directory().mkdir(exist_ok=True)
                    temporary_path = get_metrics_directory() / f"{get_process_name()}.part"
                    with rename_on_success(temporary_path, temporary_path.with_suffix(".json")):
                        temporary_path.write_bytes(content)
                    self._published_content, self._published_timestamp = content, time.monotonic()
            return content

    def collect(self) -> Iterator[HistogramMetricFamily]:
        labels = ["process", "view", "status"]
        family = HistogramMetricFamily("crowdgold_request_seconds", "Time to answer a request", labels=labels)
        # Publishing first keeps a later scrape of another process from showing smaller counts.
        own_content = self.publish()
        delete_expired_files()
        contents = dict(_read_files()) | {get_process_name(): own_content}
        for process_name, content in contents.items():
            with suppress(msgspec.DecodeError):  # a power cut can leave an empty file
                for series in msgspec.json.decode(content, type=list[HistogramSeries]):
                    buckets = list(
                        zip(map(floatToGoString, BUCKET_BOUNDS), accumulate(series.bucket_counts), strict=True)
                    )
                    family.add_metric([process_name, series.view, series.status], buckets, series.total_seconds)
        yield family


def _read_files() -> Iterator[tuple[str, bytes]]:
    for path in sorted(get_metrics_directory().glob("*.json")):
        with suppress(FileNotFoundError):
            yield path.stem, path.read_bytes()


def delete_expired_files() -> None:
    for path in get_metrics_directory().glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > EXPIRY_SECONDS:
                path.unlink()


REQUEST_HISTOGRAM = RequestHistogram()
