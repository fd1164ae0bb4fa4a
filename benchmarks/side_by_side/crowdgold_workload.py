"""Runs the peers' workload against `crowdgold serve` with its default settings."""

import csv
import io
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.http_clients import (
    BenchmarkAnnotatorClient,
    BenchmarkLeadClient,
    JsonObject,
    encode_csv,
    generate_gold,
    measure_cpu_seconds,
    measure_pss_mib,
)
from benchmarks.side_by_side.peers import SENTENCES, import_peer_harness

common: Any = import_peer_harness()

GOLD_COUNT = 5_000
REAL_ITEMS_PER_HIT = 4
WARM_UP_SECONDS = 3
REAL_JUDGMENTS_SQL = "FROM annotation_judgment WHERE NOT as_gold"


class BenchmarkStudy:
    def __init__(self, server: Any, texts: list[str]) -> None:
        self.server, self.texts = server, texts
        self.pid = server.start("crowdgold", "serve", "--port", str(server.port)).pid
        server.wait_for_page("/healthz")
        common.wait_until(lambda: "://" in server.output())
        self.lead = BenchmarkLeadClient(server.client(), re.findall(r"http://\S+", server.output())[0])
        self.gold = generate_gold(texts, common.LABELS[:-1], GOLD_COUNT)

    def open_project(self) -> None:
        """Upload the texts, create the project, and return once an annotator has leased a HIT."""
        self.project = self.lead.create_project("Emotion", self.texts)
        self.link = self.lead.link(self.project, "invitation")
        self.join("first").fetch()

    def join(self, name: str) -> BenchmarkAnnotatorClient:
        return BenchmarkAnnotatorClient(self.server.client(), self.link, name, self.project, self.gold)

    def create_public_link(self) -> None:
        """Add gold and create a public join link.

        A public crowd costs the server more than an invited team, and requires gold.
        """
        file = self.server.folder / "gold.csv"
        file.write_bytes(encode_csv(["text", "label"], self.gold.items()))
        self.server.run("crowdgold", "gold", "add", "Emotion", str(file))
        self.link = self.lead.link(self.project, "public")

    def query_count(self, sql: str) -> int:
        return common.query(self.server.folder / "crowdgold.sqlite3", sql)[0][0]

    def load(self, client_count: int, seconds: float, name: str) -> JsonObject:
        # Stop the load before it exhausts a worker's gold or uses more than a third of the available work.
        common.MAX_ROUNDS = min(GOLD_COUNT, len(self.texts) // REAL_ITEMS_PER_HIT // client_count) - 5
        annotators = [self.join(f"{name}-{n}") for n in range(client_count)]
        cpu_before = measure_cpu_seconds(self.pid)
        result = common.load(annotators, seconds, lambda: self.query_count(f"SELECT COUNT(*) {REAL_JUDGMENTS_SQL}"))
        assert not any(annotator.hits_without_gold for annotator in annotators)
        hit_count = result["stored"] / REAL_ITEMS_PER_HIT
        return result | {"cpu_ms_a_hit": round(1000 * (measure_cpu_seconds(self.pid) - cpu_before) / hit_count, 2)}

    @contextmanager
    def sample_memory(self, result: JsonObject) -> Iterator[None]:
        """Store peak memory in `result`. The peers' scripts sample only once, after their load runs."""
        samples, stop_event = [measure_pss_mib(self.pid)], threading.Event()

        def collect_samples() -> None:
            while not stop_event.wait(1):
                samples.append(measure_pss_mib(self.pid))

        sampler_thread = threading.Thread(target=collect_samples)
        sampler_thread.start()
        try:
            yield
        finally:
            stop_event.set()
            sampler_thread.join()
        result["memory"] = {"pss_mib": max(*samples, measure_pss_mib(self.pid))}

    def measure_export(self) -> JsonObject:
        """Import three judgments per row, as for the peers, then time the export and count its rows."""
        judgment_rows = (
            (
                task["id"],
                task["data"]["text"],
                annotation["completed_by"]["email"],
                annotation["result"][0]["value"]["choices"][0],
            )
            for task in common.judged_tasks(self.texts)
            for annotation in task["annotations"]
        )
        result: JsonObject = {}
        files = {"files": ("judged.csv", encode_csv(["item", "text", "worker", "label"], judgment_rows))}
        with common.timed(result, "load_judgments_s"):
            job = self.lead.post("/api/annotation-imports/", data={"name": "Judged", "format": "table"}, files=files)
            project = self.lead.wait_for_job(job)["result"]["project"]
        with common.timed(result, "export_s"):
            job = self.lead.wait_for_job(
                self.lead.post(f"/api/projects/{project}/exports/", json={"format": "judgments"})
            )
            response = self.lead.http.get(job["file"], headers={"Accept": "*/*"}).raise_for_status()
        return result | {"judgments": sum(1 for _ in csv.DictReader(io.StringIO(response.text)))}


def measure_crowdgold(row_count: int, seconds: float) -> JsonObject:
    """Return the results in the same format as the peers' scripts."""
    result: JsonObject = {
        "peer": "crowdgold",
        "rows": row_count,
        "version": common.version(Path(sys.prefix), "crowdgold"),
    }
    with TemporaryDirectory() as home, common.Server(Path(sys.prefix), Path(home), {"CROWDGOLD_HOME": home}) as server:
        study = BenchmarkStudy(server, common.read_texts(SENTENCES, row_count))
        with common.timed(result, "import_s"):
            study.open_project()
        study.create_public_link()
        study.load(1, WARM_UP_SECONDS, "warm")
        with study.sample_memory(result):
            result["load"] = [study.load(client_count, seconds, f"of{client_count}") for client_count in (1, 32)]
        excess_judgments_sql = (
            f"SELECT 1 {REAL_JUDGMENTS_SQL} GROUP BY item_id HAVING COUNT(*) > {common.JUDGMENTS_PER_ITEM}"
        )
        result["items_over_3"] = study.query_count(f"SELECT COUNT(*) FROM ({excess_judgments_sql})")
        result["export"] = study.measure_export()
    return result
