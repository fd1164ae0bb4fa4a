"""Times server startup, job start, backup and restore, and measures the idle server's memory.

Run `python -m benchmarks.operations [--items 100000]`.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import psutil

from tests.helpers.environment import wait_until
from tests.helpers.installation import Installation, ServerProcess


def time_call(description: str, function: Callable[[], object]) -> None:
    start, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    function()
    print(f"{description}: {time.perf_counter() - start:.2f} s ({sum(os.times()[2:4]) - cpu_before:.2f} s of CPU)")


def measure_job_start_ms() -> float:
    """Return the median latency from storing a job until its process marks it as started."""
    from crowdgold_core.jobs.models import Job
    from crowdgold_core.jobs.services.queue import requeue_failed_job

    latencies = []
    for _ in range(20):
        job = Job.objects.create(name="benchmark", state=Job.State.FAILED)
        requeue_failed_job(job, None)
        job = wait_until(Job.objects.filter(pk=job.pk, finished__isnull=False).first)
        latencies.append((job.started - job.not_before).total_seconds() * 1000)
    return statistics.median(latencies)


@click.command()
@click.option("--items", default=100_000, show_default=True)
def main(items: int) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        crowdgold, restore_target = Installation(directory / "home"), Installation(directory / "other")
        os.environ.update(crowdgold.env)
        for description in ("First start", "Later start"):
            start = time.perf_counter()
            server = ServerProcess(crowdgold, directory / "serve.log").wait_until_ready()
            print(f"{description}: {time.perf_counter() - start:.2f} s")
            if description == "First start":
                server.stop()
        try:
            from crowdgold.runtime.startup import initialize_data_directory

            initialize_data_directory()
            print(f"A job starts after {measure_job_start_ms():.0f} ms (median)")
            parent = psutil.Process(server.popen.pid)
            memory = sum(process.memory_full_info().pss for process in [parent, *parent.children(recursive=True)])
            print(f"Idle memory, all processes: {memory / 2**20:.0f} MiB PSS")
        finally:
            server.stop()

        sentences, backup = directory / "sentences.csv", directory / "backup.zip"
        sentences.write_text("text,label\n" + "".join(f"Sentence {n} brings news of rain.,joy\n" for n in range(items)))
        crowdgold("import", "corpus", sentences)
        crowdgold("project", "create", "study", "--corpus", "corpus", "--scheme", "plutchik8", "--unit", "sentence")
        crowdgold("simulate", "study", "--truth", sentences, "--workers", 20, "--spammers", 0, "--seed", 1)
        print(f"{items:,} items, judged three times: {(directory / 'home/crowdgold.sqlite3').stat().st_size >> 20} MiB")
        time_call("Backup", lambda: crowdgold("backup", backup))
        print(f"The backup: {backup.stat().st_size / 2**20:.1f} MiB")
        time_call("Restore", lambda: restore_target("restore", backup))


if __name__ == "__main__":
    main()
