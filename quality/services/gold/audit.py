"""Measures how well the gold pool detects workers who cheat."""

from collections import Counter
from typing import NamedTuple

from annotation.models import Gold, Project, Queue
from annotation.selectors.gold_balance import get_constant_answer_risk
from annotation.selectors.item_samples import sample_real_items
from annotation.services.assignment.budget import REAL_ITEMS_PER_HIT
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.schemes.answers import Answer, build_label_answer, get_labels
from crowdgold_core.scoring import trust
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.screening import is_screening_enabled
from quality.services.gold.leakage import LeakageFeature, LeakageSample, compute_leakage_features

AUDIT_SAMPLE_SIZE = 2_000


class ConstantAnswerBaseline(NamedTuple):
    """The score of a worker who gives every item the same answer."""

    label: str  # empty for marking nothing
    gold: int  # the number of gold items that accept it
    score: float
    passes: bool


class GoldAudit(NamedTuple):
    size: int
    disguised: int
    clickers: list[ConstantAnswerBaseline]  # the best score first
    without_gold: list[str]
    hits: int  # that one public worker can do, the quiz included
    items: int  # the corpus items in those HITs
    workers_needed: int | None  # to finish at that rate; None if the pool allows no work
    looks: list[LeakageFeature]
    exposes_constant_answer: bool  # the trust tests catch a worker who always gives one answer, whatever it scores


def audit_gold_pool(project: Project) -> GoldAudit:
    with read_snapshot():
        pool = list(project.gold_in_use.select_related("item").order_by("-position"))
        corpus_samples = [
            LeakageSample(item.text, item.ranges, item.genre) for item in sample_real_items(project, AUDIT_SAMPLE_SIZE)
        ]
        queue = Queue.objects.get(project=project)
    # Reserve gold is shown only to a worker who has seen all other gold.
    primary_gold = [gold for gold in pool if gold.position > 0] or pool
    covered_labels = {label for gold in pool for answer in gold.right for label in get_labels(project.scheme, answer)}
    post_quiz_count, remaining_count = max(0, len(pool) - trust.HIT_SIZE), queue.items - queue.finished
    items_per_worker = post_quiz_count * REAL_ITEMS_PER_HIT
    return GoldAudit(
        size=len(pool),
        disguised=sum(gold.text != gold.item.text for gold in pool),
        clickers=_compute_constant_baselines(project, primary_gold) if primary_gold else [],
        without_gold=[label for label in project.scheme.labels if label not in covered_labels],
        hits=post_quiz_count + bool(pool),
        items=items_per_worker,
        workers_needed=max(
            project.judgments * bool(remaining_count), -(-remaining_count * project.judgments // items_per_worker)
        )
        if items_per_worker
        else None,
        looks=compute_leakage_features(
            [LeakageSample(gold.text, gold.ranges, gold.item.genre) for gold in primary_gold[:AUDIT_SAMPLE_SIZE]],
            corpus_samples,
        ),
        exposes_constant_answer=is_screening_enabled(project.policy, project.threshold)
        and not get_constant_answer_risk(project),
    )


def _compute_constant_baselines(project: Project, pool: list[Gold]) -> list[ConstantAnswerBaseline]:
    scheme, gold_by_answers = project.scheme, {repr(gold.answers): gold for gold in pool}
    answer_counts = Counter(repr(gold.answers) for gold in pool)
    answer_groups = [(gold.right, answer_counts[key]) for key, gold in gold_by_answers.items()]
    constant_answers: dict[str, Answer] = {label: build_label_answer(scheme, label) for label in scheme.labels}
    baselines = []
    for label, answer in (constant_answers or ({"": ()} if scheme.has_spans else {})).items():
        total_credit = sum(
            compute_credit(scheme, answer, correct_answers) * count for correct_answers, count in answer_groups
        )
        accepting_count = sum(
            count
            for correct_answers, count in answer_groups
            if any(label in get_labels(scheme, correct_answer) for correct_answer in correct_answers)
        )
        passes = not trust.is_tainted(total_credit, len(pool), project.threshold)
        baselines.append(
            ConstantAnswerBaseline(label, accepting_count, total_credit / (len(pool) * trust.FULL_CREDIT), passes)
        )
    return sorted(baselines, key=lambda baseline: -baseline.score)
