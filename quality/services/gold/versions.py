"""The editable state of a gold item: its answers, its reason and whether it is retired."""

from collections.abc import Sequence

import msgspec

from annotation.models import Gold
from annotation.services.gold.creation import NewGold, validate_gold
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.validation import validate_answer
from crowdgold_core.scoring.grading import compute_credit
from crowdgold_core.scoring.trust import FULL_CREDIT


class GoldVersion(msgspec.Struct, frozen=True):
    right: tuple[Answer, ...]
    reason: str
    retired: bool

    @property
    def grades_by(self) -> tuple[Answer, ...]:
        return () if self.retired else self.right


def get_gold_version(gold: Gold) -> GoldVersion:
    return GoldVersion(tuple(gold.right), gold.reason, gold.retired)


def decode_gold_version(data: object) -> GoldVersion:
    return msgspec.convert(data, GoldVersion)


def are_equivalent(scheme: Scheme, first: Sequence[Answer], second: Sequence[Answer]) -> bool:
    """Return whether each answer on either side earns full credit against the other side."""
    pairs = [*((answer, second) for answer in first), *((answer, first) for answer in second)]
    return all(compute_credit(scheme, answer, others) == FULL_CREDIT for answer, others in pairs)


def validate_gold_answers(
    scheme: Scheme, raw_answers: object, text: str, existing_answers: Sequence[Answer] = ()
) -> tuple[Answer, ...]:
    """Validate the submitted `raw_answers` for `text`, and return them without duplicates.

    Those in `existing_answers` are validated leniently, since they may have been imported from a less strict tool.
    """
    if not isinstance(raw_answers, list | tuple) or not 0 < len(raw_answers) <= limits.MAX_LABELS:
        raise UserError(f"A gold needs at least one right answer, and may have {limits.MAX_LABELS}.")
    existing_json = {msgspec.json.encode(answer, order="sorted") for answer in existing_answers}
    answers: list[Answer] = []
    for data in raw_answers:
        answer = validate_answer(scheme, data, text, lenient=msgspec.json.encode(data, order="sorted") in existing_json)
        if answer not in answers:
            answers.append(answer)
    return tuple(answers)


def build_revised_version(
    gold: Gold, answers: object = None, reason: str | None = None, retired: bool | None = None
) -> GoldVersion:
    """Return the validated version of `gold` with `answers`, `reason` and `retired` replaced. None keeps a value."""
    current = get_gold_version(gold)
    existing_answers = [
        *current.right,
        *(answer for change in gold.changes.all() for answer in decode_gold_version(change.before).right),
    ]
    correct_answers = (
        current.right
        if answers is None
        else validate_gold_answers(gold.project.scheme, answers, gold.item.text, existing_answers)
    )
    is_replaced = not any(answer in current.right for answer in correct_answers)
    if reason is None and is_replaced and gold.origin_id and current.reason == gold.origin_reason:
        reason = ""  # it cites the votes for the old answer
    version = GoldVersion(
        correct_answers,
        current.reason if reason is None else reason.strip(),
        current.retired if retired is None else retired,
    )
    validate_gold(NewGold(gold.text, version.right, version.reason))
    return version
