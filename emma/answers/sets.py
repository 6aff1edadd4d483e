"""A set of labels for each row, stored as a sorted tuple. Order, repeats and case do not count."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from emma.answers.cells import Cells
from emma.answers.lists import ListType, flag_other_names, members, with_vocabulary
from emma.answers.spelling import loose_key, strict_key, twins
from emma.data import Array, ragged
from emma.problems import Report
from emma.spec import Task

MOST_MEMBERS, LONGEST_NAME = 10_000, 500
_MISSING = ("na", "nan", "<na>", "none", "null")


@lru_cache(1 << 16)
def _key(name: str, verbatim: bool) -> str:
    key = strict_key if verbatim else loose_key
    while (simpler := key(name)) != name:  # so that a stored name reads as itself
        name = simpler
    return name


class SetAnswers(ListType):
    name, title = "set", "a set of labels"

    def description(self) -> tuple[str, Sequence[str]]:
        phrase = f"A set of labels, {self.how_written}"
        return f"{phrase}, from" if self.task.vocabulary else phrase, self.task.vocabulary

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        task = super().declare(labels, report, open_answers=open_answers, public=public)
        names: list[str] = []
        for value in labels.values():
            with suppress(ValueError):  # `read_labels` reports it
                names += members(value, task.separators)
        task = replace(task, verbatim=bool(twins(set(names))))
        return with_vocabulary(task, (_key(name, task.verbatim) for name in names))

    def parse(self, value: Any) -> tuple[str, ...]:
        names = members(value, self.task.separators)
        if len(names) > MOST_MEMBERS or max(map(len, names), default=0) > LONGEST_NAME:
            raise ValueError(
                f"Give a row at most {MOST_MEMBERS:,} labels, of up to {LONGEST_NAME} characters."
            )
        keys = {_key(name, self.task.verbatim) for name in names} - {""}
        if len(names) > 2 and keys <= {"0", "1"}:
            raise ValueError("Name the labels that apply, and do not give 0 or 1 for each.")
        return tuple(sorted(keys))

    def read_predictions(self, columns: Sequence[Cells], report: Report) -> Array:
        predictions = super().read_predictions(columns, report)
        self.flag_lost_zeros(predictions, report)
        flag_other_names(self.task, predictions, report)
        if self.task.vocabulary:  # as R and pandas write a missing value
            missing = {(name,) for name in _MISSING if name not in self.task.vocabulary}
            rows = np.fromiter((row in missing for row in predictions), bool)
            remedy = "For an empty set, leave the cell empty."
            report.flag(rows, columns[0], "{value} {row} is not a label.", remedy)
        return predictions

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        """Also accept scikit-learn's matrix of 0 and 1, in which a column's number is the label."""
        values = values.toarray() if hasattr(values, "toarray") else values
        if getattr(values, "ndim", 1) == 2 and np.isin(values := np.asarray(values), (0, 1)).all():
            values = ragged(np.flatnonzero(row).tolist() for row in values)
        return super().cells_of(values, role)

    def strata(self, labels: Array) -> Array:
        """Each row's rarest label, so that every part gets its share of it."""
        if not self.task.vocabulary:
            return super().strata(labels)
        names, counts = np.unique(list(chain(*labels)), return_counts=True)
        rarity = {name: at for at, name in enumerate(names[np.argsort(counts, stable=True)])}
        return np.array([min(map(rarity.__getitem__, row), default=len(names)) for row in labels])
