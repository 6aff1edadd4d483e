"""An installation's folder, and the locks, keys and address that its processes share there."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emma.disk import replacing


def home() -> Path:
    """`EMMA_HOME`, or the user's own data folder. It may not exist yet."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return Path(os.environ.get("EMMA_HOME") or f"{data}/emma").expanduser().resolve()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Hold the named lock, waiting for other processes first. It is freed if its holder dies."""
    import fcntl  # here, since Windows has none, and the light install asks where the home is

    with (home() / f"{name}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def last_address() -> str:
    """Return the URL that `emma up` last served. Other commands use it in the links they print."""
    path = home() / "address"
    return path.read_text().strip() if path.exists() else ""


def remember_address(url: str) -> None:
    if url != last_address():
        with replacing(home() / "address") as file:
            file.write(url.encode())


def parse_keys(text: str) -> list[bytes]:
    """Parse a key and any that replaced it, as comma-separated hex. Return [] if malformed."""
    keys = [key.strip() for key in text.split(",")]
    is_valid = all(re.fullmatch("[0-9a-fA-F]{64}", key) for key in keys)
    return [bytes.fromhex(key) for key in keys] if is_valid else []


def stored_key(name: str) -> str:
    """Return the key in hex. The first process that asks for it makes it, from 32 random bytes."""
    path = home() / "keys" / name
    if not path.exists():
        with locked("keys"):
            if not path.exists():
                with replacing(path) as file:
                    file.write(secrets.token_hex(32).encode())
    return path.read_text().strip()
