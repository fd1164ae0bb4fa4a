"""A main job's copies of its pilot's votes equal those votes."""

from collections.abc import Iterator

from annotation.models import Project
from crowdgold_core.batching import split_into_batches
from quality.models import MainJob
from quality.services.main_job_sync import get_source_version, read_pilot_results
from quality.services.pilot_votes import BATCH_SIZE, find_vote_changes, get_person_id, get_round_workers


def find_pilot_violations(project: Project) -> Iterator[str]:
    """Yield a message for each vote or vote count of `project` that differs from its pilot's.

    Call it within a snapshot. A main job whose synchronization is pending is not compared with its pilot.
    """
    yield from _find_count_violations(project)
    main_job = MainJob.objects.filter(project=project).first()
    if main_job and main_job.synced_version == get_source_version(main_job):
        yield from _find_vote_violations(main_job, project)


def _find_count_violations(project: Project) -> Iterator[str]:
    pilot_workers = project.workers.filter(pilot_user_id__isnull=False)
    for worker in pilot_workers:
        copy_count = worker.judgments.filter(version=1, pilot_round__isnull=False).count()
        if worker.pilot_vote_count != copy_count:
            stored = f"pilot vote count is stored as {worker.pilot_vote_count}"
            yield f"worker {worker.name}: {stored}, but the rows give {copy_count}"


def _find_vote_violations(main_job: MainJob, project: Project) -> Iterator[str]:
    results = read_pilot_results(main_job, project)
    by_person = dict(project.workers.filter(pilot_user_id__isnull=False).values_list("pilot_user_id", "pk"))
    round_workers = get_round_workers({result.item_id: result.votes for result in results})
    worker_ids = {worker.pk: by_person.get(get_person_id(worker), 0) for worker in round_workers}
    for batch in split_into_batches(results, BATCH_SIZE):
        votes = {result.item_id: result.votes for result in batch}
        for change in find_vote_changes(votes, worker_ids):
            yield f"item {change.item_id}: the vote of worker {change.worker_id} differs from their vote in the pilot"
