"""Adaptive sampling: raises the judgment target of the most uncertain items. Needs the project's lock."""

from django.db.models import F, Sum

from annotation.models import Item, Project, Queue
from annotation.services.assignment import item_queue
from annotation.services.pilot_workers import PILOT_ONLY_FILTER
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.batching import split_into_batches
from crowdgold_core.db import sql
from crowdgold_core.scoring.policies.adaptive import AdaptivePolicy
from quality.selectors.outcomes import ItemOutcome

MAX_REQUESTS_PER_BATCH = 250


def get_uncertainty(adaptive: AdaptivePolicy | None, item_outcome: ItemOutcome) -> float | None:
    """Return the uncertainty of `item_outcome`, or None if the item is not eligible for another judgment now."""
    outcome = item_outcome.outcome
    if (
        adaptive is None
        or outcome.belief is None
        or item_outcome.audit
        or item_outcome.is_gold
        or item_outcome.source_id
    ):
        return None
    is_ineligible = outcome.how == "adjudicated" or not item_outcome.target <= len(outcome.counted) < adaptive.cap
    return None if is_ineligible or outcome.belief.doubt <= adaptive.uncertainty_threshold else outcome.belief.doubt


def request_adaptive_judgments(project: Project, queue: Queue, adaptive: AdaptivePolicy) -> None:
    """Request one more judgment for each of the most uncertain items, within the judgment budget of `adaptive`."""
    workers = project.workers.all()
    trusted_workers = workers.filter(tainted=False)
    paid_judgments = F("judgment_count") - F("pilot_vote_count")  # pilot votes use none of the judgment budget
    vote_count = trusted_workers.aggregate(n=Sum(paid_judgments - F("gold_seen"), default=0))["n"]
    paid_count = workers.aggregate(n=Sum(paid_judgments, default=0))["n"]
    missing_counts = _get_missing_judgment_counts(project)
    request_count = adaptive.compute_request_count(
        started_count=queue.finished + len(missing_counts),
        valid_count=vote_count,
        pending_count=sum(missing_counts),
        overhead_count=paid_count - vote_count,
        has_gold=project.gold_in_use.exists(),
    )
    if not request_count:
        return
    # Requesting another judgment for an item that every worker has judged would stall the project.
    uncertain_results = project.results.filter(
        doubt__isnull=False, counted__lt=trusted_workers.exclude(PILOT_ONLY_FILTER).count()
    )
    item_ids = list(
        uncertain_results.order_by("-doubt", "pk").values_list("pk", flat=True)[
            : min(request_count, MAX_REQUESTS_PER_BATCH)
        ]
    )
    project.results.filter(pk__in=item_ids).update(doubt=None)
    Item.objects.filter(pk__in=item_ids, status=Item.Status.FINISHED).update(target=F("target") + 1)
    item_queue.update_item_queue_state(queue, item_ids)
    schedule_item_recomputation(project.pk, item_ids)


def _get_missing_judgment_counts(project: Project) -> list[int]:
    """Return the number of missing judgments of each partly judged item. Only queued and leased items are read."""
    queued_rows = sql.fetch_rows("SELECT id FROM annotation_item WHERE project_id = %s AND ticket > 0", [project.pk])
    item_ids = sorted({item_id for (item_id,) in queued_rows} | item_queue.count_leases_by_item(project.pk).keys())
    return [
        missing_count
        for batch in split_into_batches(item_ids, item_queue.ID_BATCH_SIZE)
        for (missing_count,) in sql.fetch_rows(
            "SELECT i.target - r.counted FROM annotation_item i JOIN quality_result r ON r.item_id = i.id"
            f" WHERE i.id IN ({sql.build_placeholders(batch)}) AND r.counted > 0 AND r.counted < i.target",
            batch,
        )
    ]
