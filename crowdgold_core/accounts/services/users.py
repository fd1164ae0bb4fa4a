"""Creates and finds users, and changes their role and active state."""

import secrets

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import F, Q

from crowdgold_core import limits
from crowdgold_core.accounts.models import OneTimeLink, User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError

CROWD_USER_FILTER = Q(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def create_annotator(name: str) -> User:
    """Create a crowd worker's account, which only a session identifies. `name` need not be unique."""
    user = User(username=f"worker-{secrets.token_hex(8)}", name=name[: limits.MAX_NAME_LENGTH])
    user.set_unusable_password()
    user.save()
    return user


@transaction.atomic
def update_user_access(actor: User | None, user: User, *, role: str, is_active: bool) -> None:
    """Set the `role` and `is_active` of `user`.

    Suspension permanently invalidates their sessions, tokens and password links, and keeps their work.
    """
    admins = User.objects.select_for_update().filter(role=User.Role.ADMIN, is_active=True).order_by("pk")
    stays_admin = role == User.Role.ADMIN and is_active
    if list(admins) == [user] and not stays_admin:
        raise UserError(f"{user} is the only admin. Make someone else an admin first.")
    if role != User.Role.ANNOTATOR and not user.has_usable_password():
        raise UserError(f"{user} joined by a link and has no password. Send them a password link first.")
    # Reactivation invalidates them too, so that nothing issued before or during the suspension works afterwards.
    if User.objects.filter(pk=user.pk, is_active=not is_active).update(session_version=F("session_version") + 1):
        user.refresh_from_db(fields=["session_version"])
        user.tokens.all().delete()
        OneTimeLink.objects.filter(user=user).delete()
    user.role, user.is_active = role, is_active
    user.save(update_fields=["role", "is_active"])
    if not stays_admin:  # links issued as an admin could restore that access
        OneTimeLink.objects.filter(issuer=user).delete()
    audit.record_event(actor, "user.access-changed", user=user.username, role=role, active=is_active)


def find_user(username: str) -> User:
    try:
        return User.objects.get_by_natural_key(username)
    except User.DoesNotExist:
        raise UserError(f"There is no user {username!r}. `crowdgold user list` shows them.") from None
