"""How to read a labelled file, and the task that its labels then make."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import polars as pl

from emma.errors import BadInput
from emma.formats.answers import loose_key, numerals_among, strict_key, twins
from emma.formats.limits import MAX_CLASSES
from emma.formats.problems import Report, quote, refusal
from emma.metrics import get_metric
from emma.spec import Numerals, Task, TaskKind
from emma.values import Value

# A list of classes is public. With this many rows in each, it tells nothing of any one row.
MOST_INFERRED_CLASSES = 100
FEWEST_ROWS_PER_CLASS = 10
FEW_CLASSES = 20  # more, and mostly of one row each, are measurements that the list would publish
_MISSING = {"nan", "na", "n/a", "#n/a", "null", "none", "<na>", "?"}
_OPPOSITES = [("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("f", "t")]
_OPPOSITES += [("negative", "positive"), ("neg", "pos")]


class TaskPlan(Value, frozen=True):
    column: str | None  # None: the column that is named like a label
    metric: str
    classes: tuple[str, ...] = ()
    open_answers: bool = False
    weight: float = 1.0


class LabelPlan(Value, frozen=True):
    tasks: tuple[TaskPlan, ...]
    id_column: str | None = None
    group: str | None = None
    environment: str | None = None
    time: str | None = None
    features: tuple[str, ...] = ()


def make_task(name: str, plan: TaskPlan, cells: pl.Series, report: Report) -> Task:
    metric = get_metric(plan.metric)
    classes = tuple(name.strip() for name in plan.classes)
    _check(plan, classes, metric.kind)
    verbatim, numerals = False, Numerals.ANY
    if metric.kind is not TaskKind.NUMBER and not classes:
        counts = dict(cells.drop_nulls().alias("label").value_counts().iter_rows())
        if not plan.open_answers:
            _flag_slips(counts, cells, report)
            classes = _infer_classes(counts, metric.kind)
        if not classes:
            verbatim, numerals = bool(twins(counts)), numerals_among(counts)
    if metric.kind is TaskKind.PROBABILITY:
        classes = positive_last(classes)
    return Task(name, metric.kind, metric.name, classes, plan.weight, verbatim, numerals)


def positive_last(classes: Sequence[str]) -> tuple[str, ...]:
    backwards = tuple(map(loose_key, classes[::-1])) in _OPPOSITES
    return tuple(classes[::-1] if backwards else classes)


def _check(plan: TaskPlan, classes: tuple[str, ...], kind: TaskKind) -> None:
    if not (math.isfinite(plan.weight) and plan.weight > 0):
        raise BadInput(f"A task's weight must be above zero, not {plan.weight}.")
    if plan.open_answers and (classes or kind is not TaskKind.CLASS):
        raise BadInput(
            "Open answers need a metric of classes, such as accuracy, and no class list."
        )
    if not classes:
        return
    if kind is TaskKind.NUMBER:
        raise BadInput(f"{plan.metric} scores numbers, so it takes no classes.")
    if not 2 <= len(classes) <= MAX_CLASSES or "" in classes or len(set(classes)) < len(classes):
        raise BadInput(f"Give 2 to {MAX_CLASSES:,} classes, each named once.")


def _flag_slips(counts: dict[str, int], cells: pl.Series, report: Report) -> None:
    """A missing value or a slip of the hand must not become a class of its own unnoticed."""
    missing = [text for text in counts if text.casefold() in _MISSING]
    if missing and all(_is_number(strict_key(text)) for text in counts.keys() - missing):
        cause = "The label {value} {row} marks a missing value."
        report.flag(cells.is_in(missing), cells, cause, "Remove the row, or declare the classes.")
    if len(counts) > MOST_INFERRED_CLASSES:
        return
    for group in twins(counts, lambda text: loose_key(text.removesuffix("."))):
        spellings = sorted((n, text) for text, n in counts.items() if strict_key(text) in group)
        (few, rare), (_, usual) = spellings[0], spellings[-1]
        if few < FEWEST_ROWS_PER_CLASS and few < counts[usual]:
            report.flag(
                cells == rare,
                cells,
                f"The label {{value}} {{row}} is ambiguous: other rows have {quote(usual)}.",
                "Declare the classes, with both if they differ, or leave answers open.",
            )


def _infer_classes(counts: dict[str, int], kind: TaskKind) -> tuple[str, ...]:
    spelling: dict[str, str] = {}
    rows: Counter[str] = Counter()
    for text in sorted(counts, key=lambda text: (len(text), text)):
        rows[spelling.setdefault(strict_key(text), text)] += counts[text]
    if kind is TaskKind.CLASS:
        listed = 2 <= len(rows) <= MOST_INFERRED_CLASSES
        public = listed and min(rows.values()) >= FEWEST_ROWS_PER_CLASS
        return _in_order(rows) if public else ()
    if len(rows) == 1:
        for pair in _OPPOSITES:
            if loose_key(next(iter(rows))) in pair:
                return pair
    remedy = "Declare the classes, or choose another metric."
    if not 2 <= len(rows) <= MAX_CLASSES:
        cause = f"Probabilities need 2 to {MAX_CLASSES:,} classes, but the labels have"
        raise refusal(f"{cause} {len(rows):,}.", remedy)
    if len(rows) > max(FEW_CLASSES, rows.total() / 2):
        cause = f"The labels do not look like classes: {len(rows):,} values in {rows.total():,}"
        raise refusal(f"{cause} rows.", remedy)
    return _in_order(rows)


def _is_number(key: str) -> bool:
    return key.isascii() and key.removeprefix("-").replace(".", "", 1).isdigit()


def _in_order(names: Collection[str]) -> tuple[str, ...]:
    """As scikit-learn orders them, since its columns of probabilities come with no names."""
    if all(_is_number(loose_key(name)) for name in names):
        return tuple(sorted(names, key=lambda name: (float(loose_key(name)), name)))
    return tuple(sorted(names))
