"""Temporary on-disk storage for records that may not fit in memory."""

import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Generic, TypeVar

import msgspec

from crowdgold_core.exceptions import UserError

T = TypeVar("T")


def open_temporary_database() -> sqlite3.Connection:
    """Open a private SQLite database. Its file is unlinked, so even a crash leaves nothing on disk."""
    return sqlite3.connect("", check_same_thread=False)  # any thread may collect it


@contextmanager
def translate_disk_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UserError(f"Cannot write a temporary file: {error}. Set TMPDIR to a folder with room.") from None


class Spool(Generic[T]):
    """Records that are written once and read in that order, any number of times."""

    def __init__(self, record_type: type[T], records: Iterable[T], key: Callable[[T], str] = lambda _: "") -> None:
        self._decode = msgspec.msgpack.Decoder(record_type).decode
        self._database = open_temporary_database()
        weakref.finalize(self, self._database.close)
        encode = msgspec.msgpack.Encoder().encode
        with translate_disk_errors(), self._database:
            self._database.execute("CREATE TABLE spool (key TEXT, record BLOB)")
            pairs = ((key(record), encode(record)) for record in records)
            self._count = self._database.executemany("INSERT INTO spool VALUES (?, ?)", pairs).rowcount

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        for (record,) in self._database.execute("SELECT record FROM spool ORDER BY rowid"):
            yield self._decode(record)

    def iterate_groups(self) -> Iterator[Iterator[T]]:
        """Yield an iterator over the records of each key, in the order of the keys' first occurrence."""
        with translate_disk_errors():
            self._database.execute("CREATE INDEX IF NOT EXISTS by_key ON spool (key)")
        rows = self._database.execute(
            "SELECT head.rowid, member.record FROM spool head CROSS JOIN spool member ON member.key = head.key"
            " WHERE head.rowid = (SELECT MIN(rowid) FROM spool WHERE key = head.key) ORDER BY head.rowid, member.rowid"
        )
        for _, group in groupby(rows, itemgetter(0)):
            yield map(self._decode, map(itemgetter(1), group))
