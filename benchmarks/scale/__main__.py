"""On SQLite: python -m benchmarks.scale. On PostgreSQL: python -m tests.services python -m benchmarks.scale."""

import tempfile
from pathlib import Path

import click

from benchmarks.scale.installations import (
    DATABASE_VENDOR,
    copy_installation,
    get_or_build_installation,
    run_in_subprocess,
)
from benchmarks.scale.timings import print_table

PARTS = ("requests", "commands")


@click.command(help=__doc__)
@click.argument("sizes", nargs=-1, type=click.IntRange(1_000, 1_000_000))
@click.option("--keep", type=click.Path(path_type=Path), help="A folder in which built installations are used again.")
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--only", multiple=True, help="Only the commands that start with these words.")
def main(sizes: tuple[int, ...], keep: Path | None, parts: tuple[str, ...], only: tuple[str, ...]) -> None:
    sizes = sizes or (1_000, 50_000, 1_000_000)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (keep or Path(temporary_directory)).resolve()
        if "requests" in parts:
            requests = {
                item_count: run_in_subprocess(get_or_build_installation(directory, item_count), "requests", item_count)
                for item_count in sizes
            }
            print_table(f"Requests on {DATABASE_VENDOR}", requests, unit="ms")
        if "commands" in parts:
            commands = {}
            for item_count in sizes:
                with copy_installation(directory, item_count) as copy:
                    commands[item_count] = run_in_subprocess(copy, "commands", item_count, only)
            print_table(f"Commands on {DATABASE_VENDOR}", commands, unit="s")


if __name__ == "__main__":
    main()
