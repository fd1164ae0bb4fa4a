"""Derived data follows its source: inherited labels, derived gold, and the duplicates of gold."""

from collections.abc import Iterator

from annotation.models import Item, Project, Recount
from annotation.services.assignment.item_queue import ID_BATCH_SIZE
from annotation.services.gold.duplicates import find_duplicates
from quality.selectors.outcomes import iterate_id_batches
from quality.services.crowd_model import LEARNED_AGGREGATIONS, get_stale_result_ids
from quality.services.gold.changes import summarize_version
from quality.services.gold.derived_gold import get_golds, plan_update
from quality.services.gold.sources import get_source_answers
from quality.services.gold.versions import get_gold_version


def find_derived_data_violations(project: Project) -> Iterator[str]:
    """Yield a message for each derived value of `project` that differs from its source.

    Call it within a snapshot. Gold is skipped while a recomputation is pending in `project` or in its sentence project.
    """
    source = project.source
    if source and (missing_labels := sorted(set(source.scheme.labels) - set(project.scheme.labels))):
        yield f"the scheme lacks labels that it inherits from {source.name!r}: {', '.join(missing_labels)}"
        return
    if Recount.objects.filter(project__in=[project.pk, project.source_id]).exists():
        return
    for gold_id in project.gold.exclude(pending="").values_list("pk", flat=True):
        yield f"gold {gold_id}: its regrade is pending, but no recount is queued"
    yield from _find_stale_gold(project)
    yield from _find_open_duplicates(project)


def _find_stale_gold(project: Project) -> Iterator[str]:
    source = project.source
    # With learned aggregation, a sentence's label can change before the next fit recomputes its result.
    stale_ids = set(get_stale_result_ids(source)) if source and source.rule in LEARNED_AGGREGATIONS else set()
    stale_ids |= {
        item_id
        for batch in iterate_id_batches(sorted(stale_ids))
        for item_id in Item.objects.filter(source__in=batch).values_list("pk", flat=True)
    }
    gold_ids = list(project.gold.filter(origin__isnull=False).order_by("pk").values_list("pk", flat=True))
    for batch in iterate_id_batches(gold_ids):
        golds = [gold for gold in get_golds(project, batch) if gold.origin_id not in stale_ids]
        answers = get_source_answers(project, golds)
        for gold in (gold for gold in golds if gold.pk in answers):
            stored, expected = get_gold_version(gold), plan_update(project.scheme, gold, answers[gold.pk]).version
            if stored.grades_by != expected.grades_by:
                stored_text, expected_text = summarize_version(project, stored), summarize_version(project, expected)
                yield f"gold {gold.pk}: it is stored as {stored_text}, but its source gives {expected_text}"


def _find_open_duplicates(project: Project) -> Iterator[str]:
    if not project.gold.exists():
        return
    open_ids = project.items.filter(status=Item.Status.OPEN).order_by("pk").values_list("pk", flat=True)
    last_id = 0
    while batch := list(open_ids.filter(pk__gt=last_id)[:ID_BATCH_SIZE]):
        for gold_id, item_id in find_duplicates(project, batch):
            yield f"item {item_id}: it is open to workers, but repeats the text of gold {gold_id}"
        last_id = batch[-1]
