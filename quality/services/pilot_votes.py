"""Copies a pilot's votes into its main job as judgments with no HIT and no pay, and keeps the copies current."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import F

from annotation.models import Item, Judgment, Project, Worker
from annotation.services.assignment.item_queue import update_item_queue_state
from annotation.services.assignment.lock import lock_project
from annotation.services.item_targets import get_initial_target
from annotation.services.recomputations import schedule_item_recomputation
from annotation.services.workers import add_worker
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db.transactions import insert_rows
from crowdgold_core.schemes.answers import Answer, decode_answer, format_label
from quality.models import Fit

BATCH_SIZE = 50  # items per transaction; each has up to 30 votes
JUDGMENT_COLUMNS = ("project", "item", "worker", "answer", "label", "scheme_version", "version", "pilot_round")


class PilotVote(NamedTuple):
    round_worker_id: int
    round_number: int
    answer: Answer  # in the main job's scheme


class VoteChange(NamedTuple):
    item_id: int
    worker_id: int
    stored: Judgment | None  # the worker's latest version on the item, which may be superseded
    vote: PilotVote | None  # None withdraws `stored`


VotesByItem = Mapping[int, Sequence[PilotVote]]


def sync_votes(main_project: Project, votes: VotesByItem) -> None:
    """Make the copies on each item of `votes` equal its votes. Safe to repeat or interrupt."""
    worker_ids = _create_main_workers(main_project, votes)
    item_ids = sorted(votes)
    for id_batch in split_into_batches(item_ids, BATCH_SIZE):
        batch = {item_id: votes[item_id] for item_id in id_batch}
        with lock_project(main_project.pk) as queue:
            changes = find_vote_changes(batch, worker_ids)
            if not changes:
                continue
            changed_item_ids = sorted({change.item_id for change in changes})
            old_counts = _count_copies(changed_item_ids)
            _store_changes(main_project, changes)
            _update_targets(main_project, changed_item_ids, old_counts)
            update_item_queue_state(queue, changed_item_ids)
            schedule_item_recomputation(main_project.pk, changed_item_ids, urgent=True)
            # A revised or withdrawn vote leaves the totals unchanged by which the crowd model detects new evidence.
            Fit.objects.filter(project=main_project).update(judgments=0)


def find_vote_changes(votes: VotesByItem, worker_ids: Mapping[int, int]) -> list[VoteChange]:
    """Compare `votes` with the stored copies. `worker_ids` maps a round's worker to the main job's."""
    judgments = Judgment.objects.filter(item__in=list(votes), worker__pilot_user_id__isnull=False).order_by("version")
    latest = {(judgment.item_id, judgment.worker_id): judgment for judgment in judgments}
    expected = {(item_id, worker_ids[vote.round_worker_id]): vote for item_id in votes for vote in votes[item_id]}
    changes = []
    for key in sorted(latest.keys() | expected.keys()):
        stored, vote = latest.get(key), expected.get(key)
        if stored and stored.pilot_round is None:
            continue  # The person answered the item in the main job, and that answer is their one vote.
        current_answer = decode_answer(stored.answer) if stored and not stored.superseded else None
        if current_answer != (vote.answer if vote else None):
            changes.append(VoteChange(*key, stored, vote))
    return changes


def get_person_id(round_worker: Worker) -> int:
    """Identify one person across a pilot's rounds. A worker that never had an account is a person of its own."""
    return round_worker.pilot_user_id or round_worker.user_id or -round_worker.pk


def get_round_workers(votes: VotesByItem) -> list[Worker]:
    worker_ids = {vote.round_worker_id for item_votes in votes.values() for vote in item_votes}
    return list(Worker.objects.filter(pk__in=worker_ids).order_by("pk"))


def _create_main_workers(main_project: Project, votes: VotesByItem) -> dict[int, int]:
    """Return the id of the main job's worker for each round's worker in `votes`, creating those that are missing."""
    worker_ids = {}
    with lock_project(main_project.pk):
        by_person = dict(main_project.workers.filter(pilot_user_id__isnull=False).values_list("pilot_user_id", "pk"))
        for round_worker in get_round_workers(votes):
            person_id = get_person_id(round_worker)
            if person_id not in by_person:
                by_person[person_id] = _create_main_worker(main_project, round_worker, person_id).pk
            worker_ids[round_worker.pk] = by_person[person_id]
    return worker_ids


def _create_main_worker(main_project: Project, round_worker: Worker, person_id: int) -> Worker:
    if round_worker.simulated:
        Project.objects.filter(pk=main_project.pk).update(simulated=True)
    joined_worker = main_project.workers.filter(user=person_id, pilot_user_id=None).first()
    if joined_worker is None:
        fields = {"pilot_user_id": person_id, "simulated": round_worker.simulated, "left": round_worker.left}
        return add_worker(main_project, round_worker.name, **fields)  # type: ignore[arg-type]
    joined_worker.pilot_user_id = person_id
    joined_worker.save(update_fields=["pilot_user_id"])
    return joined_worker


def _store_changes(main_project: Project, changes: Sequence[VoteChange]) -> None:
    """A changed vote is a new version. A withdrawn vote is superseded and has no later version."""
    Judgment.objects.filter(pk__in=[change.stored.pk for change in changes if change.stored]).update(superseded=True)
    rows, first_version_counts = [], Counter[int]()
    for item_id, worker_id, stored, vote in changes:
        if vote is None:
            continue
        version = stored.version + 1 if stored else 1
        answer, label = msgspec.to_builtins(vote.answer), format_label(main_project.scheme, vote.answer)
        rows.append(
            (
                main_project.pk,
                item_id,
                worker_id,
                answer,
                label,
                main_project.scheme_version,
                version,
                vote.round_number,
            )
        )
        if stored is None:
            first_version_counts[worker_id] += 1
    insert_rows(Judgment, JUDGMENT_COLUMNS, rows)
    for worker_id, count in first_version_counts.items():
        Worker.objects.filter(pk=worker_id).update(
            judgment_count=F("judgment_count") + count, pilot_vote_count=F("pilot_vote_count") + count
        )


def _count_copies(item_ids: Sequence[int]) -> Counter[int]:
    copies = Judgment.objects.filter(item__in=item_ids, superseded=False, pilot_round__isnull=False)
    return Counter(copies.values_list("item", flat=True))


def _update_targets(main_project: Project, item_ids: Sequence[int], old_counts: Counter[int]) -> None:
    """Only an item's first `target` votes count, so its target follows a pilot that has more annotators than that."""
    new_counts = _count_copies(item_ids)
    own_judgments = Judgment.objects.filter(item__in=item_ids, pilot_round=None, as_gold=False)
    judged_in_main = set(own_judgments.values_list("item", flat=True))
    for item in Item.objects.filter(pk__in=item_ids).exclude(pk__in=judged_in_main).only("target", "audit"):
        was_set_by_pilot = item.target == old_counts[item.pk]
        min_target = get_initial_target(main_project, audit=item.audit) if was_set_by_pilot else item.target
        target = max(min_target, new_counts[item.pk])
        if target != item.target:
            Item.objects.filter(pk=item.pk).update(target=target)
