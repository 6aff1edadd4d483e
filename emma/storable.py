"""Refuses text that SQLite would store and PostgreSQL would not, so that any backup suits both."""

import re

from emma.errors import BadInput

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Unstorable(BadInput):
    def __init__(self, found: str, what: str) -> None:
        super().__init__(f"{what} holds {found}, which cannot be stored. Correct it and try again.")


def require_storable(value: object, what: str) -> None:
    if found := unstorable_in(value):
        raise Unstorable(found, what)


def unstorable_in(value: object) -> str | None:
    """Describe the first unstorable character in text, or in nested lists and dicts, if any."""
    if isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        return "a NUL character" if found[0] == "\0" else "bytes that are not Unicode text"
    if isinstance(value, list | tuple | dict):
        members = value.items() if isinstance(value, dict) else value
        return next(filter(None, map(unstorable_in, members)), None)
    return None
