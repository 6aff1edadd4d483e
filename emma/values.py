"""The base of everything that is stored, logged, signed or sent as JSON."""

from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


class Value(msgspec.Struct, frozen=True, omit_defaults=True):
    """A frozen record. Its JSON omits defaults, so a new field keeps old signatures valid.

    For the same reason, a released default must never change.
    """


def to_json(value: object) -> Any:
    """Convert a value to plain dicts and lists, for a JSON column or a request's body."""
    return msgspec.json.decode(msgspec.json.encode(value))


def from_json(data: object, kind: type[T]) -> T:
    return msgspec.convert(data, kind)
