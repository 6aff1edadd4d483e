"""Finds the columns that hold a task's predictions, and the class of each column of probabilities.

A column is taken only if the sender names it, it has the sample file's name, or it is the only one
besides the id. In any other case the file is refused, and the choices are listed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from emma.answers import answer_type
from emma.answers.spelling import class_finder
from emma.errors import BadInput, Problem
from emma.formats import names
from emma.formats.spreadsheets import unescape_formula
from emma.problems import listing, quote, refusal
from emma.spec import Task

MOST_CHOICES = 200
_LISTED = re.compile(r"(.*)\[(\d{1,4})\]")
_WORD_BREAK = re.compile(r"[ _:.(]+|-(?!\d)|(?<=[a-z])(?=[A-Z])|(?<=^[pqX])(?=\d)")
_MEANS_PROBABILITY = re.compile(
    r"((p|probs?|proba|probability|pred|prediction|predicted|score|class|label|is|of|x)\b ?)*"
)
_NEGATION = "no|non|not|neg|negative|false"
_FIRST_PLACE = re.compile(r"(?<!\d)(?<!\d )0$|\bzero\b")  # as in `proba_0`, whatever the classes


def gives_probabilities(task: Task) -> bool:
    return bool(task.classes) and answer_type(task).graded


def choose_columns(
    columns: Sequence[str], task: Task, *, named: str = "", alone: bool = True
) -> list[str]:
    """Return the task's column of predictions, or one for each class in the classes' order.

    `columns` leaves out the id. `named` is the sender's choice. `alone` is false if the file holds
    other tasks too.
    """
    parts = answer_type(task).columns
    sets = _class_sets(columns, task) if parts else {}
    needs_set = bool(parts) and None not in answer_type(task).placeholders()
    options = [] if needs_set else [(name, [name]) for name in columns]
    for stem, found in sets.items():
        # Of two classes, `task:class` alone is enough.
        if len(found) == len(parts) or not (alone or needs_set):
            options.append((stem, [name for place in sorted(found) for name in found[place]]))

    if named:
        wanted = names.matching(named, (name for name, _ in options))
        taken = [option for name, option in options if name in wanted]
    else:
        keys = {names.name_key("prediction" if alone else task.name)}
        keys |= {""} if alone and needs_set else set()  # the sample file has the bare classes
        taken = [option for name, option in options if names.name_key(name) in keys]
        taken = taken or (_only_option(options, columns, needs_set) if alone else [])
    if len(taken) == 1:
        return _checked(taken[0], task)
    if needs_set and not (taken or (alone and options)):
        raise _missing_classes(sets, task, alone)
    if not alone:
        fault = "is there twice" if taken else "is missing"
        raise refusal(f"The column for the task {quote(task.name)} {fault}.", "Give it once.")
    choices = [name for name, _ in options if name] if needs_set else columns
    raise unclear(choices, named if not taken else "")


def class_columns(columns: Sequence[str], task: Task) -> list[str]:
    """The columns in the classes' order, if each is named after one class. Otherwise none."""
    places = {place: column for column in columns for _, place in islice(_splits(column, task), 1)}
    count = len(answer_type(task).columns)
    is_whole = len(columns) == count and sorted(places) == list(range(count))
    return [places[place] for place in sorted(places)] if is_whole else []


def _only_option(
    options: list[tuple[str, list[str]]], columns: Sequence[str], needs_set: bool
) -> list[list[str]]:
    """The option that takes up every column, or the one set of columns that could be meant."""
    if needs_set and len(options) == 1 and not names.is_label(options[0][0]):
        return [options[0][1]]
    return [option for _, option in options if len(option) == len(columns)]


def unclear(choices: Sequence[str], named: str = "") -> BadInput:
    if not choices:
        return refusal("The file has ids but no predictions.", "Add a column `prediction`.")
    cause = "It is unclear which column holds the predictions"
    if named:
        cause = f"No column of predictions is named {quote(named)}. The choices are"
    remedy = (
        "Choose it in the upload form, with `--prediction-column`, or with `prediction_column` in "
        "the API. Or start from the sample file."
    )
    cause += f": {listing(choices, len(choices), shown=20)}."
    return BadInput([Problem(cause, remedy, choices=tuple(choices[:MOST_CHOICES]))])


