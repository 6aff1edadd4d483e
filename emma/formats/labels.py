"""Reads a labelled file as its plan says."""

import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl
from msgspec import structs

from emma.answers import answer_type
from emma.data import Array, Dataset, Labels
from emma.errors import BadInput
from emma.formats import names
from emma.formats.columns import gives_probabilities
from emma.formats.header import Hints
from emma.formats.ids import check_ids, label_id_column, no_ids
from emma.formats.marks import IGNORED, marks_in, read_marks, usage_column
from emma.formats.numbers import FileCells, numbers_or_none
from emma.formats.plan import LabelPlan, make_task, takes_plain_mean, with_columns_spelt_out
from emma.formats.reader import read_only_file, read_own_format, unpack
from emma.formats.references import read_references
from emma.formats.table import LIST, Table, noting_encoding
from emma.formats.weights import read_weights
from emma.metrics import metrics_of
from emma.problems import Report, listing, quote, refusal
from emma.spec import SOLE_TASK, Spec

MOST_ENVIRONMENTS = 1_000
MOST_SCORER_RUNS = 30  # for one score
_WEIGHT = re.compile(r"((sample|row|instance|case|example|event|obs) ?)?(weights?|wt|wgt)")
_NO_VALUE = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None"]


def read_labels(raw: bytes, plan: LabelPlan, *, to_publish: bool = False) -> Dataset:
    """Read a labelled file as a dataset, or raise `BadInput`.

    `to_publish` also refuses ids and classes that the file's encoding may have garbled. Without it,
    those are noticed later, when the predictions fail to match them.
    """
    table, hints = read_labelled_table(raw, plan)
    with noting_encoding(table.is_unicode):
        return _dataset(table, plan, hints, to_publish)


def read_labelled_table(raw: bytes, plan: LabelPlan) -> tuple[Table, Hints]:
    """The file's cells in any form that the plan's answers may take, and the hints for it."""
    hints = Hints(frozenset(map(names.name_key, _asked_columns(plan))))
    files, types = unpack(raw), [answer_type(task.draft()) for task in plan.tasks]
    hints = hints.for_answers(types)
    table = read_own_format(files, types[0]) or read_references(files, hints)
    return table or read_only_file(files, hints), hints


def _dataset(whole: Table, plan: LabelPlan, hints: Hints, to_publish: bool) -> Dataset:
    plan = with_columns_spelt_out(plan, whole.columns)
    found = _find_columns(whole, _asked_columns(plan))
    table, parts = _take_parts(whole, plan, found)
    id_column = found[plan.id_column] if plan.id_column else _id_column(table, found)
    targets = [
        found[task.column]
        if task.column
        else _label_column(table, {id_column, *found.values()}, hints.takes_lines)
        for task in plan.tasks
    ]
    features = list(dict.fromkeys(found[name] for name in plan.features)) or [*table.inputs]
    used = {name: table.cells(name) for name in (id_column, *targets, *found.values())}
    _check_roles(targets, [id_column, *features], found.get(plan.environment or ""))
    _check_header(table, used[targets[0]], hints)
    _refuse_unused_weights(table, used)

    ids = used[id_column].alias("id")
    report = Report(table.lines, ids, list(table.problems))
    check_ids(ids, report)
    tasks, values, sources = [], {}, []
    for task_plan, column in zip(plan.tasks, targets, strict=True):
        name = column if len(targets) > 1 else SOLE_TASK
        cells = FileCells(used[column], table.separator)
        with report.collecting():
            tasks.append(task := make_task(name, task_plan, cells, report))
            values[name] = answer_type(task).read_labels(cells, report)
            sources.append(f"labels from {quote(column)}")
            sources[-1] += "".join(
                f" with {key.replace('_', ' ')} {quote(task.option(key))}"
                for key, value in task_plan.draft().options
                if task.option(key) != value
            )
            needs_positive = any(metric.needs_positive_class for metric in metrics_of(task))
            if (needs_positive or gives_probabilities(task)) and len(task.classes) == 2:
                sources[-1] += f" with {quote(task.classes[1])} as the positive class"
            # Garbled text would fail to match the declared classes, or else the predictions.
            # With probabilities that is too late, since the spelling decides the classes' order.
            is_checked_later = task.classes and not (to_publish or gives_probabilities(task))
            if not (task_plan.classes or is_checked_later):
                table.flag_garbled(column, "label", report)
    for column in used:
        if column not in targets and (to_publish or column != id_column):
            table.flag_garbled(column, "text", report)
    for name in [*features, *values] if to_publish and not table.is_unicode else ():
        if not name.isascii():
            report.add(f"The name {quote(name)} would be published, and may be garbled.")
    groups = environments = times = weights = marks = None
    environment_names: tuple[str, ...] = ()
    if plan.group:
        groups, _ = read_categories(table.frame[found[plan.group]], "group", report)
    if plan.environment:
        environments, environment_names = _environments(
            table.frame[found[plan.environment]], report
        )
    if plan.time:
        from emma.formats.times import read_times  # dateutil is slow to import

        times = read_times(table.frame[found[plan.time]], report)
    if plan.weight:
        weights = read_weights(FileCells(used[found[plan.weight]], table.separator), tasks, report)
        sources.append(f"weights from {quote(found[plan.weight])}")
    if parts is not None and (to_publish or plan.split):
        marks = read_marks(parts, groups, report)
        sources.append(f"the split from {quote(parts.name)}")
    runs = sum(bool(task.scorer) for task in plan.tasks) * max(len(environment_names), 1)
    if runs > MOST_SCORER_RUNS:
        cause = f"The scorer would run {runs:,} times a score: for each task in each environment."
        report.add(cause, f"The most is {MOST_SCORER_RUNS}. It can be given groups instead.")
    report.raise_any()
    ignored = len(whole) - len(table)
    left_out = f" {ignored:,} more are marked `Ignored`, and are left out." if ignored else ""
    spec = Spec(
        tuple(tasks), environment_names, ignored, table.in_order, weighted=bool(plan.weight)
    )
    return Dataset(
        structs.replace(spec, plain_mean=takes_plain_mean(plan, spec)),
        ids.rechunk(),
        Labels(values, groups, environments, times, weights, marks),
        _features(table, features) if features else None,
        table.describe(id_column, sources) + left_out,
        label_columns=tuple(targets),
    )


