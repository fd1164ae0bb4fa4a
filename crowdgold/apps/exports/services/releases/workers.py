"""Builds a release's pseudonymous worker records."""

from django.db.models import Exists, OuterRef
from django.utils.crypto import salted_hmac

from annotation.models import Judgment, Project, Worker
from crowdgold_core.formats.releases import record

PSEUDONYM_DIGITS = 12


def build_release_workers(project: Project) -> dict[int, record.ReleaseWorker]:
    """Return the records of the workers with judgments, by id.

    They are sorted by pseudonym, since join order could identify them.
    """
    workers = project.workers.filter(Exists(Judgment.objects.filter(worker=OuterRef("pk")))).select_related("entrance")
    worker_records = {
        worker.pk: record.ReleaseWorker(
            _compute_pseudonym(project, worker),
            _get_recruitment_channel(worker),  # type: ignore[arg-type]
            worker.state == Worker.State.REJECTED,
            worker.reported_trust,
            worker.reported_taint,
        )
        for worker in workers
    }
    return dict(sorted(worker_records.items(), key=lambda pair: pair[1].pseudonym))


def _compute_pseudonym(project: Project, worker: Worker) -> str:
    """Return an HMAC keyed by the installation's secret.

    It is stable for one account across the projects of one corpus only.
    """
    user_id = worker.user_id or (None if worker.left else worker.pilot_user_id)
    person = f"user {user_id}" if user_id else f"worker {worker.pk}"
    digest = salted_hmac("release pseudonym", f"{project.corpus_id} {person}", algorithm="sha256").hexdigest()
    return f"{'sim' if worker.simulated else 'w'}-{digest[:PSEUDONYM_DIGITS]}"


def _get_recruitment_channel(worker: Worker) -> str:
    if worker.simulated:
        return "simulation"
    if worker.entrance:
        return worker.entrance.kind
    return "team" if worker.user_id or worker.hits or worker.pilot_user_id else "import"