def is_first_class(column: str, task: Task) -> bool:
    """Whether a two-class task's only column is the first class's probability, going by its name.

    A name that only hints at the first class is refused, since a mistake would invert the score.
    """
    if names.name_key(column) in ("prediction", names.name_key(task.name)):
        return False
    for stem, place in _splits(column, task):
        is_plain = stem == task.name or _MEANS_PROBABILITY.fullmatch(names.name_key(stem))
        # pandas calls any column that has no name 0, and `pred_0` may be the first fold.
        if is_plain and (place == 1 or (place == 0 and not column[-1].isdigit())):
            return place == 0
    words = names.name_key(column)
    first, second = (re.escape(names.name_key(name) or name) for name in task.classes)
    if not re.search(rf"\b{second}\b", names.name_key(task.classes[0])):
        words = re.sub(rf"\b{second}\b", "", words)
    hints = rf"\b((p|prob)?{first}(s|prob)?|{_NEGATION}|(no[nt]|[iu]n){second})\b"
    is_short_for_first = any(
        len(word) > 2 and first.startswith(word) and not second.startswith(word)
        for word in words.split()
        if not _MEANS_PROBABILITY.fullmatch(word)
    )
    is_numbered_first = column != "0" and _FIRST_PLACE.search(words)
    names_first = any(place == 0 for _, place in islice(_splits(column, task), 1))
    if re.search(hints, words) or is_short_for_first or is_numbered_first or names_first:
        raise refusal(
            f"The column {quote(column)} is ambiguous: it could be either class's probability.",
            f"Give that of {quote(task.classes[1])}, in a column named `prediction`.",
        )
    return False


def _class_sets(columns: Sequence[str], task: Task) -> dict[str, dict[int, list[str]]]:
    """Columns that name a class, by the rest of their name and then by the class's place."""
    sets: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for column in columns:
        if split := next(_splits(column, task), None):
            sets[split[0]][split[1]].append(column)
    return sets


def _splits(column: str, task: Task) -> Iterator[tuple[str, int]]:
    """The ways to read a name as a stem and a class: `cat`, `p_cat`, `cat_prob` or `p[0]`."""
    name = re.sub(r"^X\.(?=\d)", "X_-", unescape_formula(column))  # R writes -1 as `X.1`
    parts = [("", name)]
    if name.startswith(f"{task.name}:"):
        parts.append((task.name, name[len(task.name) + 1 :]))
    breaks = list(_WORD_BREAK.finditer(name[:200]))[:10]
    parts += [(name[: at.start()], name[at.end() :].removesuffix(")")) for at in breaks]
    parts += [(name[at.end() :], name[: at.start()]) for at in reversed(breaks)]
    listed, find = _LISTED.fullmatch(name), class_finder(answer_type(task).columns)
    if listed and find(name) < 0:
        yield listed[1], int(listed[2])
        return
    for stem, text in parts:
        if (place := find(text)) >= 0 or (place := find(text.replace("_", " "))) >= 0:
            yield stem, place


def _checked(columns: list[str], task: Task) -> list[str]:
    if len(columns) > 1 and not class_columns(columns, task):
        part = "class" if task.classes else "quantile"
        cause = f"The columns {listing(columns, len(columns))} do not give each {part} once."
        raise refusal(cause, f"Keep one for each {part}.")
    metric = answer_type(task).metric
    if len(columns) == 1 and (why := metric.unfit_column(columns[0])):
        cause = f"The column {quote(columns[0])} does not fit {metric.name}: {why}."
        raise refusal(cause, "Give the right values in a column named `prediction`.")
    return columns


def _missing_classes(sets: dict[str, dict[int, list[str]]], task: Task, alone: bool) -> BadInput:
    own = [found for stem, found in sets.items() if alone or names.matching(task.name, [stem])]
    found = max(own, key=len, default={})
    parts, plural = answer_type(task).columns, "classes" if task.classes else "quantiles"
    missing = [name for place, name in enumerate(parts) if place not in found]
    if not missing:
        return refusal(f"The lists hold more values than the {len(parts)} {plural}.")
    return refusal(
        f"Columns are missing for the {plural} {listing(missing, len(missing), shown=12)}.",
        "Give each a column, named as in the sample file.",
    )
