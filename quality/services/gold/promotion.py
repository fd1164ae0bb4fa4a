"""Promotes items on which trusted workers were unanimous to gold, starting with the rarest labels."""

from collections import Counter
from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from random import Random
from typing import NamedTuple

from annotation.models import Item, Project
from annotation.services.gold.creation import AddGoldResult, NewGold, add_gold, find_items_by_text
from annotation.services.gold.embedding import is_whole_sentence
from corpus.services.documents import normalize_text
from crowdgold_core.accounts.models import User
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import format_label
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.trust import FULL_CREDIT, HIT_SIZE
from quality.models import Result
from quality.selectors.outcomes import OutcomeCalculator, iterate_id_batches
from quality.services.gold.sources import describe_unanimous_votes

MAX_PROMOTION_COUNT = 5_000
MIN_PROMOTION_VOTES = 3
DEFAULT_PROMOTION_COUNT = 50
ITEMS_PER_NEW_GOLD = 10


class PromotionPreview(NamedTuple):
    gold: list[NewGold]
    label_counts: dict[str, int]
    pool_size: int  # gold in use before the change
    item_count: int  # items of the job before the change

    @property
    def remaining_count(self) -> int:
        return self.item_count - len(self.gold)


def get_default_promotion_count(project: Project) -> int:
    """Return the default number of items to promote, which is limited to a tenth of a small project."""
    return max(1, min(DEFAULT_PROMOTION_COUNT, project.queue.items // ITEMS_PER_NEW_GOLD))


def promote_unanimous_items(project: Project, count: int, actor: User | None) -> AddGoldResult:
    return add_gold(project, _select_gold(project, count), actor)


def preview_promotion(project: Project, count: int) -> PromotionPreview:
    selected_gold = _select_gold(project, count)
    label_counts = Counter(format_label(project.scheme, gold.right[0]) for gold in selected_gold)
    return PromotionPreview(
        selected_gold, dict(label_counts.most_common()), project.gold_in_use.count(), project.queue.items
    )


def _select_gold(project: Project, count: int) -> list[NewGold]:
    with read_snapshot():
        label_counts = Counter(format_label(project.scheme, gold.right[0]) for gold in project.gold_in_use)
        candidates = {
            label: _iterate_unanimous_gold(project, item_ids)
            for label, item_ids in _get_candidate_ids_by_label(project).items()
        }
        label_heap = [(label_counts[label], label) for label in candidates]
        heapify(label_heap)
        selected_gold: list[NewGold] = []
        while label_heap and len(selected_gold) < count:
            label_count, label = heappop(label_heap)
            if gold := next(candidates[label], None):
                selected_gold.append(gold)
                heappush(label_heap, (label_count + 1, label))
        # Someone who voted on a copy of the text would be graded on their own vote.
        duplicates = find_items_by_text(project, {normalize_text(gold.text) for gold in selected_gold})
        selected_gold = [gold for gold in selected_gold if len(duplicates[normalize_text(gold.text)]) == 1]
    if not selected_gold:
        raise UserError(
            f"No item is left on which {_get_min_vote_count(project)} or more trusted workers are unanimous."
        )
    return selected_gold


def _get_min_vote_count(project: Project) -> int:
    return max(2, min(MIN_PROMOTION_VOTES, project.judgments))


def _get_candidate_ids_by_label(project: Project) -> dict[str, list[int]]:
    """Return shuffled candidate ids by label. Results may be stale, so the caller recomputes each outcome."""
    results = project.results.filter(state=Result.State.DECIDED, agreeing__gte=_get_min_vote_count(project))
    ids_by_label: dict[str, list[int]] = {}
    for item_id, label in results.order_by("pk").values_list("pk", "label").iterator():
        ids_by_label.setdefault(label, []).append(item_id)
    rng = Random(project.seed)
    for item_ids in ids_by_label.values():
        rng.shuffle(item_ids)
    return ids_by_label


def _iterate_unanimous_gold(project: Project, item_ids: list[int]) -> Iterator[NewGold]:
    # Without any gold, no worker could earn trust, so the lead's invitation substitutes for it.
    min_gold_seen = HIT_SIZE if project.workers.filter(gold_seen__gt=0).exists() else 0
    trusted_ids = set(project.workers.filter(tainted=False, gold_seen__gte=min_gold_seen).values_list("pk", flat=True))
    calculator = OutcomeCalculator(project)
    for batch in iterate_id_batches(item_ids):
        items = Item.objects.filter(status=Item.Status.FINISHED, gold__isnull=True, doubt__isnull=True).in_bulk(batch)
        outcomes = {
            item_outcome.item_id: item_outcome.outcome for item_outcome in calculator.compute_outcomes(list(items))
        }
        for item in filter(None, map(items.get, batch)):
            answer, votes = outcomes[item.pk].answer, outcomes[item.pk].valid
            if answer is None or any(
                compute_credit(project.scheme, vote.answer, [answer]) < FULL_CREDIT for vote in votes
            ):
                continue
            needs_embedding = project.unit == Project.Unit.CLAUSE and is_whole_sentence(item.text, item.ranges)
            if not needs_embedding and sum(vote.worker in trusted_ids for vote in votes) >= _get_min_vote_count(
                project
            ):
                reason = describe_unanimous_votes(len(votes))
                yield NewGold(item.judged_text, [answer], reason, item.pk, origin_id=item.pk)
