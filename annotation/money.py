"""Stores money as integer millionths, since SQLite would store a decimal as a float."""

from decimal import Decimal
from typing import Any

from django import forms
from django.db import models

DECIMAL_PLACES = 6
MILLIONTH = Decimal("0.000001")
CENT = Decimal("0.01")
AMOUNT_UPPER_BOUND = 2**63 * MILLIONTH


def to_millionths(amount: Decimal) -> int:
    return int(amount.scaleb(DECIMAL_PLACES).to_integral_value())


def from_millionths(millionths: int | Decimal) -> Decimal:
    return normalize_amount(Decimal(millionths).scaleb(-DECIMAL_PLACES))


def is_storable_amount(amount: Decimal) -> bool:
    return amount.copy_abs() < AMOUNT_UPPER_BOUND and amount == amount.quantize(MILLIONTH)


def normalize_amount(amount: Decimal) -> Decimal:
    """Return `amount` with two decimal places, or more if its value needs them."""
    cents = amount.quantize(CENT)
    return cents if cents == amount else amount.normalize()


class MoneyField(models.Field):
    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def from_db_value(self, value: int | Decimal | None, *_: Any) -> Decimal | None:
        return None if value is None else from_millionths(value)

    def to_python(self, value: Any) -> Decimal | None:
        return None if value is None else Decimal(str(value))

    def get_prep_value(self, value: Any) -> int | None:
        return None if value is None else to_millionths(Decimal(str(value)))

    def formfield(self, *args: Any, **options: Any) -> forms.Field | None:
        defaults = {"min_value": 0, "max_digits": 12, "decimal_places": 4}
        return super().formfield(**{"form_class": forms.DecimalField, **defaults, **options})
