"""Computes the answer that the origin of a derived gold item currently gives."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from annotation.models import Gold, Judgment, Project
from crowdgold_core.formats.results.entries import ItemOutcome
from crowdgold_core.schemes.answers import Answer, build_label_answer, decode_answer, get_labels
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.scoring.trust import FULL_CREDIT
from quality.selectors.outcomes import OutcomeCalculator
from quality.services.gold.versions import GoldVersion, get_gold_version

MIN_UNANIMOUS_VOTES = 2  # to keep a gold that was made from its own votes
LEAD_REASON = "The study's lead gave this label."


class SourceAnswer(NamedTuple):
    """`right` is in the scheme of the gold's project, and empty while the origin has no label that can be gold."""

    right: tuple[Answer, ...] = ()
    reason: str = ""


def get_source_answers(project: Project, golds: Sequence[Gold]) -> dict[int, SourceAnswer]:
    """Return, by gold id, the answers of sentence items and of a gold's own votes. A pilot supplies its own."""
    answers = get_vote_answers(project, [gold.pk for gold in golds if gold.origin_id == gold.pk])
    origin_ids = {gold.pk: gold.origin_id for gold in golds if gold.origin_id and gold.origin_id == gold.item.source_id}
    if origin_ids and project.source:
        sentence_answers = get_sentence_answers(project, OutcomeCalculator(project.source), sorted(origin_ids.values()))
        answers |= {gold_id: sentence_answers[origin_id] for gold_id, origin_id in origin_ids.items()}
    return answers


def get_sentence_answers(
    project: Project,
    calculator: OutcomeCalculator,
    sentence_ids: Sequence[int],
    versions: Mapping[int, GoldVersion] | None = None,
) -> dict[int, SourceAnswer]:
    """Return the answer that each sentence item of `calculator.project` gives the clause project `project`.

    `versions` replaces the stored versions of sentence gold, for a preview.
    """
    sentences = {item_outcome.item_id: item_outcome for item_outcome in calculator.iterate_outcomes(sentence_ids)}
    original_ids = {item_id: get_deciding_item_id(item_outcome) for item_id, item_outcome in sentences.items()}
    sentences |= {
        item_outcome.item_id: item_outcome
        for item_outcome in calculator.iterate_outcomes(sorted(set(original_ids.values()) - sentences.keys()))
    }
    gold_ids = [item_id for item_id, item_outcome in sentences.items() if item_outcome.is_gold]
    gold_versions = {gold_id: get_gold_version(gold) for gold_id, gold in Gold.objects.in_bulk(gold_ids).items()}
    gold_versions |= versions or {}
    return {
        item_id: convert_outcome(
            project, calculator.project, sentences[original_id].outcome, gold_versions.get(original_id)
        )
        for item_id, original_id in original_ids.items()
    }


def get_deciding_item_id(item_outcome: ItemOutcome) -> int:
    """Return the id of the item that `item_outcome` duplicates and inherits its label from, or else its own id."""
    is_duplicate = item_outcome.source_id and not item_outcome.is_gold and item_outcome.outcome.how != "adjudicated"
    return item_outcome.source_id if item_outcome.source_id and is_duplicate else item_outcome.item_id


def convert_outcome(project: Project, source: Project, outcome: Outcome, gold: GoldVersion | None) -> SourceAnswer:
    """Return the outcome of a sentence of `source` as gold for `project`. `gold` is the sentence's own, if any."""
    if outcome.answer is None:
        return SourceAnswer()
    correct_answers: Sequence[Answer] = [outcome.answer]
    reason = LEAD_REASON
    if gold and gold.grades_by and compute_credit(source.scheme, outcome.answer, gold.right) == FULL_CREDIT:
        correct_answers, reason = gold.right, gold.reason or reason
    elif outcome.agreed:
        reason = f"{outcome.decision.agreeing} of {len(outcome.counted)} trusted annotators gave this label."
    elif outcome.how not in ("gold", "adjudicated"):
        return SourceAnswer()
    converted = tuple(
        build_label_answer(project.scheme, *get_labels(source.scheme, answer)) for answer in correct_answers
    )
    return SourceAnswer(converted, reason)


def get_vote_answers(
    project: Project, gold_ids: Sequence[int], tainted: Mapping[int, bool] | None = None
) -> dict[int, SourceAnswer]:
    """Return, for gold that was made from its own votes, the answer on which its trusted voters are unanimous.

    `tainted` replaces the stored taint of workers, by id, for a preview.
    """
    if not gold_ids:
        return {}
    votes: dict[int, list[Answer]] = {gold_id: [] for gold_id in gold_ids}
    rows = Judgment.objects.filter(item__in=gold_ids, as_gold=False, superseded=False).order_by("pk")
    for row in rows.values_list("item", "worker", "worker__tainted", "answer", named=True):
        if not (tainted or {}).get(row.worker, row.worker__tainted):
            votes[row.item].append(decode_answer(row.answer))
    return {gold_id: _get_unanimous_answer(project, answers) for gold_id, answers in votes.items()}


def _get_unanimous_answer(project: Project, votes: Sequence[Answer]) -> SourceAnswer:
    if len(votes) < MIN_UNANIMOUS_VOTES or any(
        compute_credit(project.scheme, vote, votes[:1]) < FULL_CREDIT for vote in votes
    ):
        return SourceAnswer()
    return SourceAnswer((votes[0],), describe_unanimous_votes(len(votes)))


def describe_unanimous_votes(vote_count: int) -> str:
    return f"All {vote_count} annotators who judged this gave this answer."
