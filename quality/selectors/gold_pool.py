"""Queries for lists of gold, and for the items that could become gold."""

from collections.abc import Sequence
from random import SystemRandom
from typing import NamedTuple

from django.db.models import QuerySet

from annotation.models import Gold, Item, Project
from annotation.selectors.item_samples import get_item_id_range
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from quality.metrics.cache import LARGE_PROJECT_JUDGMENT_COUNT, get_cached_metrics
from quality.selectors.suspect_gold import GoldStatistics, find_suspect_gold_ids, get_gold_statistics
from quality.services.gold.disputes import FEEDBACK_FILTERS

GOLD_FILTERS = {"": "In use", "suspect": "Suspect", "contested": "Contested", "retired": "Retired"}


class GoldListEntry(NamedTuple):
    gold: Gold
    record: GoldStatistics
    contests: int


def filter_gold(project: Project, filter_name: str = "", search: str = "") -> QuerySet[Gold]:
    if filter_name not in GOLD_FILTERS:
        raise UserError(f"There is no list {filter_name[:40]!r}. There are: {', '.join(filter(None, GOLD_FILTERS))}.")
    rows = project.gold.filter(retired=filter_name == "retired").select_related("item")
    if filter_name == "suspect":
        rows = rows.filter(pk__in=get_suspect_ids(project))
    if filter_name == "contested":
        rows = rows.filter(pk__in=project.feedback.filter(**FEEDBACK_FILTERS["contests"]).values("item"))
    return rows.filter(text__icontains=_validate_search(search)) if search else rows


def get_suspect_ids(project: Project) -> list[int]:
    """Return the ids of suspect gold.

    A large project uses its cached metrics, since a full scan reads every gold answer.
    """
    return (
        get_cached_suspect_ids(project)
        if project.queue.bought >= LARGE_PROJECT_JUDGMENT_COUNT
        else find_suspect_gold_ids(project)
    )


def get_cached_suspect_ids(project: Project) -> list[int]:
    """Return the ids of the suspect gold in the cached metrics, except any that has since been corrected."""
    metrics = get_cached_metrics(project).figures
    cached_ids = metrics["waiting"].get("suspects", []) if metrics else []
    return (
        [item_id for item_id, statistics in get_gold_statistics(project, cached_ids).items() if statistics.suspect]
        if cached_ids
        else []
    )


def get_gold_entries(project: Project, golds: Sequence[Gold]) -> list[GoldListEntry]:
    gold_ids = [gold_item.pk for gold_item in golds]
    statistics_by_id = get_gold_statistics(project, gold_ids)
    disputed_ids = list(
        project.feedback.filter(item__in=gold_ids, **FEEDBACK_FILTERS["contests"]).values_list("item", flat=True)
    )
    return [
        GoldListEntry(gold_item, statistics_by_id.get(gold_item.pk, GoldStatistics()), disputed_ids.count(gold_item.pk))
        for gold_item in golds
    ]


def get_gold_candidates(project: Project, search: str = "") -> QuerySet[Item]:
    rows = project.items.exclude(status=Item.Status.ASIDE).filter(gold__isnull=True)
    return rows.filter(text__icontains=_validate_search(search)) if search else rows


def get_next_candidate_id(project: Project, search: str = "", after_id: int = 0) -> int | None:
    """Return the id of the next match of `search`, or without one a random item, so that gold resembles the corpus."""
    item_ids = get_gold_candidates(project, search).exclude(pk=after_id).order_by("pk").values_list("pk", flat=True)
    if search:
        return item_ids.filter(pk__gt=after_id).first()
    return item_ids.filter(pk__gte=SystemRandom().choice(get_item_id_range(project) or [0])).first() or item_ids.first()


def _validate_search(search: str) -> str:
    if "\0" in search or len(search) > limits.MAX_NAME_LENGTH:
        raise UserError(f"Search for up to {limits.MAX_NAME_LENGTH} characters of text.")
    return search.strip()
