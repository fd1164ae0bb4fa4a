"""Measures database work in a unit that, unlike time, does not depend on the machine."""

from django.db import connection


def count_sqlite_steps(function):
    """Return the number of SQLite instructions, in hundreds, that `function()` executes."""
    progress_calls = []
    connection.ensure_connection()
    connection.connection.set_progress_handler(lambda: progress_calls.append(1), 100)
    try:
        function()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(progress_calls)
