"""The folder that holds all of an installation's state."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

PARTIAL = ".partial-"  # starts the name of a file that is still being written


def home() -> Path:
    """`EMMA_HOME`, or the user's own data folder. It may not exist yet."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return Path(os.environ.get("EMMA_HOME") or f"{data}/emma").expanduser().resolve()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Wait until no other process holds the lock. The system frees it if its holder dies."""
    with (home() / f"{name}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write an owner-only file that appears whole and durable, or not at all."""
    _make_folder(path.parent)
    with NamedTemporaryFile(dir=path.parent, prefix=PARTIAL, delete=False) as draft:
        try:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    _sync(path.parent)


def last_address() -> str:
    """Where `emma up` last served from this folder, for the other commands to link to."""
    path = home() / "address"
    return path.read_text().strip() if path.exists() else ""


def remember_address(url: str) -> None:
    if url != last_address():
        with replacing(home() / "address") as file:
            file.write(url.encode())


def stored_key(name: str) -> str:
    """32 random bytes in hex, made once however many processes start together."""
    path = home() / "keys" / name
    if not path.exists():
        with locked("keys"):
            if not path.exists():
                with replacing(path) as file:
                    file.write(secrets.token_hex(32).encode())
    return path.read_text().strip()


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """A new name survives a power cut only once its folder is on disk too."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
