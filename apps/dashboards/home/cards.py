from collections.abc import Iterator
from dataclasses import dataclass

from django.template.defaultfilters import pluralize
from django.urls import reverse

from apps.benchmarks.models import Benchmark


@dataclass(frozen=True)
class Todo:
    text: str
    action: str
    url: str
    urgent: bool = False


@dataclass(frozen=True)
class Card:
    """One benchmark, as one role sees it."""

    benchmark: Benchmark
    subtitle: str
    facts: list[tuple[str, object]]
    todos: list[Todo]
    links: list[tuple[str, str]]


def page(name: str, benchmark: Benchmark) -> str:
    return reverse(name, args=[benchmark.slug])


def counted(count: int, noun: str, rest: str, action: str, url: str) -> Iterator[Todo]:
    """A to-do such as "2 flags to look at", or none."""
    if count:
        yield Todo(f"{count:,} {noun}{pluralize(count)} {rest}.", action, url)
