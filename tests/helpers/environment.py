"""Helpers for tests that use real files, processes and a real browser. Their fixtures are in conftest.py."""

import os
import socket
import time
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "plum-kettle-orbit"


def skip_unless(condition, reason):
    """Skip the test with `reason` if `condition` is false. In CI, fail it instead."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason, allow_module_level=True)


def get_shared_path(relative_path):
    """Return the path of `relative_path` under ../shared. Skip the test if it does not exist."""
    path = REPOSITORY_ROOT.parent / "shared" / relative_path
    skip_unless(path.exists(), f"../shared/{relative_path} is missing")
    return path


def wait_until(condition, description="the condition", timeout_seconds=120):
    """Poll `condition()` and return its first truthy value. Fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {description}"
        time.sleep(0.05)
    return value


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def make_user(username, role="lead"):
    from crowdgold_core.accounts.models import User

    user = User(username=username, role=role)
    user.set_password(PASSWORD)
    user.save()
    return user


def assert_accessible(page):
    from axe_playwright_python.sync_playwright import Axe

    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
