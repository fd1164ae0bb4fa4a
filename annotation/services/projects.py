"""Creates projects and their items, and changes their settings."""

import math
import zlib
from collections.abc import Iterable, Mapping
from random import Random
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError

from annotation.models import Entrance, Item, Project, Queue, SchemeVersion
from annotation.money import AMOUNT_UPPER_BOUND, DECIMAL_PLACES, is_storable_amount
from annotation.services.assignment.item_queue import generate_unopened_position
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.duplicates import link_new_duplicates
from annotation.services.item_targets import apply_settings_to_items, get_initial_target, is_in_audit_sample
from annotation.services.pay import prolific
from annotation.services.scheme_versions import encode_scheme
from annotation.services.trust_status import TRUST_STATUS_FIELDS, apply_trust_status
from corpus.models import Corpus
from corpus.selectors.units import CorpusUnit, iterate_units
from corpus.services.clauses import split_corpus
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import analyze_column, bulk_insert_mode, insert_rows, write_transaction
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ProgressCallback, ignore_progress
from crowdgold_core.schemes.scheme import Scheme

ITEMS_PER_TRANSACTION = 2_000  # items written in one transaction
ITEM_COLUMNS = (
    *("project", "document", "segment", "text", "ranges", "genre"),
    *("target", "status", "open_slots", "ticket", "audit"),
)
AGGREGATION_SETTINGS = ("aggregation", "allowance", "sure_at", "cap", "audit_percent", "classifier_prior")
PROJECT_SETTINGS = (
    *("name", "policy", "crowd", "judgments", "threshold", "lease_minutes", "min_seconds", "max_hits", "overrun"),
    *("suggestions", "pay", "currency", "budget", "paused"),
    *AGGREGATION_SETTINGS,
)


def find_project(name: str) -> Project:
    if project := Project.objects.filter(name=name).first():
        return project
    project_names = ", ".join(Project.objects.order_by("name").values_list("name", flat=True)[:20])
    raise UserError(f"There is no project named {name!r}." + (f" There are: {project_names}." if project_names else ""))


def create_project(
    name: str, corpus: Corpus, scheme: Scheme, unit: str, actor: User | None = None, **settings: Any
) -> Project:
    """Create a project without items. Workers wait until `create_items` has run."""
    name = name.strip()
    # Seeded by its name, so that a simulation can be repeated in another installation.
    settings.setdefault("seed", zlib.crc32(name.encode(errors="replace")))
    project = Project(name=name, corpus=corpus, scheme_json=encode_scheme(scheme), unit=unit, **settings)
    _validate_project(project)
    if not corpus.document_count:
        raise UserError(f"The corpus {corpus.name!r} has no text yet.")
    if unit == Project.Unit.CLAUSE and scheme.has_spans:
        raise UserError("Spans are marked in sentences or documents. Choose one of those as the unit.")
    if unit == Project.Unit.CLAUSE and not corpus.is_english and not corpus.clause_count:
        raise UserError(
            f"Clauses are cut only in English, and {corpus.name!r} is in {corpus.language!r}. Import your own."
        )
    with write_transaction():
        _save_project(project)
        Queue.objects.create(project_id=project.pk)
        SchemeVersion.objects.create(project=project, number=1, scheme_json=project.scheme_json, author=actor)
        if actor:
            project.leads.add(actor)
        audit.record_event(actor, "project.created", project.pk, name=name)
    return project


@bulk_insert_mode()
def create_items(project: Project, progress: ProgressCallback = ignore_progress, *, mark_ready: bool = True) -> int:
    """Create an item for each corpus row of `project` that has none, and return the count.

    Clauses are split first if needed.

    It is safe to repeat or interrupt. With `mark_ready`, the project then opens to workers.
    """
    corpus = Corpus.objects.get(pk=project.corpus_id)
    if project.unit == Project.Unit.CLAUSE and corpus.is_english and corpus.split_count < corpus.sentence_count:
        split_corpus(corpus, progress)
        corpus.refresh_from_db()
    total_by_unit = {
        "document": corpus.document_count,
        "sentence": corpus.sentence_count,
        "clause": corpus.clause_count,
    }
    last_document_id = Queue.objects.get(project=project).last_document
    created_count, batch = 0, list[CorpusUnit]()
    for unit in iterate_units(corpus, project.unit, last_document_id):
        if unit.document_id > corpus.last_document_id:  # imported after the clauses were split
            break
        if len(batch) >= ITEMS_PER_TRANSACTION and unit.document_id != batch[-1].document_id:
            created_count += _create_item_batch(project, batch, batch[-1].document_id)
            progress(created_count, total_by_unit[project.unit], "Making items")
            batch = []
        batch.append(unit)
    created_count += _create_item_batch(project, batch, corpus.last_document_id)
    if created_count > ITEMS_PER_TRANSACTION:
        analyze_column(Item, "project")
    if mark_ready:
        mark_project_ready(project)
    return created_count


def mark_project_ready(project: Project) -> None:
    with lock_project(project.pk):
        project.ready = True
        project.save(update_fields=["ready"])


