"""Describes the changes of gold that an adjudication or its withdrawal would cause. Nothing here writes."""

from annotation.models import Item, Project
from quality.services.adjudication.adjudications import validate_adjudication
from quality.services.adjudication.cases import get_adjudication_case
from quality.services.adjudication.gold_corrections import plan_gold_reversal
from quality.services.gold.effects import describe_gold_effects


def describe_adjudication_effects(project: Project, item: Item, data: object) -> list[str]:
    """Return a line for each project whose gold changes if `item` is adjudicated as the unvalidated answer `data`."""
    return describe_gold_effects(project, item.pk, validate_adjudication(get_adjudication_case(project, item), data))


def describe_withdrawal_effects(project: Project, item: Item) -> list[str]:
    """Return a line for each project whose gold changes if the adjudication of `item` is withdrawn."""
    adjudication = project.rulings.filter(pk=item.pk).first()
    if adjudication is None:
        return []
    reversal = plan_gold_reversal(adjudication)
    return describe_gold_effects(project, item.pk, reversal.version.right[0] if reversal else None)
