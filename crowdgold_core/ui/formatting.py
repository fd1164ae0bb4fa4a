"""Formats numbers for display. A missing or undefined value is formatted as a dash."""

import math
from datetime import timedelta
from decimal import Decimal

NumericValue = float | Decimal | str | None  # a template passes "" for an undefined variable
MAX_EXACT_COUNT = 2_000
MISSING_VALUE = "–"
CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
TIME_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


def number(value: NumericValue, decimals: int | None = None) -> str:
    """Format `value` with thousands separators. `decimals` defaults to 0 for an int and to 2 otherwise."""
    if (decimal_value := _to_finite_decimal(value)) is None:
        return MISSING_VALUE
    if decimals is None:
        decimals = 0 if isinstance(value, int) else 2
    return f"{decimal_value:z,.{decimals}f}"


def capped(count: int) -> str:
    """Format a `count` whose query stopped above MAX_EXACT_COUNT, to avoid reading every row."""
    return f"{MAX_EXACT_COUNT:,}+" if count > MAX_EXACT_COUNT else number(count)


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Format `count` with its noun: "1 item", "1,234 items". `plural` defaults to `singular` plus "s"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def percent(ratio: NumericValue, decimals: int = 0) -> str:
    """Format a `ratio` from 0 to 1 as a percentage. Only exactly 0 and 1 are shown as 0% and 100%."""
    if (decimal_value := _to_finite_decimal(ratio)) is None:
        return MISSING_VALUE
    step = Decimal(1).scaleb(-decimals)
    percentage = round(decimal_value * 100, decimals)
    if percentage == 0 < decimal_value:
        return f"<{step}%"
    if percentage == 100 and decimal_value < 1:
        return f">{100 - step}%"
    return f"{percentage:z,f}%"


def percent_down(ratio: NumericValue) -> str:
    """Format `ratio` as a percentage, rounded down.

    A trust of 69.6% then does not appear to reach a 70% threshold.
    """
    decimal_value = _to_finite_decimal(ratio)
    return MISSING_VALUE if decimal_value is None else f"{math.floor(round(decimal_value * 100, 6))}%"


def money(amount: NumericValue, currency: str = "USD") -> str:
    """Format `amount` to the cent. An amount under 0.1, such as 0.014, keeps up to four decimals."""
    if (decimal_value := _to_finite_decimal(amount)) is None:
        return MISSING_VALUE
    magnitude = abs(decimal_value)
    digits = (
        f"{magnitude:,.4f}".removesuffix("0").removesuffix("0") if magnitude < Decimal("0.1") else f"{magnitude:,.2f}"
    )
    sign = "-" if decimal_value < 0 else ""
    return f"{sign}{CURRENCY_SIGNS[currency]}{digits}" if currency in CURRENCY_SIGNS else f"{sign}{digits} {currency}"


def duration(value: NumericValue | timedelta) -> str:
    """Format seconds or a timedelta in its two largest units: "4.2 s", "3 min 20 s", "2 d 5 h"."""
    if (decimal_value := _to_finite_decimal(value.total_seconds() if isinstance(value, timedelta) else value)) is None:
        return MISSING_VALUE
    if decimal_value < 10:
        return f"{decimal_value:.1f}".removesuffix(".0") + " s"
    remaining_seconds = round(decimal_value)
    parts = []
    for unit, unit_seconds in [
        (unit, unit_seconds) for unit, unit_seconds in TIME_UNITS if unit_seconds <= remaining_seconds
    ][:2]:
        count, remaining_seconds = divmod(remaining_seconds, unit_seconds)
        if count:
            parts.append(f"{count:,} {unit}")
    return " ".join(parts)


def _to_finite_decimal(value: NumericValue) -> Decimal | None:
    return None if value is None or value == "" or not math.isfinite(float(value)) else Decimal(str(value))