def _take_parts(
    table: Table, plan: LabelPlan, found: dict[str, str]
) -> tuple[Table, pl.Series | None]:
    """Return the table without its ignored rows, and the column of the split if it has one."""
    column = found[plan.split] if plan.split else usage_column(table)
    if column is None:
        return table, None
    table = table.without(pl.Series(marks_in(table.frame[column]) == IGNORED))
    cells = table.frame[column]
    others = [*plan.features, plan.id_column, plan.environment, *(t.column for t in plan.tasks)]
    is_used = column in (found[name] for name in others if name)
    if plan.split and plan.time:
        raise refusal("The split is both by time and from a column.", "Choose one.")
    # A column that has one value throughout chooses nothing.
    is_split = plan.split or (plan.split is None and not plan.time and cells.n_unique() > 1)
    if is_split and is_used:
        cause = f"{quote(column)} holds the split, which teams must not see."
        raise refusal(cause, "It cannot also be the id, an input, the environment or a label.")
    if column not in found.values():
        table = replace(table, frame=table.frame.drop(column))
    return table, cells if is_split else None


def _refuse_unused_weights(table: Table, used: Collection[str]) -> None:
    for column in table.columns:
        if column not in used and _WEIGHT.fullmatch(names.name_key(column)):
            cells = table.frame[column]
            if cells.n_unique() > 1 and numbers_or_none(cells.head(20)) is not None:
                raise refusal(
                    "A column looks like the rows' weights, but every row would count the same.",
                    f"Choose {quote(column)} as the weights (`--weight`), or as an input if it is "
                    "one. Or remove it.",
                )


def read_categories(cells: pl.Series, role: str, report: Report) -> tuple[Array, list[str]]:
    """Return a code for each row's group or environment, and the name of each code.

    The codes do not depend on the order of the rows. `North` and `north.` get one code, since a
    group that a typing error had cut in two would leak across the split.
    """
    report.flag(cells.is_null(), cells, f"The {role} {{row}} is empty.", "Fill it in.")
    counts = cells.drop_nulls().alias("name").value_counts()
    spellings = counts.sort("count", "name", descending=[True, False])["name"]
    keys = spellings.str.normalize("NFKC").str.to_lowercase().str.replace(r"\.0*$", "")
    usual = spellings.filter(keys.is_first_distinct()).gather(
        keys.unique(maintain_order=True).arg_sort()
    )
    codes = cells.replace_strict(
        spellings, keys.rank("dense") - 1, default=0, return_dtype=pl.Int32
    )
    return codes.to_numpy(), usual.to_list()


