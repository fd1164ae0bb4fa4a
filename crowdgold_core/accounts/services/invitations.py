"""One-time links: first-admin setup, user invitations and password resets."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from crowdgold_core.accounts.models import OneTimeLink, User
from crowdgold_core.accounts.secrets import generate_secret, hash_secret
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError

Purpose = OneTimeLink.Purpose
LINK_LIFETIMES = {
    Purpose.SETUP: timedelta(days=7),
    Purpose.INVITATION: timedelta(days=7),
    Purpose.PASSWORD: timedelta(days=1),
}
INVALID_LINK_MESSAGE = (
    "This link was already used, has expired, was withdrawn or is mistyped. If you have just used it, sign in. "
    "Otherwise check that you copied all of it, or ask an admin for a new one."
)


def _create_link(purpose: Purpose, **fields: object) -> str:
    secret, digest = generate_secret()
    OneTimeLink.objects.create(
        purpose=purpose, digest=digest, expires=timezone.now() + LINK_LIFETIMES[purpose], **fields
    )
    return reverse(f"link-{purpose}", args=[secret])


def needs_setup() -> bool:
    return not User.objects.filter(role=User.Role.ADMIN).exists()


def create_setup_link() -> str | None:
    """Create a link that creates the first admin, and return its URL path. Return None if an admin exists."""
    return _create_link(Purpose.SETUP, role=User.Role.ADMIN) if needs_setup() else None


@transaction.atomic
def create_invitation_link(issuer: User | None, role: str, note: str = "") -> str:
    """Create a link that creates an account with `role`, and return its URL path."""
    audit.record_event(issuer, "user.invited", role=role, note=note)
    return _create_link(Purpose.INVITATION, issuer=issuer, role=role, note=note)


@transaction.atomic
def create_password_link(issuer: User | None, user: User) -> str:
    """Create a link that sets the password of `user`, and return its URL path."""
    if not user.is_active:
        raise UserError(f"{user} is suspended, so a password link would not work. Let them sign in first.")
    audit.record_event(issuer, "user.password-link-made", user=user.username)
    return _create_link(Purpose.PASSWORD, issuer=issuer, user=user)


@transaction.atomic
def revoke_invitation(actor: User, link: OneTimeLink) -> None:
    link.delete()
    audit.record_event(actor, "user.invitation-withdrawn", role=link.role, note=link.note)


def get_valid_links(purpose: str) -> QuerySet[OneTimeLink]:
    if purpose == Purpose.SETUP and not needs_setup():
        return OneTimeLink.objects.none()
    return OneTimeLink.objects.filter(purpose=purpose, expires__gt=timezone.now()).exclude(user__is_active=False)


def find_link(purpose: str, secret: str) -> OneTimeLink | None:
    return get_valid_links(purpose).filter(digest=hash_secret(secret)).first()


@transaction.atomic
def redeem_link(link: OneTimeLink, user: User) -> None:
    """Save the new account or password of `user`, and delete `link`.

    Of two concurrent calls, one raises `UserError`.
    """
    link_filter = Q(purpose=Purpose.SETUP) if link.purpose == Purpose.SETUP else Q(pk=link.pk)
    if not OneTimeLink.objects.filter(link_filter).delete()[0]:
        raise UserError(INVALID_LINK_MESSAGE)
    if link.purpose == Purpose.PASSWORD:
        save_password(user)
    else:
        user.role = link.role
        user.save()
        audit.record_event(user, "user.created", role=user.role)


@transaction.atomic
def save_password(user: User) -> None:
    """Save the password of `user` and delete their password links. Django invalidates their other sessions."""
    user.save(update_fields=["password"])
    OneTimeLink.objects.filter(user=user).delete()
    audit.record_event(user, "user.password-changed")
