"""`Authorization: Bearer <token>` for the API."""

from django.utils import timezone
from rest_framework import authentication
from rest_framework.exceptions import AuthenticationFailed

from crowdgold_core.accounts.models import ApiToken, User
from crowdgold_core.accounts.secrets import hash_secret


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        token = ApiToken.objects.select_related("user").filter(digest=hash_secret(key), user__is_active=True).first()
        if token is None:
            raise AuthenticationFailed("This token is unknown or was revoked.")
        if token.last_used != (today := timezone.localdate()):
            ApiToken.objects.filter(pk=token.pk).update(last_used=today)
        return token.user, token
