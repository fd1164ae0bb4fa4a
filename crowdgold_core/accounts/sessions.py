"""Django's session store and authentication backend, with their two lookups in raw SQL.

Every request makes both, and building them with the ORM took a third of the time of submitting a HIT.
"""

from typing import Any

from django.conf import settings
from django.contrib.auth import BACKEND_SESSION_KEY, backends
from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import UpdateError
from django.db import OperationalError, connection
from django.utils import timezone

from crowdgold_core.accounts.models import User
from crowdgold_core.db.raw_models import fetch_instance


class SessionStore(db.SessionStore):
    """Django signs each stored session with this class's name, so the name cannot change."""

    def load(self) -> dict[str, Any]:
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        with connection.cursor() as cursor:
            query = "SELECT session_data FROM django_session WHERE session_key = %s AND expire_date > %s"
            cursor.execute(query, [self.session_key, now])
            row = cursor.fetchone()
        if row is None:
            self._session_key = None
            return {}
        session = self.decode(row[0])
        if BACKEND_SESSION_KEY in session:
            # The stored value is the backend's import path at sign-in. There is one backend, and it may have moved
            # since.
            [session[BACKEND_SESSION_KEY]] = settings.AUTHENTICATION_BACKENDS
        return session

    def save(self, must_create: bool = False) -> None:
        """Save the session, and re-raise an `OperationalError` so that an outage gets a 503.

        Django treats any database error as a deleted session, and responds with 400.
        """
        try:
            super().save(must_create)
        except UpdateError as error:
            if isinstance(error.__context__, OperationalError):
                raise error.__context__ from error.__context__.__cause__
            raise

    def _validate_session_key(self, key: str | None) -> bool:
        # The cookie is untrusted, and PostgreSQL rejects a NUL character.
        return bool(key and key.isalnum() and super()._validate_session_key(key))  # type: ignore[misc]


class AuthenticationBackend(backends.AllowAllUsersModelBackend):
    """Authenticates suspended users too, so that the sign-in form can state why it rejects them."""

    def get_user(self, user_id: int) -> User | None:
        return fetch_instance(User, "SELECT * FROM accounts_user WHERE id = %s AND is_active", [user_id])
