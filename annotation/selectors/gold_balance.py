"""Checks whether a gold pool can detect a worker who always gives the same answer."""

from collections import Counter

from annotation.models import Project
from annotation.services.assignment.gold_selection import count_gold_by_answers, find_accepting_answers
from annotation.services.assignment.judgments import decode_correct_answers
from crowdgold_core.schemes.answers import (
    Answer,
    build_label_answer,
    decode_answer,
    encode_answer,
    format_label,
    get_labels,
)
from crowdgold_core.scoring import screening, trust
from crowdgold_core.scoring.grading import compute_credit

MAX_CANDIDATE_COUNT = 10


def get_constant_answer_risk(project: Project) -> str:
    """Return why a constant answer would stay trusted in `project`, with the remedy; empty if it would not."""
    if not screening.is_screening_enabled(project.policy, project.threshold):
        return ""
    pool = count_gold_by_answers(project.pk)
    pool_size = pool.total()
    min_exposing_count = screening.compute_min_exposing_count(pool_size)
    for answer in _list_candidate_answers(project, pool):
        total_credit = sum(
            compute_credit(project.scheme, answer, decode_correct_answers(answers_json)) * count
            for answers_json, count in pool.items()
        )
        accepting_count = sum(
            pool[answers_json] for answers_json in find_accepting_answers(project.scheme, pool, answer)
        )
        missing_count = min_exposing_count - (pool_size - accepting_count)
        if missing_count > 0 and not trust.is_tainted(total_credit, pool_size, project.threshold):
            description = format_label(project.scheme, answer) or ("one answer" if answer else "marking nothing")
            return (
                f"{accepting_count:,} of the {pool_size:,} gold items accept {description}, so a worker who always"
                f" gives that answer would stay trusted. Add at least {missing_count + 1} gold items that have"
                " another answer."
            )
    return ""


def _list_candidate_answers(project: Project, pool: Counter[str]) -> list[Answer]:
    """Return the answers that the pool accepts most often, and for a multi-label scheme also its commonest labels."""
    answer_counts = Counter[str]()
    for answers_json, count in pool.items():
        for answer in decode_correct_answers(answers_json):
            single_labels = [build_label_answer(project.scheme, label) for label in get_labels(project.scheme, answer)]
            answer_counts.update(dict.fromkeys(map(encode_answer, [answer, *single_labels]), count))
    return [decode_answer(encoded) for encoded, _ in answer_counts.most_common(MAX_CANDIDATE_COUNT)]