def _environments(cells: pl.Series, report: Report) -> tuple[Array, tuple[str, ...]]:
    codes, distinct = read_categories(cells, "environment", report)
    if len(distinct) > MOST_ENVIRONMENTS:
        cause = f"{quote(cells.name)} has more than {MOST_ENVIRONMENTS:,} environments."
        report.add(cause, "It may be meant as the group.")
    return codes, tuple(distinct)


def _asked_columns(plan: LabelPlan) -> list[str]:
    if not plan.tasks:
        raise BadInput("Name at least one task.")
    columns = [task.column for task in plan.tasks]
    if len(columns) > 1 and not all(columns):
        raise BadInput("With several tasks, name the column of each.")
    named = [*columns, plan.id_column, plan.group, plan.environment, plan.time, plan.weight]
    return [*filter(None, [*named, plan.split]), *plan.features]


def _find_columns(table: Table, asked: list[str]) -> dict[str, str]:
    report, found = Report(), {}
    for name in asked:
        if len(matches := names.matching(name, table.columns)) == 1:
            found[name] = matches[0]
        else:
            report.add(f"The file has no column named {quote(name)}.", _columns_of(table))
    report.raise_any()
    return found


def _columns_of(table: Table) -> str:
    return f"Its columns are {listing(table.columns, len(table.columns), shown=20)}."


def _id_column(table: Table, found: dict[str, str]) -> str:
    if len(table.columns) < 2:
        raise no_ids()
    if column := label_id_column(table, [n for n in table.columns if n not in found.values()]):
        return column
    remedy = f"Name it with `--id-column`, or call it `id`. {_columns_of(table)}"
    raise refusal("It is unclear which column holds the ids.", remedy)


def _label_column(table: Table, taken: set[str], takes_lines: bool) -> str:
    free = [name for name in table.columns if name not in taken and not table.is_row_index(name)]
    for candidates in (
        names.matching("label", table.columns),
        [name for name in free if names.is_surely_label(name)],
        [name for name in free if takes_lines and names.is_reference(name)],
        free,
    ):
        if len(candidates) == 1:
            return candidates[0]
    remedy = f"Name it with `--label-column`, or call it `label`. {_columns_of(table)}"
    raise refusal("It is unclear which column holds the labels.", remedy)


def _check_roles(targets: list[str], published: list[str], environment: str | None) -> None:
    if len(set(targets)) < len(targets):
        raise BadInput("Two tasks have the same column. Give each its own.")
    for name in targets:
        if len(targets) > 1 and names.name_key(name) == "id":
            raise refusal("A task cannot be named `id`.", "Rename its column.")
        if name in published or name == environment:
            cause = (
                f"{quote(name)} holds labels, so it cannot be the id, a feature or the environment."
            )
            raise refusal(cause, "Those are made public.")


def _check_header(table: Table, labels: pl.Series, hints: Hints) -> None:
    """Refuse if the first row could be either a header or data, as with free-text labels."""
    if table.unnamed or any(map(hints.is_name, table.columns)):
        return
    if 2 * labels.n_unique() > len(labels) and numbers_or_none(labels) is None:
        cause = f"It is unclear whether {listing(table.columns, len(table.columns))} is a header."
        raise refusal(cause, "Start the file with the line `id,label`, or name the columns.")


def _features(table: Table, columns: list[str]) -> pl.DataFrame:
    cells = table.frame.select(pl.col(columns).str.strip_prefix(LIST))
    return pl.DataFrame([each if each.name in table.inputs else _feature(each) for each in cells])


def _feature(cells: pl.Series) -> pl.Series:
    """Convert a feature to numbers if all of it is numeric. A code such as 007 stays text."""
    present = cells.set(cells.is_in(_NO_VALUE).fill_null(False), None)
    if present.null_count() == len(cells) or present.str.contains(r"^(?:0\d|\d{19,}$)").any():
        return cells
    whole = present.cast(pl.Int64, strict=False)
    if whole.null_count() == present.null_count():
        return whole
    numbers = numbers_or_none(present)
    return cells if numbers is None else numbers
