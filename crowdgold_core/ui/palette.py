"""The CSS classes that colour labels and heat-map cells."""

import math
from collections.abc import Sequence

COLOR_COUNT = 10
HEAT_STEPS = 5


def get_color_class(index: int) -> str:
    return f"color-{index % COLOR_COUNT}"


def label_color(label: str, labels: Sequence[str]) -> str:
    """Return the CSS class for the index of `label` in `labels`, so that a label has the same colour on every page."""
    return get_color_class(labels.index(label)) if label in labels else ""


def heat(value: float | None, max_value: float = 1) -> str:
    """Return the CSS class of a heat-map cell for `value`, on a scale from 0 to `max_value`."""
    ratio = value / max_value if value and max_value else 0
    return f"heat-{math.ceil(min(ratio, 1) * HEAT_STEPS) if ratio > 0 else 0}"
