"""Identifies one submission of one rendered form, and encrypts its result with a key that only the browser has.

Django masks the CSRF token with fresh random characters on each rendered page. The masked token is never stored, so
it serves both as the form's idempotency key and as key material.
"""

import hashlib
import json
import secrets
from collections.abc import Callable
from typing import NamedTuple

from django.db import transaction
from django.http import HttpRequest
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac

from crowdgold_core.accounts.models import FormResult

NONCE_BYTES = 16


class FormSubmission(NamedTuple):
    page_digest: str  # of the masked CSRF token
    digest: str  # of the token, the URL, the fields and the files
    encryption_key: bytes

    def encrypt(self, plaintext: str) -> str:
        nonce = secrets.token_bytes(NONCE_BYTES)
        return (nonce + self._apply_keystream(nonce, plaintext.encode())).hex()

    def decrypt(self, ciphertext: str) -> str:
        data = bytes.fromhex(ciphertext)
        return self._apply_keystream(data[:NONCE_BYTES], data[NONCE_BYTES:]).decode()

    def _apply_keystream(self, nonce: bytes, data: bytes) -> bytes:
        keystream = hashlib.shake_256(self.encryption_key + nonce).digest(len(data))
        return bytes(data_byte ^ key_byte for data_byte, key_byte in zip(data, keystream, strict=True))


def identify_submission(request: HttpRequest) -> FormSubmission | None:
    """Return None unless `request` is a POST of a rendered form. A program's unmasked token identifies no page."""
    token = request.POST.get("csrfmiddlewaretoken", "")
    if len(token) != CSRF_TOKEN_LENGTH:
        return None
    content = json.dumps([request.get_full_path(), sorted(request.POST.lists()), _hash_uploads(request)])
    return FormSubmission(
        page_digest=salted_hmac("form page", json.dumps(token), algorithm="sha256").hexdigest(),
        digest=salted_hmac("form submission", content, algorithm="sha256").hexdigest(),
        encryption_key=salted_hmac("form result", content, algorithm="sha256").digest(),
    )


def _hash_uploads(request: HttpRequest) -> list[tuple[str, str | None, str]]:
    upload_digests = []
    for field_name, uploads in request.FILES.lists():
        for upload in uploads:
            content_hash = hashlib.sha256()
            for chunk in upload.chunks():
                content_hash.update(chunk)
            upload.seek(0)
            upload_digests.append((field_name, upload.name, content_hash.hexdigest()))
    return upload_digests


def create_secret_once(request: HttpRequest, create_secret: Callable[[], str]) -> str:
    """Return the result of `create_secret`, which runs only for the first of identical submissions of a form.

    A reload or a double click gets the same secret. If `create_secret` raises, nothing is stored.
    """
    submission = identify_submission(request)
    if submission is None:
        return create_secret()
    with transaction.atomic():
        # The unique digest makes a concurrent duplicate wait for this transaction.
        result, is_first = FormResult.objects.get_or_create(digest=submission.digest)
        if is_first:
            result.ciphertext = submission.encrypt(create_secret())
            result.save(update_fields=["ciphertext"])
    return submission.decrypt(result.ciphertext)
