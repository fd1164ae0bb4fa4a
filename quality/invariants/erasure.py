"""An erased worker's identity is in no row, and in no file once the pending scrub has run."""

from collections.abc import Iterator

from django.conf import settings
from django.db.models import Q

from annotation.models import Draft, Project
from annotation.services.anonymization.rules import CLEARED_WORKER_COLUMNS
from crowdgold_core.accounts.models import Erasure
from crowdgold_core.jobs.models import Job
from quality.scrub_rules.job_results import ERASED_PATH_KEY, has_worker_names


def find_erasure_violations(project: Project) -> Iterator[str]:
    erasures = Erasure.objects.filter(project_id=project.pk)
    if not erasures.exists():
        return
    erased_ids = erasures.values("worker_id")
    for worker in project.workers.filter(pk__in=erased_ids).order_by("pk"):
        columns = [column for column, value in CLEARED_WORKER_COLUMNS.items() if getattr(worker, column) != value]
        if worker.name.partition(" ")[0] != f"erased-{worker.pk}":
            columns.append("name")
        if columns:
            yield f"erased worker {worker.pk}: not cleared: {', '.join(columns)}"
    feedback = project.feedback.filter(~Q(text=""), worker__in=erased_ids)
    drafts = Draft.objects.filter(worker__in=erased_ids)
    for worker_id in sorted({*feedback.values_list("worker", flat=True), *drafts.values_list("worker", flat=True)}):
        yield f"erased worker {worker_id}: typed text is still stored"
    if not erasures.filter(stage=Erasure.Stage.FILES).exists():
        yield from _find_stale_exports(project, erasures.latest("erased_at"))


def _find_stale_exports(project: Project, latest_erasure: Erasure) -> Iterator[str]:
    exports = Job.objects.filter(project_id=project.pk, name="quality.export", started__lte=latest_erasure.erased_at)
    for job in exports.order_by("pk"):
        is_downloadable = "file" in job.result and has_worker_names(job.name, job.arguments)
        is_undeleted = ERASED_PATH_KEY in job.result and (settings.FILES / job.result[ERASED_PATH_KEY]).exists()
        if is_downloadable or is_undeleted:
            yield f"job {job.pk}: its file was written before worker {latest_erasure.worker_id} was erased"
