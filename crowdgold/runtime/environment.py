"""Reads this installation's configuration from environment variables. It does not need Django."""

import os
import re
import secrets
import sqlite3
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url
import platformdirs

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.durability import sync_file

ORIGIN_PATTERN = re.compile(r"\w+://[^/?#@\s]+")
MIN_SQLITE_VERSION = (3, 35)  # for RETURNING
# With synchronous=FULL an acknowledged HIT survives a power cut too. On macOS that takes fullfsync as well.
SQLITE_PRAGMAS = (
    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA journal_size_limit=67108864"
)


def get_data_directory() -> Path:
    return Path(os.environ.get("CROWDGOLD_HOME") or platformdirs.user_data_dir("crowdgold")).expanduser().resolve()


def get_or_create_secret_key(data_directory: Path) -> str:
    """Return the key in `data_directory`, creating it on first use.

    A complete file is hard-linked to its final path, so that processes that start concurrently agree on one key.
    """
    path = data_directory / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=data_directory) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            sync_file(temporary_file.fileno())
            os.link(temporary_file.name, path)
    return path.read_text().strip()


def get_public_url() -> str:
    url = os.environ.get("CROWDGOLD_PUBLIC_URL", "").strip().rstrip("/").lower()
    if url and not (_is_server_url(url, "http", "https") and ORIGIN_PATTERN.fullmatch(url)):
        raise UserError(f"The public URL must look like https://label.example.org, with no path, but is {url!r}.")
    return url


def _is_server_url(url: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.scheme in schemes and parts.hostname and parts.port != 0)
    except ValueError:
        return False


def get_proxy_count(default: int) -> int:
    count = os.environ.get("CROWDGOLD_PROXIES", "").strip() or str(default)
    if not count.isdecimal():
        raise UserError(f"CROWDGOLD_PROXIES must be the number of proxies in front, such as 1, but is {count!r}.")
    return int(count)


def get_redis_url() -> str:
    url = os.environ.get("REDIS_URL", "").strip()
    if url and not (_is_server_url(url, "redis", "rediss") or url.startswith("redis+socket://")):
        raise UserError("REDIS_URL must look like redis://host:6379/0. Unset it to do without Celery.")
    return url


def check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
        required_version = ".".join(map(str, MIN_SQLITE_VERSION))
        raise UserError(
            f"Crowdgold needs SQLite {required_version} or later, but this Python uses {sqlite3.sqlite_version}. "
            "Use a Python that brings its own, such as uv's or conda-forge's, or set DATABASE_URL to use PostgreSQL."
        )


def get_database_settings(data_directory: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL")
    if not url:
        check_sqlite_version()
        return {
            "ENGINE": "crowdgold_core.db.backends.sqlite",
            "NAME": str(data_directory / "crowdgold.sqlite3"),
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "timeout": 60,
                "transaction_mode": "IMMEDIATE",
                "init_command": SQLITE_PRAGMAS,
            },
        }
    error_message = "DATABASE_URL must look like postgresql://user:password@host/name. Unset it to use SQLite."
    if not url.startswith(("postgres://", "postgresql://")):
        raise UserError(error_message)
    try:
        database_settings = dict(
            dj_database_url.parse(
                url, "crowdgold_core.db.backends.postgresql", conn_max_age=None, conn_health_checks=True
            )
        )
    except ValueError:
        raise UserError(error_message) from None
    return database_settings | {"OPTIONS": {"connect_timeout": 5, **database_settings.get("OPTIONS", {})}}  # type: ignore[dict-item]


def get_mail_settings() -> dict[str, Any]:
    """Return Django's mail settings from CROWDGOLD_MAIL_URL: smtp://user:password@host:587 (STARTTLS) or smtps://."""
    url = os.environ.get("CROWDGOLD_MAIL_URL", "").strip()
    if url and not _is_server_url(url, "smtp", "smtps"):
        raise UserError("CROWDGOLD_MAIL_URL must look like smtp://user:password@host:587. Percent-encode the password.")
    parts = urlsplit(url)
    uses_implicit_tls = parts.scheme == "smtps"
    return {
        "EMAIL_HOST": parts.hostname or "",
        "EMAIL_PORT": parts.port or (465 if uses_implicit_tls else 587),
        "EMAIL_HOST_USER": unquote(parts.username or ""),
        "EMAIL_HOST_PASSWORD": unquote(parts.password or ""),
        "EMAIL_USE_SSL": uses_implicit_tls,
        "EMAIL_USE_TLS": not uses_implicit_tls,
    }
