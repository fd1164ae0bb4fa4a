"""Load test with annotators at a human pace on PostgreSQL, Redis and Celery. Reports latency, errors and resource
usage.

Run `python -m benchmarks.classroom [--annotators 1000] [--seconds 90] [--pace 25]`.
"""

import random
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import click
import httpx
import psycopg2

from benchmarks.http_clients import (
    BenchmarkAnnotatorClient,
    BenchmarkLeadClient,
    describe_machine,
    encode_csv,
    generate_gold,
    measure_cpu_seconds,
    measure_pss_mib,
)
from crowdgold_core.schemes.loading import load_scheme
from tests.helpers.installation import BackgroundProcess, Installation, ServerProcess
from tests.services import PostgresServer, RedisServer

LABELS = [label for label in load_scheme("plutchik8").labels if label != "other-emotion"]
CONCURRENT_JOINS = 8
DASHBOARD_POLL_SECONDS = 3


def create_http_client(server: ServerProcess, client_index: int) -> httpx.Client:
    """Return a keep-alive client whose forwarded IP address is derived from `client_index`."""
    return httpx.Client(
        base_url=server.url,
        headers={"X-Forwarded-For": f"2001:db8:{client_index:x}::1"},
        limits=httpx.Limits(keepalive_expiry=None),
        follow_redirects=True,
        timeout=20,  # the work page's timeout
        trust_env=False,
        verify=False,  # TLS is unused, and loading certificates takes 20 ms per client
    )


class PacedLoadGenerator:
    def __init__(self, pace: float, seconds: float) -> None:
        self.pace, self.end = pace, time.monotonic() + seconds
        self.waits: list[float] = []
        self.accepted: list[int] = []
        self.errors: list[str] = []

    def run_annotator(self, annotator: BenchmarkAnnotatorClient, seed: int) -> None:
        rng = random.Random(seed)
        pause = rng.uniform(0, self.pace)
        while time.monotonic() + pause < self.end:
            time.sleep(pause)
            pause, start_time = self.pace * rng.uniform(0.5, 1.5), time.perf_counter()
            try:
                annotator.fetch()
                self.accepted.append(annotator.submit(rng.choice(LABELS)))
                annotator.fetch()
                self.waits.append(time.perf_counter() - start_time)
            except (httpx.HTTPError, LookupError) as error:
                self.errors.append(f"{type(error).__name__}: {error}".splitlines()[0])

    def poll_dashboard(self, lead: BenchmarkLeadClient, project: int) -> None:
        while time.monotonic() < self.end:
            lead.http.get(f"/projects/{project}/", headers={"Accept": "text/html"}).raise_for_status()
            time.sleep(DASHBOARD_POLL_SECONDS)


def query_scalar(url: str, sql: str) -> int:
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


@click.command()
@click.option("--annotators", default=1_000, show_default=True)
@click.option("--seconds", default=90.0, show_default=True)
@click.option("--pace", default=25.0, show_default=True, help="Mean seconds that a HIT of five takes.")
@click.option("--items", default=50_000, show_default=True)
@click.option("--workers", default=1, show_default=True, help="Web processes.")
def main(annotators: int, seconds: float, pace: float, items: int, workers: int) -> None:
    print(describe_machine())
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database, broker = stack.enter_context(PostgresServer(durable=True)), stack.enter_context(RedisServer())
        crowdgold = Installation(directory / "home", database.url, broker.url)
        server = ServerProcess(
            crowdgold, directory / "serve.log", "--workers", str(workers), env={"CROWDGOLD_PROXIES": "1"}
        )
        stack.callback(server.stop)
        server.wait_until_ready()
        process_ids = {"web": server.popen.pid}
        for name in ("worker", "scheduler"):
            process = BackgroundProcess(
                [*crowdgold.command, name], crowdgold.build_environment(), directory / f"{name}.log"
            )
            stack.callback(process.stop)
            process_ids[name] = process.popen.pid
        process_ids["PostgreSQL"] = int((database.folder / "data/postmaster.pid").read_text().split()[0])

        texts = [f"Sentence {n} tells of the rain that came to the valley late in the year." for n in range(items)]
        lead, gold = BenchmarkLeadClient(create_http_client(server, 0), server.link), generate_gold(texts, LABELS, 500)
        project = lead.create_project("Classroom", texts)
        (directory / "gold.csv").write_bytes(encode_csv(["text", "label"], gold.items()))
        crowdgold("gold", "add", "Classroom", directory / "gold.csv")
        link = lead.link(project, "public")

        def join_project(number: int) -> BenchmarkAnnotatorClient:
            annotator = BenchmarkAnnotatorClient(
                stack.enter_context(create_http_client(server, number)), link, f"w{number}", project, gold
            )
            annotator.fetch()
            annotator.submit(LABELS[0])  # the quiz
            return annotator

        start = time.perf_counter()
        with ThreadPoolExecutor(CONCURRENT_JOINS) as pool:
            annotator_clients = list(pool.map(join_project, range(1, annotators + 1)))
        print(f"{annotators:,} annotators joined and passed the quiz in {time.perf_counter() - start:.0f} s")

        number = partial(query_scalar, database.url)
        size_query = "SELECT pg_database_size(current_database())"
        cpu_before, bytes_before = (
            {name: measure_cpu_seconds(pid) for name, pid in process_ids.items()},
            number(size_query),
        )
        crowd = PacedLoadGenerator(pace, seconds)
        with ThreadPoolExecutor(annotators + 1) as pool:
            dashboard_future = pool.submit(crowd.poll_dashboard, lead, project)
            list(pool.map(crowd.run_annotator, annotator_clients, range(annotators)))
            dashboard_future.result()

        hit_count, percentiles = len(crowd.waits), statistics.quantiles(crowd.waits, n=100, method="inclusive")
        print(
            f"{hit_count:,} HITs in {seconds:.0f} s, {hit_count / seconds:.1f} a second. Errors:"
            f" {dict(Counter(crowd.errors))}"
        )
        latencies = {
            "p50": percentiles[49],
            "p95": percentiles[94],
            "p99": percentiles[98],
            "longest": max(crowd.waits),
        }
        print("Wait:", ", ".join(f"{name} {1000 * latency:.0f} ms" for name, latency in latencies.items()))
        for name, pid in process_ids.items():
            print(
                f"{name}: {1000 * (measure_cpu_seconds(pid) - cpu_before[name]) / hit_count:.1f} ms of CPU a"
                f" HIT, {measure_pss_mib(pid)} MiB PSS"
            )
        stored_count = number("SELECT COUNT(*) FROM annotation_judgment WHERE NOT as_gold")
        print(f"Judgments of real items: {sum(crowd.accepted):,} accepted, {stored_count:,} stored")
        print(f"The database grew by {(number(size_query) - bytes_before) / hit_count:,.0f} bytes a HIT")
        print("crowdgold check:", crowdgold("check").stdout.strip())


if __name__ == "__main__":
    main()
