"""Injects each fault once per setup, sequentially into the same study. `python -m tests.faults` is the long run."""

from functools import partial

import pytest

from tests.faults.deployment import POSTGRES, SQLITE
from tests.faults.runner import list_faults, start_fault_run
from tests.helpers.environment import skip_unless

start_small_fault_run = partial(start_fault_run, items=12_000, workers=8, seed=1, megabytes=256)


@pytest.fixture(scope="class")
def run(request):
    with start_small_fault_run(request.cls.setup_name) as run:
        yield run


def inject_fault(run, fault):
    skip_unless(fault != "disk-full" or run.stage.own_disk, "Mounting a tmpfs is not allowed")
    run.strike(fault)


class TestSqliteFaults:
    setup_name = SQLITE

    @pytest.mark.parametrize("fault", list_faults(SQLITE))
    def test_nothing_acknowledged_is_lost_and_work_resumes(self, run, fault):
        inject_fault(run, fault)


@pytest.mark.database
@pytest.mark.services
class TestCeleryFaults:
    setup_name = POSTGRES

    @pytest.mark.parametrize("fault", list_faults(POSTGRES))
    def test_nothing_acknowledged_is_lost_and_work_resumes(self, run, fault):
        inject_fault(run, fault)
