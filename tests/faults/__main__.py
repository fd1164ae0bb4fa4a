"""The long fault injection run: `python -m tests.faults`. docs/admin/faults.md describes the method."""

import time
from collections import Counter

import click

from tests.faults.deployment import SETUPS
from tests.faults.faults import FAULTS
from tests.faults.runner import list_faults, start_fault_run


@click.command()
@click.option("--setup", "setups", type=click.Choice(SETUPS), multiple=True, default=SETUPS)
@click.option("--faults", default=100, show_default=True)
@click.option("--judgments", default=100_000, show_default=True)
@click.option("--workers", default=24, show_default=True, help="Simulated workers at once.")
@click.option("--only", type=click.Choice(list(FAULTS)), multiple=True, help="Draw from these faults alone.")
@click.option("--seed", default=1, show_default=True)
def main(setups, faults, judgments, workers, only, seed):
    """Inject random faults into a study under load, and audit it after each. Any discrepancy ends the run."""
    for setup in setups:
        start, fault_counts = time.monotonic(), Counter()
        # Each item takes three judgments, and workers continue during a fault, so they exceed the requested count.
        item_count = max(judgments, 1_000 * faults) // 2
        with start_fault_run(setup, items=item_count, workers=workers, seed=seed, megabytes=1024) as run:
            names = [name for name in list_faults(setup) if name in (only or FAULTS)]
            if not run.stage.own_disk and "disk-full" in names:
                raise click.ClickException("Filling a disk needs the right to mount a tmpfs. Or use --only.")
            crowd = run.crowd
            for number, name in enumerate(run.rng.choices(names, k=faults), 1):
                initial_failure_count = len(crowd.troubles)
                run.strike(name, up_to=judgments * number // faults)
                fault_counts[name] += 1
                seconds = time.monotonic() - start
                failure_counts = Counter(
                    failure.status or failure.cause[:60] for failure in crowd.troubles[initial_failure_count:]
                )
                progress = (
                    f"{crowd.record.judgments:,} judgments, {seconds:.0f} s, failed requests {dict(failure_counts)}"
                )
                click.echo(f"{setup} {number} {name}: {progress}", err=True)
            click.echo(
                f"{setup}: nothing lost, counted twice or paid twice in {faults} faults, {crowd.acknowledged:,} HITs"
                f" and {crowd.record.judgments:,} judgments by {len(crowd.record.hits):,} simulated workers."
                f" {len(crowd.troubles):,} requests failed and {len(crowd.lost_replies):,} replies were lost;"
                f" {run.lead.imported:,} rows were imported.\n  {dict(sorted(fault_counts.items()))}"
            )


main()
