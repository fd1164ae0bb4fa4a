"""The adjudication status of a model's suspected label errors, and their submission for adjudication."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from annotation.models import Project
from crowdgold.apps.training.models import DoubtedItem, TrainedModel
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import decode_answer, format_label
from quality.models import Ruling
from quality.services.adjudication.review_flags import flag_items, get_flagged_item_ids


class LabelErrorStatus(NamedTuple):
    doubt: DoubtedItem
    waiting: bool
    ruled: str  # the adjudicated label


def get_label_error_statuses(label_errors: Iterable[DoubtedItem]) -> list[LabelErrorStatus]:
    label_errors, flagged_item_ids, adjudicated_labels = list(label_errors), set(), {}
    for project, item_ids in _group_item_ids_by_project(label_errors).items():
        flagged_item_ids |= get_flagged_item_ids(project, item_ids)
        for adjudication in Ruling.objects.filter(pk__in=item_ids):
            adjudicated_labels[adjudication.pk] = format_label(project.scheme, decode_answer(adjudication.answer))
    return [
        LabelErrorStatus(
            label_error, label_error.item_id in flagged_item_ids, adjudicated_labels.get(label_error.item_id or 0, "")
        )
        for label_error in label_errors
    ]


def send_to_adjudication(model: TrainedModel, label_errors: Iterable[DoubtedItem], actor: User) -> int:
    """Flag the items of `label_errors` for review, and return how many were not flagged already."""
    if model.project_id is None:
        raise UserError("This model learned from a file, so its doubts belong to no project. Train it on the project.")
    reason = f"The model {model.name} doubts this label."
    return sum(
        flag_items(project, item_ids, reason, actor)
        for project, item_ids in _group_item_ids_by_project(label_errors).items()
    )


def _group_item_ids_by_project(label_errors: Iterable[DoubtedItem]) -> dict[Project, list[int]]:
    item_ids = defaultdict(list)
    for label_error in label_errors:
        if label_error.item:
            item_ids[label_error.item.project].append(label_error.item.pk)
    return item_ids
