import sys
from pathlib import Path

import pytest

from crowdgold_core.jobs.models import Job

COMMAND_WITH_TEST_TASKS = [sys.executable, "-P", str(Path(__file__).with_name("with_tasks.py"))]


@pytest.fixture
def steerable(cli):
    """Return `cli` with the test job and periodic task of with_tasks.py registered."""
    cli.command = COMMAND_WITH_TEST_TASKS
    return cli


@pytest.fixture
def held_job(home, admin):
    """Return a factory of jobs that run until the file `until` exists under settings.FILES."""
    return lambda until: Job.objects.create(name="test.hold", title="Export", user=admin, arguments={"until": until})
