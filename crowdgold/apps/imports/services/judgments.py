"""Stores imported judgments, with their workers, gold and adjudications."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from annotation.models import ErasedIdentity, Gold, Project, Worker
from annotation.services.assignment.item_queue import VALID_VOTE_COUNT_SQL, update_item_queue_state
from annotation.services.assignment.lock import lock_project
from annotation.services.enrollment.identities import find_erased_imported_worker
from annotation.services.gold.creation import NewGold
from annotation.services.gold.grading import GoldGrader
from annotation.services.recomputations import schedule_item_recomputation
from annotation.services.trust_status import apply_trust_status, count_gold_results
from annotation.services.workers import add_worker
from crowdgold.apps.imports.services.decisions import store_adjudications, store_gold
from crowdgold_core.accounts.models import User
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import insert_prepared_rows
from crowdgold_core.formats.annotations.imported_dataset import ImportedDataset, ImportedText
from crowdgold_core.progress import ProgressCallback
from crowdgold_core.schemes.answers import Answer, decode_answer, encode_answer, format_label
from quality.selectors.outcomes import OUTCOME_BATCH_SIZE

MAX_ITEM_TARGET = 32_767
JUDGMENT_INSERT_COLUMNS = (
    *("project_id", "item_id", "worker_id", "answer", "label", "as_gold", "credit"),
    *("scheme_version", "version", "superseded", "started_at", "submitted_at"),
)
TextBatch = dict[int, ImportedText]  # by item


@dataclass
class AnnotationImportCounts:
    judgments: int = 0
    revised: int = 0
    known: int = 0
    annotators: int = 0
    gold: int = 0
    rulings: int = 0
    kept_decisions: int = 0  # a lead's adjudications, withdrawals and gold from which the files differ


def store_dataset(
    project: Project,
    dataset: ImportedDataset,
    item_ids: Sequence[int],
    actor: User | None,
    progress: ProgressCallback,
    *,
    allow_lower_targets: bool,
) -> AnnotationImportCounts:
    """Store the gold, judgments and adjudications of `dataset`. `item_ids` is parallel to its texts.

    With `allow_lower_targets`, two judgments finish an item, whatever its target.
    """
    counts = AnnotationImportCounts()
    new_gold = {
        item_id: NewGold(text.text or text.id, text.right, text.reason, item_id)
        for text, item_id in zip(dataset.texts, item_ids, strict=True)
        if text.right
    }
    counts.gold, counts.kept_decisions = store_gold(project, new_gold, actor)
    golds = {gold.item_id: gold for gold in project.gold_in_use}
    worker_ids = _get_or_create_workers(project, dataset)
    counts.annotators = len(worker_ids)

    @lru_cache(OUTCOME_BATCH_SIZE)
    def get_answer_columns(answer_index: int) -> tuple[str, str]:
        return encode_answer(dataset.answers[answer_index]), format_label(project.scheme, dataset.answers[answer_index])

    processed_count = 0
    for batch in _iterate_text_batches(dataset, item_ids):
        progress(processed_count, len(item_ids), "Storing judgments")
        with lock_project(project.pk) as queue:
            queue.bought += _store_judgments(
                project, batch, dataset.answers, get_answer_columns, worker_ids, golds, counts
            )
            adjudications = {item_id: text.ruling for item_id, text in batch.items() if text.ruling is not None}
            adjudication_counts = store_adjudications(project, adjudications, actor)
            counts.rulings += adjudication_counts.stored
            counts.kept_decisions += adjudication_counts.kept
            _update_item_targets(list(batch), allow_lower_targets)
            update_item_queue_state(queue, batch)
            schedule_item_recomputation(
                project.pk, [key for key, text in batch.items() if text.judgments or text.ruling is not None]
            )
        processed_count += len(batch)
    _update_worker_trust(project, list(worker_ids.values()))
    return counts


def _iterate_text_batches(dataset: ImportedDataset, item_ids: Iterable[int]) -> Iterator[TextBatch]:
    """Yield the texts in batches. Each batch is one transaction, which may block annotators."""
    weights = [1 + len(answer) // 10 for answer in dataset.answers]
    batch: TextBatch = {}
    size = 0
    for item_id, text in zip(item_ids, dataset.texts, strict=True):
        batch[item_id] = text
        for judgment in text.judgments:
            size += weights[judgment.answer]
        if len(batch) >= OUTCOME_BATCH_SIZE or size >= 2 * OUTCOME_BATCH_SIZE:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _get_or_create_workers(project: Project, dataset: ImportedDataset) -> dict[str, int]:
    """Return the id of the imported worker for each annotator name.

    Work from a file is never credited to an account.
    """
    worker_ids, names = dict[str, int](), dataset.annotators
    has_erased_workers = ErasedIdentity.objects.filter(worker__project=project).exists()
    for name_batch in split_into_batches(names, 50):
        with lock_project(project.pk):
            for name in name_batch:
                existing_worker = project.workers.filter(name=name).first()
                worker_name = (
                    f"{name} (imported)"
                    if existing_worker
                    and (existing_worker.user_id or existing_worker.hits or existing_worker.pilot_user_id)
                    else name
                )
                worker = existing_worker if worker_name == name else project.workers.filter(name=worker_name).first()
                if worker is None and has_erased_workers:
                    erased_worker = find_erased_imported_worker(project, worker_name)
                    # Digests ignore case and spacing, so two names in `dataset` can match one erased worker.
                    worker = erased_worker if erased_worker and erased_worker.pk not in worker_ids.values() else None
                worker = worker or add_worker(project, worker_name)
                if name in dataset.reported:
                    worker.reported_trust, worker.reported_taint = dataset.reported[name]
                    apply_trust_status(project, worker)
                    worker.save()
                worker_ids[name] = worker.pk
    return worker_ids


def _store_judgments(
    project: Project,
    batch: TextBatch,
    answers: Sequence[Answer],
    get_answer_columns: Callable[[int], tuple[str, str]],
    worker_ids: dict[str, int],
    golds: dict[int, Gold],
    counts: AnnotationImportCounts,
) -> int:
    """Store the judgments of `batch`, and return how many are first answers to non-gold items.

    A changed answer is stored as a new version, and the old one is kept.
    """
    existing = {
        (item_id, worker_id): (version, answer)
        for item_id, worker_id, version, answer in sql.fetch_rows(
            "SELECT item_id, worker_id, version, answer FROM annotation_judgment"
            f" WHERE item_id IN ({sql.build_placeholders(batch)}) ORDER BY version",
            list(batch),
        )
    }
    judgments = [
        ((item_id, worker_ids[judgment.annotator]), judgment)
        for item_id, text in batch.items()
        for judgment in text.judgments
    ]
    latest = dict(judgments)
    unchanged_keys = {
        key for key in existing.keys() & latest if decode_answer(existing[key][1]) == answers[latest[key].answer]
    }
    versions = {key: version for key, (version, _) in existing.items()}
    grader, correct_answers = (
        GoldGrader(project),
        {item_id: golds[item_id].right for item_id in batch if item_id in golds},
    )
    rows, superseded, first_version_counts, paid_count = [], [], Counter[int](), 0
    for key, judgment in judgments:
        if key in unchanged_keys:
            counts.known += 1
            continue
        item_id, worker_id = key
        version = versions[key] = versions.get(key, 0) + 1
        as_gold = item_id in golds and bool(batch[item_id].right)
        if version > 1:
            superseded.append((item_id, worker_id, version))
        else:
            first_version_counts[worker_id] += 1
            paid_count += not as_gold
        earned_credit = None
        if as_gold:
            gold_version = golds[item_id].scheme_version
            earned_credit = grader.grade_answer(
                answers[judgment.answer], project.scheme_version, correct_answers[item_id], gold_version
            )
        rows.append(
            (
                *(project.pk, item_id, worker_id, *get_answer_columns(judgment.answer), as_gold, earned_credit),
                *(project.scheme_version, version, False),
                judgment.started_at and sql.adapt_datetime(judgment.started_at),
                judgment.submitted_at and sql.adapt_datetime(judgment.submitted_at),
            )
        )
    insert_prepared_rows("annotation_judgment", JUDGMENT_INSERT_COLUMNS, rows)
    sql.execute_many(
        "UPDATE annotation_judgment SET superseded = TRUE WHERE item_id = %s AND worker_id = %s AND version < %s",
        superseded,
    )
    sql.execute_many(
        "UPDATE annotation_worker SET judgment_count = judgment_count + %s WHERE id = %s",
        [(count, worker_id) for worker_id, count in first_version_counts.items()],
    )
    counts.judgments += len(rows)
    counts.revised += len(superseded)
    return paid_count


def _update_item_targets(item_ids: Sequence[int], allow_lower_targets: bool) -> None:
    """Set the targets of `item_ids` to cover all their valid votes, since only the first `target` votes are counted."""
    count_query = (
        f"SELECT id, target, {VALID_VOTE_COUNT_SQL} FROM annotation_item i"
        f" WHERE id IN ({sql.build_placeholders(item_ids)}) AND document_id IS NOT NULL"
    )
    sql.execute_many(
        "UPDATE annotation_item SET target = %s WHERE id = %s",
        [
            (min(valid_count, MAX_ITEM_TARGET), item_id)
            for item_id, target, valid_count in sql.fetch_rows(count_query, item_ids)
            if valid_count > target or (allow_lower_targets and 2 <= valid_count < target)
        ],
    )


def _update_worker_trust(project: Project, worker_ids: Sequence[int]) -> None:
    has_gold = project.gold.exists()  # without any, all of each worker's judgments would be read for nothing
    for worker_id in worker_ids:
        with lock_project(project.pk):
            worker = Worker.objects.get(pk=worker_id)
            if has_gold:
                worker.gold_seen, worker.gold_credit = count_gold_results(worker)
            apply_trust_status(project, worker)
            worker.save()
