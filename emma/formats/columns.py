"""Which of a file's columns hold a task's predictions. Where two could, neither is guessed."""

import re
from collections.abc import Sequence

import polars as pl

from emma.formats import names
from emma.formats.answers import class_finder
from emma.formats.numbers import numbers_or_none
from emma.formats.problems import listing, quote, refusal
from emma.formats.spreadsheets import unescape_formula
from emma.formats.table import Table
from emma.spec import Task, TaskKind

SAMPLE = 200
_CLASS_PREFIX = re.compile(
    r"(?:p|probs?|proba|probability|pred|prediction|class|label|score)[ _:.(](.+?)\)?|[pX](\d+)",
    re.IGNORECASE,
)


def class_columns(columns: Sequence[str], task: Task, *, alone: bool) -> dict[int, str]:
    """The column of each class that has one: `cat`, `p_cat`, `task:cat` or a list's `p[0]`."""
    find = class_finder(task.classes)
    found: dict[int, str] = {}
    for column in columns:
        owner, name = _owner_and_class(unescape_formula(column), task, alone)
        if not alone and not names.matching(task.name, [owner]):
            continue
        place = name if isinstance(name, int) else find(name)
        if place < 0 and (bare := _CLASS_PREFIX.fullmatch(str(name))):
            place = find(bare[1] or bare[2])
        if place in found:
            both = listing([found[place], column], 2)
            raise refusal(f"Two columns stand for one class: {both}.", "Keep only one.")
        if place >= len(task.classes):
            raise refusal(f"The lists hold more values than the {len(task.classes)} classes.")
        if place >= 0:
            found[place] = column
    return found


def _owner_and_class(column: str, task: Task, alone: bool) -> tuple[str, str | int]:
    if alone and class_finder(task.classes)(column) >= 0:
        return "", column
    if column.startswith(f"{task.name}:"):
        return task.name, column[len(task.name) + 1 :]
    listed = re.fullmatch(r"(.*)\[(\d{1,4})\]", column)
    if listed and (names.is_value(listed[1]) or names.matching(task.name, [listed[1]])):
        return listed[1], int(listed[2])
    owner, colon, name = column.partition(":")
    return (owner, name) if colon else ("", column)


def task_column(columns: Sequence[str], task: Task) -> str:
    """In a file of several tasks, each column is named after its task."""
    for name in (task.name, f"{task.name} prediction", f"prediction {task.name}"):
        if len(matches := names.matching(name, columns)) == 1:
            return matches[0]
    raise refusal(f"The column for the task {quote(task.name)} is missing.", "Add it.")


def sole_column(table: Table, columns: Sequence[str], task: Task) -> str:
    if len(columns) == 1:
        return columns[0]
    candidates = [name for name in columns if names.is_prediction(name)]
    candidates = names.matching("prediction", candidates) or candidates
    if task.kind is TaskKind.PROBABILITY:
        probabilities = [name for name in columns if names.is_probability(name)]
        if all(table.frame[name].n_unique() <= 2 for name in candidates):
            candidates = list(dict.fromkeys(candidates + probabilities))
    if not candidates:
        # A copy of the labels may sit beside the predictions, so that name alone is not enough.
        named = [name for name in columns if name not in table.unnamed] or columns
        labels = names.matching(task.name, named) or [n for n in named if names.is_label(n)]
        like = table.frame[labels[0]] if labels else None
        candidates = [n for n in named if n in labels or _could_hold(table.frame[n], task, like)]
    if len(candidates) != 1:
        shown = candidates or columns
        cause = f"It is unclear which column holds the predictions: {listing(shown, len(shown))}."
        raise refusal(cause, "Keep only the right one, and name it `prediction`.")
    return candidates[0]


def _could_hold(cells: pl.Series, task: Task, like: pl.Series | None) -> bool:
    sample = cells.head(SAMPLE).drop_nulls()
    if sample.is_empty():
        return False
    if task.kind is not TaskKind.CLASS:
        numbers = numbers_or_none(sample)
        bounded = task.kind is TaskKind.PROBABILITY
        return numbers is not None and (not bounded or numbers.is_between(0, 1).all())
    if task.classes:
        return 2 * sum(class_finder(task.classes)(text) >= 0 for text in sample) > len(sample)
    return like is None or sample.is_in(like.head(SAMPLE).implode()).any()
