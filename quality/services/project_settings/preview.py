"""Previews a change of a project's settings. It reads a snapshot, so it blocks no annotator."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef

from annotation.models import Item, Judgment, Project, Worker
from annotation.services.item_targets import get_initial_target
from annotation.services.projects import assign_settings, has_target_change
from annotation.services.trust_status import compute_trust_status
from crowdgold_core.db.transactions import read_snapshot
from crowdgold_core.exceptions import UserError
from crowdgold_core.scoring.policies.adaptive import AUDIT_JUDGMENTS
from crowdgold_core.ui.formatting import format_count
from quality.selectors.outcomes import OutcomeCalculator, OutcomeItemRow

# The settings that affect submitted work.
RETROACTIVE_SETTINGS = frozenset({"threshold", "policy", "judgments", "aggregation", "crowd", "audit_percent"})
MAX_COUNTED_ITEMS = 20_000  # about two seconds


class WorkerChange(NamedTuple):
    before: Worker
    after: Worker

    @property
    def consequences(self) -> list[str]:
        names = []
        if self.after.tainted != self.before.tainted:
            names.append("tainted" if self.after.tainted else "reinstated")
        if self.after.state != self.before.state:
            names.append("let back in" if self.after.state == Worker.State.ACTIVE else self.after.state)
        return names


class SettingsPreview(NamedTuple):
    changes: dict[str, tuple[Any, Any]]  # by setting, its old and its new value
    workers: list[WorkerChange]
    gained: int = 0  # items that get a label
    lost: int = 0
    changed: int = 0
    reopened: int = 0  # items that have all their judgments and will need more
    closed: int = 0
    extra_judgments: int = 0  # negative if fewer are needed
    uncounted: int = 0  # judged items past MAX_COUNTED_ITEMS
    notes: Sequence[str] = ()

    @property
    def stamp(self) -> str:
        """A token that differs once the change, or whose trust status it alters, differs."""
        trust_changes = [(change.after.pk, change.consequences) for change in self.workers]
        return hashlib.sha256(repr((sorted(self.changes.items()), trust_changes)).encode()).hexdigest()[:16]


class SettingsOutcomeCalculator(OutcomeCalculator):
    """Computes outcomes under `proposed` settings, with the taint and targets that they bring."""

    def __init__(self, project: Project, proposed: Project, workers: Sequence[WorkerChange], *, retarget: bool) -> None:
        super().__init__(proposed)
        self.old_judgments = project.judgments if retarget else None
        self._weights.update({after.pk: None if after.tainted else after.weight for _, after in workers})

    def _load_item_rows(self, item_ids: Sequence[int]) -> list[OutcomeItemRow]:
        return [
            row._replace(target=self.compute_target(row.target, row.audit)) for row in super()._load_item_rows(item_ids)
        ]

    def compute_target(self, target: int, is_audit: bool) -> int:
        """Return the new target of an opened item, as applying the settings will store it."""
        if self.old_judgments is None or not 0 < target <= max(self.old_judgments, self.project.judgments):
            return target
        if self.project.adaptive:
            return AUDIT_JUDGMENTS if is_audit else target
        return self.project.judgments


def preview_settings(project: Project, settings: Mapping[str, Any]) -> SettingsPreview:
    """Return the effects of applying `settings` to `project`, or raise `UserError` if they are invalid.

    Writes nothing.
    """
    with read_snapshot():
        project = Project.objects.select_related("queue").get(pk=project.pk)
        proposed = copy(project)
        old_values = assign_settings(proposed, project.queue, settings)
        changes = {name: (old_value, settings[name]) for name, old_value in old_values.items()}
        if not changes.keys() & RETROACTIVE_SETTINGS:
            return SettingsPreview(changes, [])
        workers = list(_find_worker_changes(project, proposed))
        calculator = SettingsOutcomeCalculator(
            project, proposed, workers, retarget=has_target_change(proposed, old_values)
        )
        counts = _count_item_changes(project, calculator)
    return SettingsPreview(changes, workers, **counts, notes=list(_list_notes(project, proposed)))


def check_version_token(project: Project, settings: Mapping[str, Any], version_token: str) -> None:
    """Raise `UserError` unless `version_token` is that of a preview of `settings` made now."""
    if preview_settings(project, settings).stamp != version_token:
        raise UserError("The change would now do something other than what `stamp` previewed. Preview it again.")


def _find_worker_changes(project: Project, proposed: Project) -> Iterator[WorkerChange]:
    if (project.policy, project.crowd, project.threshold) == (proposed.policy, proposed.crowd, proposed.threshold):
        return
    for before in project.workers.order_by("pk"):
        after = copy(before)
        after.tainted, after.state = compute_trust_status(proposed, after)
        if (after.tainted, after.state) != (before.tainted, before.state):
            yield WorkerChange(before, after)


def _count_item_changes(project: Project, calculator: SettingsOutcomeCalculator) -> Counter[str]:
    current_calculator, counts = OutcomeCalculator(project), Counter[str]()
    active_ids = current_calculator.get_active_item_ids()
    item_ids = active_ids[:MAX_COUNTED_ITEMS]
    counts["uncounted"] = len(active_ids) - len(item_ids)
    judged_items = project.items.filter(
        Exists(Judgment.objects.filter(item=OuterRef("pk"))), pk__lte=max(item_ids, default=0)
    )
    voted_ids = set(judged_items.exclude(status=Item.Status.ASIDE).values_list("pk", flat=True))
    outside_ids = set(project.gold.filter(item__document=None).values_list("pk", flat=True))
    for old, new in zip(
        current_calculator.iterate_outcomes(item_ids), calculator.iterate_outcomes(item_ids), strict=True
    ):
        if old.outcome.answer != new.outcome.answer and old.item_id not in outside_ids:
            counts[_classify_label_change(old.outcome.answer, new.outcome.answer)] += 1
        if old.item_id not in voted_ids:
            continue
        old_shortfall = max(0, old.target - len(old.outcome.valid))
        new_shortfall = max(0, new.target - len(new.outcome.valid))
        counts["extra_judgments"] += new_shortfall - old_shortfall
        if bool(old_shortfall) != bool(new_shortfall):
            counts["reopened" if new_shortfall else "closed"] += 1
    counts["extra_judgments"] += _count_extra_first_judgments(project, calculator)
    return counts


def _classify_label_change(old_answer: object, new_answer: object) -> str:
    if old_answer is None:
        return "gained"
    return "lost" if new_answer is None else "changed"


def _count_extra_first_judgments(project: Project, calculator: SettingsOutcomeCalculator) -> int:
    """Return the change in the targets of the items that nobody has judged."""
    if calculator.old_judgments is None:
        return 0
    unjudged = project.items.filter(~Exists(Judgment.objects.filter(item=OuterRef("pk"))), status=Item.Status.OPEN)
    groups = unjudged.values_list("target", "audit").annotate(item_count=Count("pk")).order_by()
    return sum(
        count * (get_initial_target(calculator.project, audit=audit) - target) for target, audit, count in groups
    )


def _list_notes(project: Project, proposed: Project) -> Iterator[str]:
    if proposed.adaptive:
        yield "The adaptive policy buys further judgments wherever a label is uncertain; those are not counted here."
    if proposed.rule in (Project.Aggregation.MODEL, Project.Aggregation.TRUST):
        yield "The workers' weights are fitted again after the change, which can move close cases."
    if proposed.crowd == Project.Crowd.PUBLIC != project.crowd:
        yield "In a public crowd, a worker who has seen all the gold gets no more HITs."
        if project.scheme.has_spans:
            yield "Annotators can no longer open Documents. Their drafts are kept."


def describe_preview(preview: SettingsPreview) -> list[str]:
    """Return the effects as lines of text, for the command line."""
    lines = [f"{name}: {old_value} -> {new_value}" for name, (old_value, new_value) in preview.changes.items()]
    if not preview.changes.keys() & RETROACTIVE_SETTINGS:
        return lines
    consequences = Counter(name for change in preview.workers for name in change.consequences)
    worker_summary = ", ".join(f"{count:,} {name}" for name, count in consequences.items())
    lines.append(f"Workers: {worker_summary or 'no change'}.")
    lines.append(f"Labels: {preview.gained:,} gained, {preview.lost:,} lost, {preview.changed:,} changed.")
    lines.append(f"Items: {preview.reopened:,} reopened, {preview.closed:,} finished.")
    lines.append(f"Judgments still to buy: {preview.extra_judgments:+,}.")
    if preview.uncounted:
        lines.append(
            f"Not counted: {format_count(preview.uncounted, 'further judged item')}, which may change likewise."
        )
    return [*lines, *preview.notes]
