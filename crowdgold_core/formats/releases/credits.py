"""The credit that a recorded judgment earns against its item's gold."""

from collections.abc import Sequence

from crowdgold_core.formats.releases.record import ReleaseItem, ReleaseJudgment
from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.grading import compute_credit, compute_versioned_credit


def compute_recorded_credit(
    schemes: Sequence[Scheme], item: ReleaseItem, judgment: ReleaseJudgment, answer: Answer
) -> int | None:
    """Return None for a vote. `schemes` has every version, oldest first, and `answer` is `judgment.answer` decoded."""
    if judgment.kept_credit is not None:
        return judgment.kept_credit
    if not (judgment.as_gold and item.gold and item.right):
        return None
    if item.gold.scheme_version is None:
        return compute_credit(schemes[-1], answer, item.right)
    answer_scheme, gold_scheme = schemes[judgment.scheme_version - 1], schemes[item.gold.scheme_version - 1]
    return compute_versioned_credit(
        schemes[-1], answer, item.right, answer_scheme=answer_scheme, gold_scheme=gold_scheme
    )
