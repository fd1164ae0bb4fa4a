"""Invariants of a `StudyStateMachine`, checked against its event record and the exported files."""

import csv
from collections import Counter

from django.db.models import Count

from annotation.models import Hit, Judgment, Worker
from annotation.selectors.project_status import get_project_status
from annotation.selectors.source_ids import get_source_ids
from annotation.services.pay import ledger
from crowdgold.apps.exports.services.exports.writer import export_project
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import get_labels
from quality.invariants.consistency import find_inconsistencies
from quality.selectors.adjudication_queue import get_adjudication_items


def assert_immediate_invariants(study):
    """Assert the invariants of `study` that hold after every step, even with pending recomputations."""
    submitted_tokens = Hit.objects.filter(state=Hit.State.SUBMITTED).values_list("token", flat=True)
    assert set(submitted_tokens) == study.paid_tokens
    expected_pay = Counter()
    for record in map(study.leases.get, study.paid_tokens):
        expected_pay[record.worker_id] += record.pay
    assert {worker.pk: worker.earned for worker in Worker.objects.exclude(earned=0)} == +expected_pay

    votes = Judgment.objects.filter(superseded=False, worker__user__isnull=False).values("item", "worker__user")
    assert not votes.annotate(count=Count("pk")).filter(count__gt=1).exists()
    assert not Worker.objects.filter(name__in=study.erased_names).exists()
    for project in study.get_projects():
        assert list(find_inconsistencies(project)) == [], project.name
        cost = ledger.compute_totals(project).cost
        assert project.budget is None or cost <= project.budget


def read_export(project, format_name, directory):
    path = directory / "export.csv"
    try:
        export_project(project, format_name, path)
    except UserError:
        return []
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_recomputed_invariants(study, directory):
    """Assert the invariants of `study` that hold once no recomputation is pending.

    Exports are written to `directory`.
    """
    labels = {}  # by item id, of every exported item
    for project in study.get_projects():
        item_ids = list(project.items.filter(document__isnull=False).values_list("pk", flat=True))
        id_by_export_id = {source_id.id: item_id for item_id, source_id in get_source_ids(item_ids).items()}
        labels |= {id_by_export_id[row["id"]]: row["label"] for row in read_export(project, "csv", directory)}
        queued_ids = {item.pk for item in get_adjudication_items(project, len(item_ids))}

        is_source_done = project.source is None or get_project_status(project.source).name == "done"
        if get_project_status(project).name == "done" and is_source_done:
            assert set(item_ids) <= labels.keys() | queued_ids, project.name
        for gold in project.gold_in_use.filter(pk__in=labels):
            assert (labels[gold.pk],) in [get_labels(project.scheme, answer) for answer in gold.right], project.name
        rejected_names = set(project.workers.filter(state=Worker.State.REJECTED).values_list("name", flat=True))
        for row in read_export(project, "judgments", directory):
            assert row["counted"] == "false" or (row["tainted"] == "false" and row["worker"] not in rejected_names)
            assert row["worker"] not in study.erased_names

    assert study.rulings.items() <= labels.items()
    if study.clauses:
        _assert_clauses_follow_sentences(study.clauses, labels)


def _assert_clauses_follow_sentences(clauses, labels):
    clauses.refresh_from_db()
    edited_ids = clauses.gold_changes.filter(cause="").values("gold")
    inheriting_items = clauses.items.filter(source__project=clauses.source_id, ruling=None).exclude(pk__in=edited_ids)
    for item in inheriting_items.select_related("gold"):
        gold = getattr(item, "gold", None)
        if gold and gold.origin_id and not gold.retired:
            assert (labels.get(item.source_id),) in [get_labels(clauses.scheme, answer) for answer in gold.right]
        elif not gold:
            assert labels.get(item.pk) == labels.get(item.source_id)