def _create_item_batch(project: Project, batch: list[CorpusUnit], last_document_id: int) -> int:
    with lock_project(project.pk) as queue:
        new_units = [unit for unit in batch if unit.document_id > queue.last_document]
        add_items(project, new_units)
        queue.last_document = max(queue.last_document, last_document_id)
    return len(new_units)


def add_items(project: Project, new_units: Iterable[CorpusUnit]) -> None:
    """Create an item for each of `new_units`, at a random position among the unopened items."""
    with lock_project(project.pk) as queue:
        current_project, rng, rows = Project.objects.get(pk=project.pk), Random(f"{project.seed} {queue.items}"), []
        targets = {is_audited: get_initial_target(current_project, audit=is_audited) for is_audited in (False, True)}
        for unit in new_units:
            queue_position = generate_unopened_position(rng)
            is_audited = is_in_audit_sample(current_project, queue_position)
            queue_state = (targets[is_audited], Item.Status.OPEN.value, targets[is_audited], queue_position, is_audited)
            rows.append(
                (project.pk, unit.document_id, unit.segment_id, unit.text, unit.ranges, unit.genre, *queue_state)
            )
        insert_rows(Item, ITEM_COLUMNS, rows)
        queue.items += len(rows)
        link_new_duplicates(current_project, queue, len(rows))


def update_project_settings(project: Project, actor: User | None, **settings: Any) -> None:
    """Update any of PROJECT_SETTINGS.

    Workers' trust status changes immediately. Items are updated in batches, the first of them immediately.
    """
    with lock_project(project.pk) as queue:
        project.refresh_from_db()
        old_values = assign_settings(project, queue, settings)
        if not old_values:
            return
        _save_project(project)
        if old_values.keys() & {"policy", "crowd", "threshold"}:
            for worker in project.workers.all():
                old_status = worker.tainted, worker.state
                apply_trust_status(project, worker)
                if (worker.tainted, worker.state) != old_status:
                    worker.save(update_fields=TRUST_STATUS_FIELDS)
        if has_target_change(project, old_values):
            apply_settings_to_items(project, queue, old_values.get("judgments", project.judgments))
        elif old_values.keys() & set(AGGREGATION_SETTINGS):
            apply_settings_to_items(project, queue, None)
        changes = {name: [str(old_value), str(settings[name])] for name, old_value in old_values.items()}
        audit.record_event(actor, "project.changed", project.pk, **changes)


def assign_settings(project: Project, queue: Queue, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Set `settings` on `project` and validate it, without saving. Return the old values of those that differ."""
    old_values = {name: getattr(project, name) for name in PROJECT_SETTINGS if name in settings}
    old_values = {name: value for name, value in old_values.items() if value != settings[name]}
    if not old_values:
        return old_values
    for name in old_values:
        setattr(project, name, settings[name])
    _validate_project(project)
    if "budget" in old_values and project.budget is not None and project.budget < queue.committed:
        raise UserError(f"{queue.committed} is already spent or reserved, so the budget cannot be {project.budget}.")
    if "currency" in old_values and queue.committed:
        raise UserError("Work has been paid in this currency, so it cannot change.")
    if "currency" in old_values and project.entrances.filter(kind=Entrance.Kind.PROLIFIC).exists():
        prolific.validate_currency(project.currency)
    return old_values


def has_target_change(project: Project, old_values: Mapping[str, Any]) -> bool:
    """Return whether the change from `old_values` to `project` alters how many judgments items need."""
    was_adaptive = old_values.get("policy", project.policy) == Project.Policy.ADAPTIVE
    return was_adaptive != bool(project.adaptive) or bool(old_values.keys() & {"judgments", "audit_percent"})


def _validate_project(project: Project) -> None:
    if "\0" in project.name + project.currency:
        raise UserError("A name cannot hold a NUL character.")
    try:
        project.clean_fields(
            exclude=[field.name for field in project._meta.fields if field.name not in (*PROJECT_SETTINGS, "unit")]
        )
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise UserError(f"{name.replace('_', ' ').capitalize()}: {messages[0]}") from None
    if project.rule != Project.Aggregation.ACC2 and not project.scheme.label_attribute:
        raise UserError("The adaptive policy and every rule but acc2 need a scheme that gives an item one label.")
    if project.classifier_prior and project.rule != Project.Aggregation.MODEL:
        raise UserError("The classifier can be a prior only under the adaptive policy or the model rule.")
    if project.allowance is not None and math.isnan(project.allowance):
        raise UserError("The allowance must be a number.")
    if project.pay < 0 or (project.budget or 0) < 0:
        raise UserError("Pay and budget cannot be negative.")
    if not all(is_storable_amount(amount) for amount in (project.pay, project.budget) if amount):
        raise UserError(
            f"Pay and budget must be under {int(AMOUNT_UPPER_BOUND):,}, with {DECIMAL_PLACES} decimals at most."
        )


def _save_project(project: Project) -> None:
    try:
        with write_transaction():
            project.save()
    except IntegrityError:
        raise UserError(f"There is already a project named {project.name!r}.") from None
