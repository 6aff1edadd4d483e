"""The one owner-only SQLite file that holds all that the co-steward keeps."""

import fcntl
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from emma.errors import BadInput

T = TypeVar("T")

VERSION = 1
FILE = "journal.sqlite3"
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS entries (position INTEGER PRIMARY KEY, data BLOB, time TEXT);
    CREATE TABLE IF NOT EXISTS notes (position INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, content BLOB NOT NULL);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class Journal:
    """Settings, a copy of the log, the steward's own notes, and the custodian's `Store`."""

    def __init__(self, home: Path) -> None:
        self.home = home
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / FILE).touch(mode=0o600)  # SQLite gives its side files the same mode
        self._db = sqlite3.connect(home / FILE, timeout=60, isolation_level=None)
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise BadInput(f"{home / FILE} cannot be read: {error}.") from error
        if version > VERSION:
            raise BadInput(f"The journal has format {version}. Upgrade EMMA to read it.")
        # A look must be counted on disk before its answer leaves, even through a power cut.
        self._db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
        if not version:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other `emma steward` processes out. The lock is freed if its holder dies."""
        lock = self.home / "lock"
        lock.touch(mode=0o600)
        with lock.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def get(self, name: str, kind: type[T]) -> T | None:
        row = self._db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return None if row is None else msgspec.msgpack.decode(row[0], type=kind)

    def set(self, name: str, value: object) -> None:
        self._db.execute("REPLACE INTO settings VALUES (?, ?)", [name, _encode(value)])

    def unset(self, name: str) -> None:
        self._db.execute("DELETE FROM settings WHERE name = ?", [name])

    def entries(self, start: int) -> Iterator[tuple[bytes, datetime]]:
        """The stored entries from `start` on, each with the date that the steward gave it."""
        query = "SELECT data, time FROM entries WHERE position >= ? ORDER BY position"
        for data, time in self._db.execute(query, [start]):
            yield data, datetime.fromisoformat(time)

    def add_entries(self, start: int, entries: Iterable[tuple[bytes, datetime]]) -> None:
        rows = ((at, data, time.isoformat()) for at, (data, time) in enumerate(entries, start))
        self._db.executemany("INSERT INTO entries VALUES (?, ?, ?)", rows)

    def drop_entries(self, start: int) -> None:
        self._db.execute("DELETE FROM entries WHERE position >= ?", [start])

    def notes(self, start: int, kind: Any) -> list[Any]:
        query = "SELECT data FROM notes WHERE position > ? ORDER BY position"
        decoder = msgspec.msgpack.Decoder(kind)
        return [decoder.decode(data) for (data,) in self._db.execute(query, [start])]

    def add_note(self, note: object) -> None:
        self._db.execute("INSERT INTO notes (data) VALUES (?)", [_encode(note)])

    def holds(self, name: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM files WHERE name = ?", [name]).fetchone())

    def read(self, name: str) -> bytes:
        row = self._db.execute("SELECT content FROM files WHERE name = ?", [name]).fetchone()
        if row is None:
            raise FileNotFoundError(f"The journal has no {name}.")
        content: bytes = row[0]
        return content

    def write(self, name: str, content: bytes) -> None:
        self._db.execute("REPLACE INTO files VALUES (?, ?)", [name, content])

    def discard(self, name: str) -> None:
        self._db.execute("DELETE FROM files WHERE name = ?", [name])


def _encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value)
