"""Grades answers against gold when the scheme has changed since either was given."""

from collections.abc import Sequence
from typing import Protocol

from annotation.models import Gold, Project
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.grading import compute_credit, compute_versioned_credit


class GradableAnswer(Protocol):
    @property
    def item_id(self) -> int: ...
    @property
    def answer(self) -> Answer: ...
    @property
    def right(self) -> Sequence[Answer]: ...


class GoldGrader:
    """Grades answers across scheme versions, loading each earlier version at most once."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._scheme = project.scheme
        self._schemes = {project.scheme_version: project.scheme}

    def grade_answer(
        self, answer: Answer, answer_version: int, correct_answers: Sequence[Answer], gold_version: int
    ) -> int | None:
        """Return the credit of `answer`, or None if `correct_answers` is empty.

        The versions are scheme version numbers.
        """
        if not correct_answers:
            return None
        if self._scheme.label_attribute or answer_version == gold_version == self._project.scheme_version:
            return compute_credit(self._scheme, answer, correct_answers)
        answer_scheme, gold_scheme = self._get_scheme(answer_version), self._get_scheme(gold_version)
        return compute_versioned_credit(
            self._scheme, answer, correct_answers, answer_scheme=answer_scheme, gold_scheme=gold_scheme
        )

    def _get_scheme(self, version: int) -> Scheme:
        if version not in self._schemes:
            self._schemes[version] = self._project.scheme_versions.get(number=version).scheme
        return self._schemes[version]


def grade_answers(project: Project, answers: Sequence[GradableAnswer], scheme_version: int) -> list[int | None]:
    """Return the credit of each answer. It runs no query for a label scheme or a scheme that was never revised."""
    gold_ids = [graded_answer.item_id for graded_answer in answers if graded_answer.right]
    gold_versions: dict[int, int] = {}
    if gold_ids and project.scheme_version > 1 and not project.scheme.label_attribute:
        gold_versions = dict(Gold.objects.filter(pk__in=gold_ids).values_list("pk", "scheme_version"))
    grader = GoldGrader(project)
    return [
        grader.grade_answer(
            graded_answer.answer,
            scheme_version,
            graded_answer.right,
            gold_versions.get(graded_answer.item_id, scheme_version),
        )
        for graded_answer in answers
    ]
