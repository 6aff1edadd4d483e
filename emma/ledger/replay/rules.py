"""The table of rules, one for each kind of event that the log's order constrains."""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

from emma.ledger.entries import Entry
from emma.ledger.events.base import Event
from emma.ledger.replay.records import Benchmark

E = TypeVar("E", bound=Event)
Rule = Callable[[Benchmark, E, Entry], None]

RULES: dict[type[Event], Rule[Any]] = {}


def rule(function: Rule[E]) -> Rule[E]:
    """Apply this to events of its `event` argument's type. It checks first, then records."""
    RULES[get_type_hints(function)["event"]] = function
    return function
