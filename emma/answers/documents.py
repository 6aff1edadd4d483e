"""Any JSON object or list, stored as its text with sorted keys and no spaces."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from emma.answers.base import AnswerType, Items
from emma.answers.lists import decoded, read_objects

MAX_BYTES, DEEPEST = 100_000, 32


class JsonAnswers(AnswerType):
    name, title = "json", "a JSON object or list"
    takes_lists = True

    def description(self) -> tuple[str, Sequence[str]]:
        return "A JSON object or list, in JSON Lines with an id or as the text of a cell", ()

    def parse(self, value: Any) -> str:
        if (value := decoded(value)) == "":
            return "{}"
        if not isinstance(value, Mapping | list | tuple):
            raise ValueError('Give an object or a list, with double quotes: `{"a": [1, 2]}`.')
        if len(text := msgspec.json.encode(_plain(value, 0), order="sorted")) > MAX_BYTES:
            raise ValueError(f"Keep it within {MAX_BYTES:,} bytes.")
        return text.decode()

    def read_file(self, raw: bytes, ids: Iterable[str] | None) -> Items | None:
        return read_objects(raw, lambda answer: True)


def _plain(value: Any, depth: int) -> Any:
    """Copy a value, turning floats such as 1.0 into integers, since JSON has one kind of number."""
    if depth > DEEPEST:
        raise ValueError(f"Nest it at most {DEEPEST} deep.")
    if isinstance(value, Mapping):
        return {key: _plain(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, depth + 1) for each in value]
    return (
        int(value) if isinstance(value, float) and value % 1 == 0 and abs(value) < 2**53 else value
    )
