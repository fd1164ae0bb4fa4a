"""Rate limits on sign-in, joining and password resets, high enough for a classroom behind one IP address."""

import ipaddress
import math
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from crowdgold_core.accounts.models import Attempt
from crowdgold_core.accounts.secrets import hash_secret
from crowdgold_core.exceptions import UserError
from crowdgold_core.ui.formatting import format_count

MAX_JOINS_PER_HOUR = 300  # per IP address: a full lecture hall
ONE_HOUR = timedelta(hours=1)
FIFTEEN_MINUTES = timedelta(minutes=15)


class RateLimitExceeded(UserError):
    def __init__(self, what: str, wait: timedelta) -> None:
        self.seconds = math.ceil(wait.total_seconds())
        super().__init__(f"Too many {what}. Try again in {format_count(math.ceil(self.seconds / 60), 'minute')}.")


def get_client_address(request: HttpRequest) -> str:
    """Return the client's IP address as the outermost trusted proxy saw it.

    For IPv6, return its /64, which is one subscriber.
    """
    hops = [*filter(None, request.headers.get("X-Forwarded-For", "").split(",")), request.META.get("REMOTE_ADDR", "")]
    client_address = hops[max(0, len(hops) - 1 - settings.PROXIES)].strip()
    try:
        address = ipaddress.IPv6Address(client_address)
    except ValueError:
        return client_address
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


@transaction.atomic
def record_attempt(key: str, *, max_attempts: int, window: timedelta, description: str) -> Attempt:
    """Record an attempt for `key`, or raise `RateLimitExceeded` if `max_attempts` were made within `window`."""
    now, digest = timezone.now(), hash_secret(key)
    Attempt.objects.filter(expires__lte=now).delete()
    for oldest_attempt in Attempt.objects.filter(key=digest).order_by("-expires")[max_attempts - 1 : max_attempts]:
        raise RateLimitExceeded(description, oldest_attempt.expires - now)
    return Attempt.objects.create(key=digest, expires=now + window)


def check_join_rate_limit(request: HttpRequest, *, max_attempts: int = MAX_JOINS_PER_HOUR) -> None:
    record_attempt(
        f"join {get_client_address(request)}",
        max_attempts=max_attempts,
        window=ONE_HOUR,
        description="people have joined from your network",
    )


@transaction.atomic
def check_password_rate_limit(request: HttpRequest, username: str) -> list[Attempt]:
    """Record a password attempt.

    Call it before checking the password, which is slow enough for many more attempts to arrive.

    The strictest limit is per `username` and address, so that an attacker cannot lock the account's owner out.
    """
    address, description = get_client_address(request), "wrong passwords"
    return [
        record_attempt(f"guess {address} {username}", max_attempts=10, window=FIFTEEN_MINUTES, description=description),
        record_attempt(
            f"guess from {address}",
            max_attempts=300,
            window=FIFTEEN_MINUTES,
            description=f"{description} from your network",
        ),
        record_attempt(f"guess at {username}", max_attempts=200, window=ONE_HOUR, description=description),
    ]


def delete_attempts(attempts: list[Attempt]) -> None:
    Attempt.objects.filter(pk__in=[attempt.pk for attempt in attempts]).delete()


@transaction.atomic
def check_reset_mail_rate_limit(request: HttpRequest, email: str) -> None:
    record_attempt(
        f"mail from {get_client_address(request)}",
        max_attempts=30,
        window=ONE_HOUR,
        description="requests for a new password",
    )
    record_attempt(
        f"mail to {email.lower()}", max_attempts=3, window=ONE_HOUR, description="requests for a new password"
    )
