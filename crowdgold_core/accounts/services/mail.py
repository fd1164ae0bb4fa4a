"""Sends password reset links by email, if email is configured."""

import logging
import threading

from django.conf import settings
from django.core.mail import send_mail

from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services.invitations import create_password_link

logger = logging.getLogger(__name__)


def can_send_mail() -> bool:
    # Without a public URL the link would be built from the Host header, which the sender of the request chooses.
    return bool(settings.EMAIL_HOST and settings.PUBLIC_URL)


def send_password_links(email: str) -> None:
    for user in User.objects.filter(email__iexact=email, is_active=True):
        body = (
            f"Someone asked to reset the Crowdgold password of {user.username}. "
            "If it was you, open this link within a"
            f" day:\n\n{settings.PUBLIC_URL}{create_password_link(None, user)}\n\n"
            "If not, ignore this message: your password stays as it is.\n"
        )
        # In a thread, so that a slow mail server neither blocks the response nor reveals which addresses have an
        # account.
        threading.Thread(target=_send_password_mail, args=[user.email, body], daemon=True).start()


def _send_password_mail(address: str, text: str) -> None:
    try:
        send_mail("Your Crowdgold password", text, None, [address])
    except OSError as error:
        logger.error("A password link could not be mailed: %s", error)
