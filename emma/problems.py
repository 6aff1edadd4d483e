"""Collects what is wrong with a file, so that its sender hears all of it at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from emma.errors import BadInput, BadScorer, Problem, TooLarge

if TYPE_CHECKING:  # `Holdout` runs without polars, and `emma submit` starts without NumPy
    import polars as pl

    from emma.data import Array

SHOWN = 5
MOST_PROBLEMS = 60
LONGEST_QUOTE = 60


def printable(text: str, keep: str = "") -> str:
    """Put a space for each line break or control character, except for those to `keep`."""
    return "".join(c if c.isprintable() or c in keep else " " for c in text)


def escaped(text: str, keep: str = "") -> str:
    """Escape unprintable characters other than `keep`, so that a terminal only displays them."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def quote(text: object) -> str:
    """Quote a user's text, shortened and made safe to print in a terminal."""
    whole = str(text)
    shown = escaped(whole[:LONGEST_QUOTE])
    return f"`{shown}…`" if len(whole) > LONGEST_QUOTE else f"`{shown}`"


def listing(items: Iterable[object], count: int, shown: int = SHOWN) -> str:
    more = f" and {count - shown:,} more" if count > shown else ""
    return ", ".join(map(quote, islice(items, shown))) + more


@dataclass
class Report:
    """Collects the problems in the rows of one table or array."""

    lines: Array | None = None
    ids: pl.Series | None = None
    problems: list[Problem] = field(default_factory=list)

    def add(self, cause: str, remedy: str = "") -> None:
        self.problems.append(Problem(cause, remedy))

    def flag(self, bad: Array | pl.Series, cells: Any, cause: str, remedy: str) -> None:
        """Report the first rows where `bad` holds, and count the rest.

        `cause` may hold `{value}`, and `{row}`, which becomes "for id `x`".
        """
        if not bad.any():
            return
        mask = bad.fill_null(False).to_numpy() if hasattr(bad, "fill_null") else bad
        [rows] = mask.ravel().nonzero()
        for row in rows[:SHOWN].tolist():
            row_id = None if self.ids is None else self.ids[row]
            place = f"in row {row + 1}" if row_id is None else f"for id {quote(row_id)}"
            text = cause.replace("{row}", place, 1).replace("{value}", quote(cells[row]), 1)
            line = None if self.lines is None else int(self.lines[row]) or None
            self.problems.append(Problem(text, remedy, line, row_id and row_id[:200]))
        if len(rows) > SHOWN:
            self.add(f"The same holds for {len(rows) - SHOWN:,} more of the rows.")

    @contextmanager
    def collecting(self, prefix: str = "") -> Iterator[None]:
        """Add any `BadInput` that the block raises to the report, and carry on."""
        start = len(self.problems)
        try:
            yield
        except (TooLarge, BadScorer):
            raise
        except BadInput as error:
            self.problems += error.problems
        self.problems[start:] = [replace(p, cause=prefix + p.cause) for p in self.problems[start:]]

    def raise_any(self) -> None:
        if (extra := len(self.problems) - MOST_PROBLEMS) > 0:
            self.problems[MOST_PROBLEMS:] = [Problem(f"{extra:,} more problems are not listed.")]
        if self.problems:
            raise BadInput(self.problems)


def empty_file() -> BadInput:
    return refusal("The file is empty.", "Send one row for each id.")


def refusal(cause: str, remedy: str = "", line: int | None = None) -> BadInput:
    return BadInput([Problem(cause, remedy, line)])
