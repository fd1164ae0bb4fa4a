"""Formats the ranges of a plan."""

from collections.abc import Mapping

from django import template

from crowdgold_core.ui.formatting import percent

register = template.Library()

MAX_INFORMATIVE_WIDTH = 0.75


@register.filter
def format_percent_range(ratio_range: Mapping[str, float]) -> str:
    """Format the `low` and `high` of `ratio_range`, or say in words that it is too wide or has no width."""
    if ratio_range["high"] - ratio_range["low"] > MAX_INFORMATIVE_WIDTH:
        return "very uncertain"
    low, high = percent(ratio_range["low"]), percent(ratio_range["high"])
    return "in every run" if low == high else f"{low} to {high}"
