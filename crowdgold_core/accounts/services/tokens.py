"""Creates and revokes API tokens. A token has its owner's permissions."""

from django.db import transaction

from crowdgold_core.accounts.models import ApiToken, User
from crowdgold_core.accounts.secrets import generate_secret
from crowdgold_core.accounts.services import audit


@transaction.atomic
def create_token(user: User, name: str) -> str:
    secret, digest = generate_secret()
    ApiToken.objects.create(user=user, name=name, digest=digest)
    audit.record_event(user, "token.created", name=name)
    return secret


@transaction.atomic
def revoke_token(token: ApiToken) -> None:
    token.delete()
    audit.record_event(token.user, "token.revoked", name=token.name)
