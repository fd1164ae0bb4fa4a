"""A disk cache of parses and vectors, which take minutes to compute and never change. It stores no text."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from platformdirs import user_cache_path

CACHE_DIRECTORY_VARIABLE = "CROWDGOLD_CLASSIFIER_CACHE"
MAX_ENTRY_COUNT = 600_000  # about 2 GB of vectors; the oldest are evicted

logger = logging.getLogger(__name__)


class FeatureCache:
    """`namespace` identifies all that the values depend on besides their key. A cache failure only costs time."""

    def __init__(self, namespace: object) -> None:
        self._salt = hashlib.blake2b(repr(namespace).encode()).digest()
        self._path = (
            Path(os.environ.get(CACHE_DIRECTORY_VARIABLE) or user_cache_path("crowdgold")) / "classifier.sqlite3"
        )
        self._broken = False

    def read_entries(self, keys: Sequence[object]) -> Iterator[tuple[int, bytes]]:
        """Yield the index and value of each of `keys` that is cached."""
        try:
            with closing(self._open_database()) as database:
                database.execute("BEGIN")
                for index, key in enumerate(keys):
                    for (value,) in database.execute("SELECT value FROM entries WHERE key = ?", [self._hash_key(key)]):
                        yield index, value
        except (OSError, sqlite3.Error) as error:
            self._disable_writes(error)

    def write_entries(self, entries: Iterable[tuple[object, bytes]]) -> None:
        if self._broken:
            return
        try:
            with closing(self._open_database()) as database, database:
                rows = ((self._hash_key(key), value) for key, value in entries)
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
                database.execute("DELETE FROM entries WHERE rowid <= last_insert_rowid() - ?", [MAX_ENTRY_COUNT])
        except (OSError, sqlite3.Error) as error:
            self._disable_writes(error)

    def _open_database(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=30)
        database.executescript(
            "PRAGMA page_size = 32768; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)"
        )
        return database

    def _hash_key(self, key: object) -> bytes:
        return hashlib.blake2b(repr(key).encode(), digest_size=16, key=self._salt).digest()

    def _disable_writes(self, error: Exception) -> None:
        self._broken = True
        logger.warning("Going on without the cache %s: %s", self._path, error)
