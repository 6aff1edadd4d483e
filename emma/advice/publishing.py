"""The one check of everything that teams are given: none of it may tell a held-out label.

Where models or code are run, it may not hold the held-out inputs either.

It finds mistakes, such as the wrong file or a forgotten column. It cannot stop someone who holds
the labels and sets out to hide them in a file. Its messages name files and columns, never a label.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from emma.advice.contents import Content, Listing, Unread, contents, plain_table
from emma.advice.copies import Likeness
from emma.advice.matching import (
    RowMatch,
    id_orders,
    name_pieces,
)
from emma.advice.search import Finding, LabelSearch, NamedColumns, label_columns
from emma.data import Dataset
from emma.errors import BadInput, Problem
from emma.problems import SHOWN, quote

TAKE_OUT = "Take it out of what is published."
_CONFIRM = Problem(
    "Nothing was published.",
    "Once you are sure that this gives no label away, tick “I have checked it myself” or pass "
    "--allow-unchecked.",
)
_SORTED_IDS = Problem(
    "Sorting the rows by id puts them in the order of their labels.",
    "Teams get the ids, so shuffle the rows and number them again.",
)


@dataclass(frozen=True)
class Findings:
    leaks: tuple[Problem, ...] = ()
    unchecked: tuple[Problem, ...] = ()  # what could not be read, or could not be cleared

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(self.leaks + other.leaks, self.unchecked + other.unchecked)

    def enforce(self, *, allow_unchecked: bool) -> None:
        """Raise `BadInput` for any leak, and for anything unchecked unless `allow_unchecked`."""
        if self.leaks:
            raise BadInput(self.leaks)
        if self.unchecked and not allow_unchecked:
            raise BadInput([*self.unchecked, _CONFIRM])


def check_rows(dataset: Dataset, others: Sequence[Dataset] = ()) -> Findings:
    """Check whether a dataset's ids or inputs give away its labels, or those of `others`."""
    ids, rows = NamedColumns(), np.arange(len(dataset.ids))
    ids.add("Each id", *name_pieces(dataset.ids))
    inputs = NamedColumns() if dataset.features is None else NamedColumns.of(dataset.features)
    findings = Findings()
    labels, orders = label_columns(dataset), id_orders(dataset.ids)
    if any(each.is_sorted_by(order, dataset.labels.groups) for each in labels for order in orders):
        findings = Findings(unchecked=(_SORTED_IDS,))
    for columns, remedy in (ids, "Teams get the ids, so use random ones."), (inputs, TAKE_OUT):
        found = [f for each in labels for f in columns.holding(each, RowMatch(rows, rows))]
        findings += _findings(((v, f"{says[0].upper()}{says[1:]}.") for v, says in found), remedy)
    found = list(inputs.holding_split(dataset.labels.marks, RowMatch(rows, rows)))
    findings += _findings(((v, f"In the inputs, {says}.") for v, says in found), TAKE_OUT)
    if dataset.features is not None:
        table = dataset.features.cast(pl.String).with_columns(id=dataset.ids)
        for other in others:
            found = list(LabelSearch(other).content(Content("", table)))
            findings += _findings(((v, f"In the inputs, {says}.") for v, says in found), TAKE_OUT)
    return findings


def check_files(
    secret: Sequence[Dataset], files: Iterable[tuple[str, bytes]], remedy: str = TAKE_OUT
) -> Findings:
    """Check files, each given by its name and content, against each of these held-out sets."""
    findings, searches = Findings(), [LabelSearch(dataset) for dataset in secret]
    for name, raw in files if searches else ():
        findings += _findings(_in_file(searches, name, raw), remedy)
    return findings


def without_repeats(secret: Sequence[Dataset], raw: bytes) -> tuple[bytes, int]:
    """A CSV file without the rows that repeat held-out ones, and their number.

    Every other line stays as it is. A file of another form is returned whole.
    """
    table = plain_table(raw)
    if table is None or not secret:
        return raw, 0
    rows = np.unique(np.concatenate([LabelSearch(each).repeats(table.frame) for each in secret]))
    lines = raw.splitlines(keepends=True)
    starts = np.append(table.lines - 1, len(lines))
    for row in rows:  # a quoted cell may span lines, so a row ends where the next starts
        lines[starts[row] : starts[row + 1]] = [b""] * (starts[row + 1] - starts[row])
    return b"".join(lines), len(rows)


def _in_file(searches: list[LabelSearch], name: str, raw: bytes) -> Iterator[Finding]:
    keeps_lists = any(answers.takes_lists for search in searches for answers in search.types)
    digests = any(search.secret_files for search in searches)
    for part in contents(raw, keeps_lists=keeps_lists, digests=digests):
        # A member's folders may be named after labels, so only its own name is given.
        member = part.path.rpartition("/")[2]
        place = f"{quote(member)} in {quote(name)}" if member else quote(name)
        if isinstance(part, Unread):
            yield Likeness.PERHAPS, f"{place} was not checked for labels: {part.why}."
            continue
        for search in searches:
            found = search.listing(part) if isinstance(part, Listing) else search.content(part)
            yield from ((likeness, f"In {place}, {says}.") for likeness, says in found)


def _findings(found: Iterable[Finding], remedy: str) -> Findings:
    def listed(wanted: Likeness, remedy: str) -> tuple[Problem, ...]:
        problems = [Problem(cause, remedy) for likeness, cause in distinct if likeness is wanted]
        more = len(problems) - SHOWN
        return (*problems[:SHOWN], *[Problem(f"{more:,} more are not listed.")] * (more > 0))

    distinct = dict.fromkeys(found)
    return Findings(listed(Likeness.COPY, remedy), listed(Likeness.PERHAPS, ""))
