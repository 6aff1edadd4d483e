"""The file behind `Holdout(path=...)`: a SQLite database of events, which is only ever added to.

SQLite supplies the lock between processes, and undoes a write that a kill has cut short. Events are
MessagePack. Each has a digest that also covers those before it, so that damage is noticed.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import msgspec

from emma.data import Predictions
from emma.errors import BadInput
from emma.holdout.events import Event
from emma.ledger.digests import pack, unpack

VERSION = 1
WAIT_SECONDS = 120  # for another process to finish its look
_APPLICATION = int.from_bytes(b"EMMA")
_CREATE = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE events (number INTEGER PRIMARY KEY, body BLOB NOT NULL, digest BLOB NOT NULL)",
    "CREATE TABLE predictions (event INTEGER PRIMARY KEY, packed BLOB NOT NULL)",
)
# No later digest covers the newest events, so their loss shows only in what they left behind.
_HAS_LOST_EVENTS = """
    SELECT (SELECT coalesce(max(event), 1) FROM predictions)
         > (SELECT coalesce(max(number), 0) FROM events)
"""
_decoder: msgspec.msgpack.Decoder[Event] = msgspec.msgpack.Decoder(Event)


class LooksFile:
    """A `Holdout`'s file of events. It is open, for `read` and `add`, only inside `locked`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()  # a notebook may change folder later
        self._connection: sqlite3.Connection | None = None
        self._newest = 0, b""  # the number and digest of the last event that was read or added
        self._committed = self._newest
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(0o600)  # it holds the secret split
        except OSError as error:
            raise BadInput(f"{self.path} cannot be made: {error.strerror}.") from None
        if not self.path.is_file():
            raise BadInput(f"{self.path} is a folder or a device. Give the name of a file.")

    @contextmanager
    def locked(self, *, writing: bool) -> Iterator[None]:
        """Open the file in a transaction: all that the block adds is stored, or none of it."""
        address = f"{self.path.as_uri()}?mode=rw"  # never make a deleted file anew
        try:
            with closing(
                sqlite3.connect(address, WAIT_SECONDS, isolation_level=None, uri=True)
            ) as self._connection:
                self._run("BEGIN IMMEDIATE" if writing else "BEGIN")
                self._check_format()
                yield
                self._run("COMMIT")
                self._committed = self._newest
        except sqlite3.Error as error:
            raise self._explained(error) from None
        finally:
            self._connection = None

    def read(self, *, from_start: bool) -> Iterator[tuple[Event, Callable[[], Predictions]]]:
        """Yield the events that are new to this process, each with a reader of its predictions."""
        number, digest = self._committed
        found = self._run("SELECT digest FROM events WHERE number = ?", number).fetchone()
        if number and found != (digest,):
            raise self._replaced()
        self._newest = (0, b"") if from_start else self._committed
        query = "SELECT number, body, digest FROM events WHERE number > ? ORDER BY number"
        for row in self._run(query, self._newest[0]).fetchall():
            if not isinstance(body := row[1], bytes) or self._next(body) != (row[0], row[2]):
                raise self._damaged()
            self._newest = self._next(body)
            try:
                event = _decoder.decode(body)
            except msgspec.DecodeError:  # it is as it was written, since its digest is right
                raise self._too_new() from None
            yield event, partial(self._predictions, row[0])

    def add(self, event: Event, predictions: Predictions | None = None) -> None:
        body = msgspec.msgpack.encode(event)
        _decoder.decode(body)  # what cannot be read back must never be written
        number, digest = self._newest = self._next(body)
        self._run("INSERT INTO events VALUES (?, ?, ?)", number, body, digest)
        if predictions is not None:
            # Floats hardly shrink, so they get only zlib's checksum.
            level = int(all(values.dtype.kind != "f" for values in predictions.values()))
            packed = zlib.compress(pack(predictions), level)
            self._run("INSERT INTO predictions VALUES (?, ?)", number, packed)

    def _next(self, body: bytes) -> tuple[int, bytes]:
        number, digest = self._newest
        return number + 1, hashlib.sha256(digest + body).digest()

    def _predictions(self, number: int) -> Predictions:
        row = self._run("SELECT packed FROM predictions WHERE event = ?", number).fetchone()
        try:
            return unpack(zlib.decompress(row[0]))
        except (TypeError, zlib.error):
            raise self._damaged() from None

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        assert self._connection is not None
        return self._connection.execute(statement, values)

    def _check_format(self) -> None:
        [application] = self._run("PRAGMA application_id").fetchone()
        [version] = self._run("PRAGMA user_version").fetchone()
        if not self.path.stat().st_size:
            for statement in _CREATE:
                self._run(statement)
        elif application != _APPLICATION:
            raise self._foreign()
        elif version > VERSION:
            raise self._too_new()
        elif self._run(_HAS_LOST_EVENTS).fetchone()[0]:
            raise self._damaged()

    def _explained(self, error: sqlite3.Error) -> BadInput:
        name = getattr(error, "sqlite_errorname", "")
        if not self.path.exists():
            return self._replaced()
        if name == "SQLITE_NOTADB":
            return self._foreign()
        if name.startswith("SQLITE_BUSY"):
            return BadInput(
                f"Another process has held {self.path} for {WAIT_SECONDS} seconds. "
                "Let it finish, and try again. No attempt was spent."
            )
        if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")):
            return BadInput(
                f"{self.path} cannot be used: {error}. Check that you may write to it and to its "
                "folder, and that the disk has room. No attempt was spent."
            )
        return self._damaged()

    def _foreign(self) -> BadInput:
        return BadInput(
            f"{self.path} is not a Holdout's file, or its start is damaged. It was left as it is. "
            "Give another path."
        )

    def _damaged(self) -> BadInput:
        return BadInput(
            f"{self.path} is damaged, so its count of looks cannot be trusted. Restore a copy."
        )

    def _too_new(self) -> BadInput:
        return BadInput(f"{self.path} was written by a newer version of EMMA. Upgrade to open it.")

    def _replaced(self) -> BadInput:
        return BadInput(
            f"{self.path} was deleted, moved or replaced while this Holdout was using it. "
            "Put it back, or make the Holdout again."
        )
