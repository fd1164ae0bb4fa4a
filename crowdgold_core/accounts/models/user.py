from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from crowdgold_core import limits


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=User.normalize_username(username or ""))


class User(AbstractBaseUser):
    """An account. A crowd worker's account has a generated username and no password."""

    class Role(models.TextChoices):
        ANNOTATOR = "annotator"
        LEAD = "lead"
        ADMIN = "admin"

    username = models.CharField(max_length=150, unique=True, error_messages={"unique": "That username is taken."})
    name = models.CharField(max_length=limits.MAX_NAME_LENGTH, blank=True)
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.ANNOTATOR)
    is_active = models.BooleanField(default=True)
    joined = models.DateTimeField(default=timezone.now)
    session_version = models.PositiveIntegerField(default=0)  # incrementing it ends all their sessions
    project_access_versions = models.JSONField(default=dict, blank=True)  # see services.session_scope

    USERNAME_FIELD = "username"
    objects = UserManager()

    def __str__(self) -> str:
        return self.name or self.username

    def get_session_auth_hash(self) -> str:
        password_hash = super().get_session_auth_hash()
        if not self.session_version:
            return password_hash
        return salted_hmac("session version", f"{self.session_version} {password_hash}", algorithm="sha256").hexdigest()

    @classmethod
    def normalize_username(cls, username: str) -> str:
        # Phones capitalise the first letter.
        return super().normalize_username(username).lower()

    @property
    def is_admin(self) -> bool:
        return self.role == self.Role.ADMIN

    @property
    def is_lead(self) -> bool:
        """Whether the user has a lead's permissions, which admins have too."""
        return self.role != self.Role.ANNOTATOR
