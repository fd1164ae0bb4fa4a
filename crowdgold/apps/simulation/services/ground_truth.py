"""The ground truth and error model of simulated workers."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Protocol

from annotation.services.gold.label_files import parse_labels
from corpus.services.documents import normalize_text
from crowdgold.apps.simulation.services.span_truth import SpanAnswerSimulator
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.results.entries import get_judged_text
from crowdgold_core.formats.tables import LABEL, TEXT, read_table
from crowdgold_core.schemes.answers import Answer, build_label_answer, get_labels
from crowdgold_core.schemes.scheme import Scheme


class AnswerSimulator(Protocol):
    def get_true_answer(self, text: str, ranges: list[list[int]] | None) -> Answer | None:
        """Return the true answer for `text` and `ranges`, or None if it is unknown."""

    def simulate_answer(self, correct_answers: Sequence[Answer], text: str, accuracy: float, rng: Random) -> Answer:
        """Return the answer of a worker with `accuracy` to an item with `correct_answers`."""

    def guess_answer(self, text: str, rng: Random) -> Answer:
        """Return the answer of a worker who does not read `text`."""


class LabelAnswerSimulator:
    def __init__(self, scheme: Scheme, path: Path) -> None:
        self.scheme = scheme
        self.choices = {label: build_label_answer(scheme, label) for label in scheme.labels}
        # A label outside the scheme is an error only in a row that the project needs.
        self.answers: dict[str, Answer | UserError] = {}
        table = read_table(path, [TEXT, LABEL])
        for line, (text, cell), _ in table:
            try:
                self.answers.setdefault(normalize_text(text), build_label_answer(scheme, *parse_labels(cell, scheme)))
            except UserError as error:
                self.answers.setdefault(normalize_text(text), UserError(f"{table.format_location(line)}: {error}"))

    def get_true_answer(self, text: str, ranges: list[list[int]] | None) -> Answer | None:
        answer = self.answers.get(normalize_text(get_judged_text(text, ranges))) or self.answers.get(
            normalize_text(text)
        )
        if isinstance(answer, UserError):
            raise answer
        return answer

    def simulate_answer(self, correct_answers: Sequence[Answer], text: str, accuracy: float, rng: Random) -> Answer:
        if rng.random() < accuracy:
            return rng.choice(correct_answers)
        accepted = {label for answer in correct_answers for label in get_labels(self.scheme, answer)}
        return rng.choice(
            [answer for label, answer in self.choices.items() if label not in accepted] or correct_answers
        )

    def guess_answer(self, text: str, rng: Random) -> Answer:
        return self.choices[rng.choice(self.scheme.labels)]


def read_ground_truth(scheme: Scheme, path: Path) -> AnswerSimulator:
    return LabelAnswerSimulator(scheme, path) if scheme.label_attribute else SpanAnswerSimulator(scheme, path)
