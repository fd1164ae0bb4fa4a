"""Prolific's formats, fees and limits."""

import math
import re
from datetime import timedelta
from decimal import Decimal

from crowdgold_core.exceptions import UserError

PARTICIPANT_PARAMETER = "PROLIFIC_PID"
STUDY_PARAMETER = "STUDY_ID"
SESSION_PARAMETER = "SESSION_ID"
STUDY_URL_QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
COMPLETION_URL = "https://app.prolific.com/submissions/complete?cc={code}"
ID_PATTERN = re.compile(r"[0-9a-f]{24}")

MAX_FEE_PERCENT = Decimal("42.8")  # for companies; academics and non-profits pay 33.3
VAT_PERCENT = Decimal(20)  # the UK rate, charged on the fee
MIN_HOURLY_RATES = {"USD": Decimal(8), "GBP": Decimal(6)}
MAX_BONUS_LINES = 200


def is_valid_id(text: str) -> bool:
    return bool(ID_PATTERN.fullmatch(text))


def validate_currency(currency: str) -> None:
    """Raise `UserError` unless `currency` is USD or GBP.

    A bonus file names no currency, so Prolific would pay its amounts as dollars or pounds.
    """
    if currency.upper() not in MIN_HOURLY_RATES:
        raise UserError(f"With a Prolific link, the project's `currency` must be USD or GBP, got {currency!r}.")


def compute_max_default_time_limit(reward: Decimal) -> timedelta:
    """Return an upper bound on the time that Prolific allows for `reward` unless the researcher raises it.

    The minimum hourly rate bounds the estimated completion time t, and Prolific allows 2 + 2t + 2 sqrt(t) minutes.
    """
    estimated_minutes = float(reward / min(MIN_HOURLY_RATES.values())) * 60
    return timedelta(minutes=2 + 2 * estimated_minutes + 2 * math.sqrt(estimated_minutes))
