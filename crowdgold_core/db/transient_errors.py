"""Distinguishes transient errors, which a retry can resolve, from permanent ones."""

import errno

from django.db import InterfaceError, OperationalError

DISK_FULL_MESSAGE = "The disk is full."
DATABASE_UNAVAILABLE_MESSAGE = "The database is not answering."


def get_transient_error_message(error: BaseException) -> str:
    """Return a short description of `error` if it is transient, or "" if a retry cannot help."""
    if isinstance(error, OSError):
        return DISK_FULL_MESSAGE if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ""
    if isinstance(error, OperationalError | InterfaceError):
        cause = error.__cause__
        # SQLite has error names. PostgreSQL has numeric codes by class, and none for a lost connection.
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "pgcode", None) or "08"
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "53100")):
            return DISK_FULL_MESSAGE
        if code.startswith(("SQLITE_BUSY", "SQLITE_CANTOPEN", "08", "40", "53", "57")):
            return DATABASE_UNAVAILABLE_MESSAGE
    return ""
