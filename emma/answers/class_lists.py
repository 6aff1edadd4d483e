"""Finding a task's classes in its labels, and reading cells as indexes into them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace

from emma.answers.cells import Cells
from emma.answers.spelling import bare_value, class_finder, loose_key, strict_key, twins
from emma.data import Array
from emma.errors import BadInput
from emma.metrics import metrics_of
from emma.problems import Report, listing, quote, refusal
from emma.spec import Task

# A list of classes is public. With this many rows in each, it tells nothing of any one row.
MOST_INFERRED_CLASSES = 100
FEWEST_ROWS_PER_CLASS = 10
OPPOSITES = [("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("f", "t")]
OPPOSITES += [("negative", "positive"), ("neg", "pos")]
_MISSING = {"nan", "na", "n/a", "#n/a", "null", "none", "<na>", "?"}
_SAMPLE = 2000
_SET_BRACKETS = re.compile(r"""[\[\]{}()'"]""")
_SET_SEPARATORS = [re.compile(r"\s*[,;|+]\s*"), re.compile(r"\s+")]


def read_indexes(cells: Cells, task: Task, report: Report) -> Array:
    """Return each cell's index in the task's classes, and report empty cells and unknown answers.

    If the task accepts unknown answers, they get the index after the last class instead.
    """
    cells.flag_empty(report)
    find, (distinct, rows) = class_finder(task.classes), cells.texts
    places = np.array([find(text) if text else -1 for text in distinct], np.int32)
    if task.accepts_unknown:
        places[places < 0] = len(task.classes)
    indexes: Array = places[rows]
    if (places < 0).any():
        remedy = f"The classes are {listing(task.classes, len(task.classes), shown=12)}."
        unknown = (indexes < 0) & ~cells.texts.rows_with("")
        report.flag(unknown, cells, "{value} {row} is not one of the classes.", remedy)
    return indexes


def count_classes(labels: Cells) -> Counter[str]:
    """Count the rows of each class. Spellings such as 1 and 1.0 are counted under the shortest."""
    counts = labels.texts.counts()
    spelling: dict[str, str] = {}
    rows: Counter[str] = Counter()
    for text in sorted(counts, key=lambda text: (len(text), text)):
        rows[spelling.setdefault(strict_key(text), text)] += counts[text]
    return rows


def in_order(names: Collection[str], labels: Cells, task: Task) -> tuple[str, ...]:
    """Sort undeclared classes as scikit-learn does, since its probability columns have no names.

    Raise `BadInput` if a metric needs their order from lowest to highest, and that is not known.
    """
    classes = tuple(sorted(names))
    is_scale = len(names) > 2 and any(
        metric.needs_class_order for metric in metrics_of(replace(task, classes=classes))
    )
    if all(is_number(loose_key(name)) for name in names):
        by_value = tuple(sorted(names, key=lambda name: (float(loose_key(name)), name)))
        if not labels.sorts_as_text or by_value == classes:
            return by_value
    if is_scale:
        raise _unknown_order()
    return classes


def _unknown_order() -> BadInput:
    return refusal(
        "The metric depends on the order of the classes, which the labels do not give.",
        "Declare the classes, from the lowest to the highest.",
    )


def check_classes(task: Task, *, declared: bool) -> None:
    """Refuse classes that do not suit a metric, or that leave its positive class to a guess."""
    for metric in metrics_of(task):
        if len(task.classes) > 2 and not metric.takes_many_classes:
            raise refusal(
                f"{metric.name} scores one class against another, not among {len(task.classes)}.",
                "Choose macro_f1 or micro_f1, or make the labels 0 and 1.",
            )
        if len(task.classes) < metric.fewest_classes:
            cause = (
                f"With {len(task.classes)} classes, every answer would be right by {metric.name}."
            )
            raise refusal(cause, "Give a smaller number after the @.")
        is_open = len(task.classes) == 2 and not (declared or are_opposites(task.classes))
        if metric.needs_positive_class and is_open:
            raise refusal(
                f"{metric.name} depends on which of {listing(task.classes, 2)} is positive.",
                "Declare the classes, with the positive one last.",
            )


def are_opposites(classes: Collection[str]) -> bool:
    """Whether the names themselves say which is positive, as 0 and 1 do."""
    return sorted(map(loose_key, classes)) in map(sorted, OPPOSITES)


def is_run_of_numbers(names: Collection[str]) -> bool:
    """Whether the names are whole numbers with none left out, such as the grades 1 to 5."""
    values = [int(name) for name in names if re.fullmatch(r"-?[0-9]{1,3}", name)]
    return len(values) == len(names) > 0 and max(values) - min(values) == len(values) - 1


def positive_last(classes: Sequence[str]) -> tuple[str, ...]:
    backwards = tuple(map(loose_key, classes[::-1])) in OPPOSITES
    return tuple(classes[::-1] if backwards else classes)


def is_number(key: str) -> bool:
    return key.isascii() and key.removeprefix("-").replace(".", "", 1).isdigit()


def flag_slips(labels: Cells, report: Report) -> None:
    """Report labels that look like typing errors or missing values, not like real classes."""
    counts = labels.texts.counts()
    missing = [text for text in counts if text.casefold() in _MISSING]
    if missing and all(is_number(strict_key(text)) for text in counts.keys() - missing):
        cause = "The label {value} {row} marks a missing value."
        remedy = "Remove the row, or declare the classes."
        report.flag(labels.texts.rows_with(*missing), labels, cause, remedy)
    if len(counts) > MOST_INFERRED_CLASSES:
        return
    for group in twins(counts, lambda text: loose_key(text.removesuffix("."))):
        spellings = sorted((n, text) for text, n in counts.items() if strict_key(text) in group)
        (few, rare), (_, usual) = spellings[0], spellings[-1]
        if few < FEWEST_ROWS_PER_CLASS and few < counts[usual]:
            report.flag(
                labels.texts.rows_with(rare),
                labels,
                f"The label {{value}} {{row}} is ambiguous: other rows have {quote(usual)}.",
                "Declare the classes, with both if they differ, or leave answers open.",
            )


def refuse_label_sets(labels: Cells, remedy: str) -> None:
    """Raise `BadInput` if the labels look like sets of classes, such as `3 7`.

    Scored as one class, `3 7` would differ from `7 3`, and a prediction of `3` would earn nothing.
    """
    distinct = labels.texts.distinct
    if len(distinct) > _SAMPLE:  # by row, so that the sample does not depend on a hash table
        rows = labels.texts.codes[:: len(labels) // _SAMPLE]
        distinct = [distinct[code] for code in np.unique(rows)]
    texts = [_SET_BRACKETS.sub("", bare_value(text)).strip() for text in distinct]
    for separator in _SET_SEPARATORS:
        sets = [separator.split(text) for text in texts if text]
        several = [members for members in sets if len(members) > 1]
        alone = {members[0] for members in sets if len(members) == 1}
        # Most members of a set are also labels by themselves, or are all numbers, or a few members
        # make many labels. None of these holds for names such as `New York` or `very good`.
        made_up = sum(
            set(members) <= alone or all(map(str.isdigit, members)) for members in several
        )
        vocabulary = {member for members in several for member in members}
        if 2 * made_up > len(several) >= len(sets) / 10 or len(several) > 1.5 * len(vocabulary):
            raise refusal(
                "The labels look like sets: some hold several classes, with a mark or a space "
                "between them.",
                "Choose a set of labels as the answer (`--answer set`), with a metric such as "
                f"`micro_f1`. If each label is one answer that must match as a whole, {remedy}.",
            )
