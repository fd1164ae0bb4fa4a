"""Converts the item list's filters to queries, and to a predicate for those that need computed outcomes."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Judgment, Project
from corpus.selectors.sentences import build_text_filter
from crowdgold_core.schemes.answers import LABEL_SEPARATOR
from crowdgold_core.scoring.metrics.records import NO_GENRE, MetricsRecord
from crowdgold_core.scoring.metrics.reference_annotation import ReferenceReader
from crowdgold_core.scoring.trust import FULL_CREDIT
from quality.metrics.reference_annotation import get_reference_annotation
from quality.models import Result

ItemFilterValues = Mapping[str, Any]
RESULT_FILTER_NAMES = {"label", "state", "how", "top", "agreeing", "measured"}


def get_candidate_rows(project: Project, query: ItemFilterValues) -> QuerySet[Any]:
    """Return the items, or their results, that match the indexed filters of `query`.

    Both have the same primary keys.
    """
    rows: QuerySet[Any] = project.results.all() if query.keys() & RESULT_FILTER_NAMES else project.items.all()
    if "label" in query and not _is_multi_label_project(project):
        rows = rows.filter(label=query["label"])
    elif "state" in query:
        rows = rows.filter(state=query["state"])
    if "gold" in query:
        rows = rows.filter(pk__in=project.gold_in_use.values("pk"))
    if "worker" in query:
        worker_judgments = Judgment.objects.filter(worker=query["worker"], superseded=False)
        if "missed" in query:
            worker_judgments = worker_judgments.filter(credit__lt=FULL_CREDIT)
        if "said" in query:
            worker_judgments = worker_judgments.filter(_build_label_condition(project, query["said"]), credit=None)
        rows = rows.filter(pk__in=worker_judgments.values("item"))
    return rows


def build_filter_conditions(project: Project, query: ItemFilterValues) -> list[Q | Exists]:
    """Return the other filters of `query` that the database can apply, row by row, to `get_candidate_rows`."""
    prefix = "item__" if query.keys() & RESULT_FILTER_NAMES else ""
    builders: dict[str, Callable[[Any], Q | Exists]] = {
        "q": lambda text: build_text_filter(text, f"{prefix}text") | Q((f"{prefix}document__external_id", text)),
        "genre": lambda genre: Q((f"{prefix}genre__in", [genre, ""] if genre == NO_GENRE else [genre])),
        "status": lambda status: Q((f"{prefix}status", status)),
        "label": lambda label: _build_label_condition(project, label),
        "state": lambda state: Q(state=state),
        "how": lambda how: Q(how=how),
        # The leading label of a split changes with its workers' trust, so it must be computed from rows.
        "top": lambda top: (
            Q(top=top) | ~Q(state=Result.State.DECIDED, how="agreed") | Q(label__contains=LABEL_SEPARATOR)
        ),
        "agreeing": lambda agreeing: Q(agreeing__gte=2) if agreeing == "yes" else Q(agreeing__lt=2),
        "measured": lambda subset: Q(counted__gte=2, **({"item__audit": True} if subset == "audit" else {})),
        "voted": lambda label: Exists(_filter_votes_by_labels(project, label, query.get("also"))),
        "since": lambda timestamp: Exists(_build_vote_subquery("pk").filter(submitted_at__gte=timestamp)),
        "until": lambda timestamp: Exists(
            _build_vote_subquery("pk").filter(submitted_at__lte=timestamp.replace(microsecond=999_999))
        ),
    }
    filter_conditions = [build(query[name]) for name, build in builders.items() if name in query]
    return (
        filter_conditions
        if query.keys() & {"gold", "worker"}
        else [*filter_conditions, Q((f"{prefix}document__isnull", False))]
    )


def build_record_predicate(project: Project, query: ItemFilterValues) -> Callable[[MetricsRecord], bool] | None:
    """Return a predicate for the filters of `query` that need computed outcomes, or None if it has none.

    It reads the records from which the metrics are computed, so a number always equals the length of its list.
    """
    reader = ReferenceReader(project.scheme, get_reference_annotation(project)) if "earlier" in query else None
    predicates: dict[str, Callable[[MetricsRecord, Any], bool]] = {
        "top": lambda record, top: record.outcome.decision.top == top,
        "earlier": lambda record, label: reader is not None and reader.parse_label(record.columns) == label,
        "sentence": lambda record, label: record.sentence_label == label,
        "since": lambda record, timestamp: (
            record.finished_at is not None and record.finished_at >= timestamp.timestamp()
        ),
        "until": lambda record, timestamp: (
            record.finished_at is not None and record.finished_at <= timestamp.timestamp()
        ),
    }
    active_predicates = [(predicate, query[name]) for name, predicate in predicates.items() if name in query]
    return (
        (lambda record: all(predicate(record, value) for predicate, value in active_predicates))
        if active_predicates
        else None
    )


def _filter_votes_by_labels(project: Project, label: str, other_label: str | None) -> QuerySet[Judgment]:
    votes = _build_vote_subquery("pk").filter(_build_label_condition(project, label))
    if other_label is None:
        return votes
    other_votes = _build_vote_subquery("item").filter(_build_label_condition(project, other_label))
    return votes.filter(
        Exists(
            other_votes
            if _is_multi_label_project(project) and other_label != label
            else other_votes.exclude(pk=OuterRef("pk"))
        )
    )


def _build_vote_subquery(item_field: str) -> QuerySet[Judgment]:
    return Judgment.objects.filter(item=OuterRef(item_field), credit=None, superseded=False, worker__tainted=False)


def _build_label_condition(project: Project, label: str) -> Q:
    if not _is_multi_label_project(project):
        return Q(label=label)
    prefix, suffix = label + LABEL_SEPARATOR, LABEL_SEPARATOR + label
    contains_label = Q(label__contains=LABEL_SEPARATOR + prefix)
    return Q(label=label) | Q(label__startswith=prefix) | Q(label__endswith=suffix) | contains_label


def _is_multi_label_project(project: Project) -> bool:
    return bool(project.scheme.label_attribute and project.scheme.label_attribute.multiple)
