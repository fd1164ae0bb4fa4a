"""Computes what a platform pays and charges for one submission. These functions run no query."""

from decimal import ROUND_UP, Decimal
from typing import NamedTuple

from annotation.models import Entrance, PlatformSubmission
from annotation.money import MILLIONTH, normalize_amount

ZERO = Decimal(0)
SubmissionStatus = PlatformSubmission.Status


class SubmissionUsage(NamedTuple):
    """The fields of a submission that determine its charge."""

    status: str
    hit_count: int
    earned: Decimal
    covered_pay: Decimal


class SubmissionCharge(NamedTuple):
    reward: Decimal  # paid by the platform for the participant's code
    bonus: Decimal  # paid through a payout
    fee: Decimal  # on both, with VAT


def get_usage(submission: PlatformSubmission) -> SubmissionUsage:
    return SubmissionUsage(submission.status, submission.hit_count, submission.earned, submission.covered_pay)


def add_platform_fee(amount: Decimal, entrance: Entrance) -> Decimal:
    """Return `amount` plus the platform's fee and the VAT on that fee."""
    fee = amount * entrance.fee_percent / 100 * (100 + entrance.vat_percent) / 100
    return normalize_amount((amount + fee).quantize(MILLIONTH, ROUND_UP))


def add_hit(usage: SubmissionUsage, entrance: Entrance, pay: Decimal) -> SubmissionUsage:
    covered_pay = usage.covered_pay + (pay if usage.hit_count < entrance.hits_covered else ZERO)
    return SubmissionUsage(usage.status, usage.hit_count + 1, usage.earned + pay, covered_pay)


def compute_charge(usage: SubmissionUsage, entrance: Entrance) -> SubmissionCharge:
    """Return the charge of a submission. An active one with a submitted HIT is expected to complete.

    Where the platform pays less than the base reward, the bonus makes up the pay of the covered HITs, up to that
    reward.
    """
    reward = _get_reward(usage, entrance)
    shortfall = max(ZERO, min(usage.covered_pay, entrance.base_reward) - reward)
    bonus = usage.earned - usage.covered_pay + shortfall
    return SubmissionCharge(reward, bonus, add_platform_fee(reward + bonus, entrance) - reward - bonus)


def _get_reward(usage: SubmissionUsage, entrance: Entrance) -> Decimal:
    if usage.status == SubmissionStatus.COMPLETED or (usage.status == SubmissionStatus.ACTIVE and usage.hit_count):
        return entrance.base_reward
    return entrance.screen_out_reward if usage.status == SubmissionStatus.SCREENED_OUT else ZERO


def compute_commitment(usage: SubmissionUsage, entrance: Entrance) -> Decimal:
    """Return the maximum cost of the submission without a further HIT. No final status costs more than COMPLETED."""
    status = SubmissionStatus.COMPLETED if usage.status == SubmissionStatus.ACTIVE else usage.status
    return sum(compute_charge(usage._replace(status=status), entrance), ZERO)


def compute_hit_cost(usage: SubmissionUsage, entrance: Entrance, pay: Decimal) -> Decimal:
    """Return what one more HIT at `pay` adds to the submission's commitment."""
    return compute_commitment(add_hit(usage, entrance, pay), entrance) - compute_commitment(usage, entrance)
