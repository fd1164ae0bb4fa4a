"""Computes how a new version of a gold item regrades the workers. A preview shows this, and a change stores it."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import msgspec

from annotation.models import Gold, Judgment, Project, Worker
from annotation.services import trust_status
from annotation.services.gold.grading import GoldGrader
from crowdgold_core.schemes.answers import Answer, decode_answer
from quality.services.gold.versions import GoldVersion, get_gold_version


class Regrade(NamedTuple):
    """A change in the credit of one worker's answer to gold. A credit of None means that the answer is a vote."""

    judgment_id: int
    answer: Answer
    old_credit: int | None
    credit: int | None
    before: Worker
    after: Worker

    @property
    def consequences(self) -> list[str]:
        was_active, is_active = (worker.state == Worker.State.ACTIVE for worker in (self.before, self.after))
        conditions = {
            "tainted": self.after.tainted and not self.before.tainted,
            "reinstated": self.before.tainted and not self.after.tainted,
            "stopped": was_active and not is_active,
            "let back in": is_active and not was_active,
        }
        return [name for name, applies in conditions.items() if applies]


def compute_gold_regrades(project: Project, gold: Gold, version: GoldVersion) -> list[Regrade]:
    """Return the regrades for saving `gold` as `version`. Reads at most one judgment per worker, and writes nothing."""
    return compute_regrades(project, [(gold, version)])


def compute_regrades(project: Project, versions: Sequence[tuple[Gold, GoldVersion]]) -> list[Regrade]:
    """Return the regrades of several gold at once. All those of one worker share the same `before` and `after`."""
    grader, regraded = GoldGrader(project), []
    workers: dict[int, tuple[Worker, Worker]] = {}
    credits: defaultdict[int, trust_status.RegradedCredits] = defaultdict(dict)
    for gold, version in versions:
        judgments = Judgment.objects.filter(item=gold.pk, as_gold=True, superseded=False)
        for judgment in judgments.select_related("worker").order_by("pk"):
            answer = decode_answer(judgment.answer)
            new_credit = grader.grade_answer(answer, judgment.scheme_version, version.grades_by, gold.scheme_version)
            if new_credit == judgment.credit:
                continue
            before, after = workers.setdefault(judgment.worker_id, (judgment.worker, copy(judgment.worker)))
            after.gold_seen += (new_credit is not None) - (judgment.credit is not None)
            after.gold_credit += (new_credit or 0) - (judgment.credit or 0)
            credits[after.pk][judgment.pk] = new_credit
            regraded.append(Regrade(judgment.pk, answer, judgment.credit, new_credit, before, after))
    for _, after in workers.values():
        after.tainted, after.state = trust_status.compute_trust_status(project, after, credits[after.pk])
    return regraded


def count_consequences(regraded: Sequence[Regrade]) -> dict[str, int]:
    """Return the number of workers who are regraded, and of those with each consequence."""
    consequences = {regrade.after.pk: regrade.consequences for regrade in regraded}
    names = [name for worker_names in consequences.values() for name in worker_names]
    kinds = ("reinstated", "let back in", "tainted", "stopped")
    return {"regraded": len(consequences), **{kind: names.count(kind) for kind in kinds}}


def describe_regrades(regraded: Sequence[Regrade]) -> str:
    parts = [f"{count:,} {name}" for name, count in count_consequences(regraded).items() if count]
    return f"Workers: {', '.join(parts)}." if parts else "Nobody was regraded."


def compute_version_token(gold: Gold, regraded: list[Regrade]) -> str:
    """Return a token that changes if `gold` is edited or the consequences of `regraded` differ.

    New answers alone do not change it.
    """
    state = (
        get_gold_version(gold),
        [(regrade.after.pk, regrade.consequences) for regrade in regraded if regrade.consequences],
    )
    return hashlib.sha256(msgspec.json.encode(state, order="sorted")).hexdigest()[:16]
