"""Builds, caches and copies installations, and runs each part of the benchmark in one."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

from benchmarks.scale.timings import TimingsByName
from crowdgold.runtime.startup import initialize_data_directory
from tests.helpers.installation import Installation
from tests.services import execute_admin_sql, replace_database_name

DATABASE_SERVER_URL = os.environ.get("DATABASE_URL", "")
DATABASE_VENDOR = "postgresql" if DATABASE_SERVER_URL else "sqlite"


def _run_part(environment: dict[str, str], part: str, count: int, command_prefixes: tuple[str, ...]) -> TimingsByName:
    os.environ.update(environment)
    initialize_data_directory()
    from benchmarks.scale import commands, requests, study_builder

    if part == "building":
        study_builder.build_study(count)
        return {}
    return requests.time_requests() if part == "requests" else commands.time_commands(count, command_prefixes)


def run_in_subprocess(
    installation: Installation, part: str, item_count: int, command_prefixes: tuple[str, ...] = ()
) -> TimingsByName:
    """Run `part` in a new process, because Django can open only one installation per process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run_part, installation.env, part, item_count, command_prefixes).result()


def reset_installation(directory: Path, name: str, template: str = "template0") -> Installation:
    home = directory / f"{DATABASE_VENDOR}-{name}"
    shutil.rmtree(home, ignore_errors=True)
    if DATABASE_SERVER_URL:
        execute_admin_sql(DATABASE_SERVER_URL, f"DROP DATABASE IF EXISTS scale_{name}")
        execute_admin_sql(DATABASE_SERVER_URL, f"CREATE DATABASE scale_{name} TEMPLATE {template}")
    return get_installation(directory, name)


def get_installation(directory: Path, name: str) -> Installation:
    return Installation(
        directory / f"{DATABASE_VENDOR}-{name}",
        DATABASE_SERVER_URL and replace_database_name(DATABASE_SERVER_URL, f"scale_{name}"),
    )


def get_or_build_installation(directory: Path, item_count: int) -> Installation:
    installation = get_installation(directory, str(item_count))
    if not (installation.home / "built").exists():
        run_in_subprocess(reset_installation(directory, str(item_count)), "building", item_count)
        (installation.home / "built").touch()
    return installation


@contextmanager
def copy_installation(directory: Path, item_count: int) -> Iterator[Installation]:
    original = get_or_build_installation(directory, item_count)
    copy = reset_installation(directory, f"{item_count}_copy", f"scale_{item_count}")
    shutil.copytree(original.home, copy.home)
    try:
        yield copy
    finally:
        reset_installation(directory, f"{item_count}_copy")
