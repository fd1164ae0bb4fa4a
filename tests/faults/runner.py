"""Injects faults one at a time into a study under load, and audits it after each."""

from contextlib import contextmanager
from random import Random

from tests.faults.audit import audit_study
from tests.faults.deployment import start_deployment
from tests.faults.faults import FAULTS, HIT_BATCH_SIZE
from tests.faults.lead import FaultRunLead
from tests.faults.workers import HttpWorkerPool

HIT_SIZE = 5


def list_faults(setup):
    return [name for name, fault in FAULTS.items() if setup in fault.setups]


class FaultRun:
    def __init__(self, deployment, lead, crowd, seed):
        self.stage, self.lead, self.crowd, self.rng = deployment, lead, crowd, Random(seed)

    def start_background_jobs(self, row_count):
        self.errands = self.lead.start_background_jobs(self.crowd.record, row_count)

    def wait_for_background_jobs(self):
        self.crowd.wait_for(lambda: all(map(self.lead.is_done, self.errands[:2])), "the jobs to finish")

    def run_audit(self):
        with self.crowd.pause_workers():
            audit_study(self.stage, self.crowd, self.lead, self.errands)

    def strike(self, fault_name, *, up_to=0):
        """Inject `fault_name` under full load, continue until there are `up_to` judgments, then audit."""
        initial_failure_count = len(self.crowd.troubles)
        self.crowd.wait_for_hits(HIT_BATCH_SIZE)
        assert not self.crowd.troubles[initial_failure_count:], (
            f"Requests still fail: {self.crowd.troubles[initial_failure_count:]}"
        )
        self.crowd.request_hits(max(2 * HIT_BATCH_SIZE, (up_to - self.crowd.record.judgments) // HIT_SIZE))
        FAULTS[fault_name].strike(self)
        self.crowd.wait_for_hits(HIT_BATCH_SIZE)
        while (missing := up_to - self.crowd.record.judgments) > 0:
            self.crowd.wait_for_hits(missing // HIT_SIZE + 1)
        self.run_audit()
        exited_processes = [
            fault_name for fault_name, process in self.stage.processes.items() if process.popen.poll() is not None
        ]
        assert not exited_processes, f"{exited_processes} ended"


@contextmanager
def start_fault_run(setup, *, items, workers, seed, megabytes):
    with start_deployment(setup, megabytes) as deployment:
        try:
            lead = FaultRunLead(deployment, items)
            with HttpWorkerPool(deployment.url, lead.link, lead.project_id, workers, seed) as crowd:
                yield FaultRun(deployment, lead, crowd, seed)
        finally:
            for log in deployment.read_logs_with_tracebacks():
                print(log[-6000:])
