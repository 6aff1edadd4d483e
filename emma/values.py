"""The base of everything that is stored, logged, signed or sent as JSON."""

from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


class Value(msgspec.Struct, frozen=True, omit_defaults=True):
    """Defaults are left out of the JSON, so a new field keeps old hashes and signatures valid.

    For the same reason a released default must never change.
    """


def to_json(value: object) -> Any:
    """Plain dicts and lists, as a JSON column or request body takes them."""
    return msgspec.json.decode(msgspec.json.encode(value))


def from_json(data: object, kind: type[T]) -> T:
    return msgspec.convert(data, kind)
