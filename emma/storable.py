"""Refuses text that SQLite would store and PostgreSQL would not, so that any backup suits both."""

import re

from emma.errors import BadInput

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Unstorable(BadInput):
    def __init__(self, character: str, what: str) -> None:
        found = "a NUL character" if character == "\0" else "bytes that are not Unicode text"
        super().__init__(f"{what} holds {found}, which cannot be stored. Correct it and try again.")


def require_storable(value: object, what: str) -> None:
    """Check text, or all the text in lists and dicts."""
    if isinstance(value, str):
        if found := _UNSTORABLE.search(value):
            raise Unstorable(found[0], what)
    elif isinstance(value, list | tuple | dict):
        for each in value.items() if isinstance(value, dict) else value:
            require_storable(each, what)
