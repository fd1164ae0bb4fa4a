"""Secrets for links and tokens. They have enough entropy to be stored as unsalted hashes."""

import hashlib
import secrets

SECRET_PREFIX = "cg_"  # lets the log filter, and secret scanners, recognise one


def generate_secret() -> tuple[str, str]:
    """Return a new secret, to show once, and its digest, to store."""
    secret = SECRET_PREFIX + secrets.token_hex(20)
    return secret, hash_secret(secret)


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
