"""Looks for a held-out set's labels in tables, texts and the names of files."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import msgspec
import numpy as np
import polars as pl

from emma.advice.contents import Content, Listing, digest_of
from emma.advice.copies import LabelColumn, Likeness
from emma.advice.matching import (
    RowFinder,
    RowMatch,
    holds_paths,
    name_pieces,
    text_pieces,
)
from emma.advice.ragged_copies import RaggedLabelColumn
from emma.answers import answer_type
from emma.data import Array, Dataset
from emma.errors import BadInput
from emma.formats import names
from emma.formats.archives import File
from emma.formats.marks import marks_in
from emma.formats.reader import read_own_format
from emma.formats.table import list_cell, tidy
from emma.problems import quote

_LEAVE_OUT = (
    "If a training set merely repeats these rows, remove them. For a CSV file under "
    "Manage → Files, tick “Leave out rows that repeat held-out ones”."
)
_FEWEST_ROWS = 10
_MOST_LISTED = 50
_MOST_FOLDERS = 20
_MOST_PATH_COLUMNS = 4
_WIDEST_LONG_FORM = 8
_NO_GRADE = r"(?i)^(?:0(?:\.0)?|-\d|false|no)$"
_TEXT_CHUNK = 1 << 22
# How much the class counts of a corrected copy may differ from the labels', as a share of rows.
_CORRECTIONS = 0.06

Finding = tuple[Likeness, str]  # how sure it is, and what was found


def label_columns(dataset: Dataset) -> list[LabelColumn]:
    pairs = ((task, dataset.labels.values[task.name]) for task in dataset.spec.tasks)
    return [(RaggedLabelColumn if v.dtype == object else LabelColumn)(task, v) for task, v in pairs]


class NamedColumns:
    """A table's columns, and pieces of any file paths in them, each with a name for messages."""

    def __init__(self) -> None:
        self.cells: dict[str, pl.Series] = {}
        self._called: dict[str, str] = {}

    @classmethod
    def of(cls, table: pl.DataFrame) -> "NamedColumns":
        columns, paths = cls(), []
        for place, cells in enumerate(table.iter_columns(), 1):
            is_text = cells.dtype == pl.String
            # Where a header is missing, the first row's label stands in for the column's name.
            is_cell = is_text and (cells == cells.name).any()
            unnamed = is_cell or cells.name == f"column {place}"
            called = f"column {place}" if unnamed else f"the column {quote(cells.name)}"
            columns.add(called, cells)
            if is_text and holds_paths(cells):
                paths.append((called, cells))
        for called, cells in paths[:_MOST_PATH_COLUMNS]:
            columns.add(called, *name_pieces(cells))
        return columns

    def add(self, called: str, *columns: pl.Series) -> None:
        for cells in columns:
            name = f" {len(self.cells)} " if cells.name in self.cells else cells.name
            self.cells[name], self._called[name] = cells.alias(name), called

    def holding(self, labels: LabelColumn, match: RowMatch) -> Iterator[Finding]:
        values = [cells.gather(match.rows) for n, cells in self.cells.items() if n != match.key]
        likenesses = labels.find_in(values, match.held_out, certain=match.certain)
        for cells, likeness in zip(values, likenesses, strict=True):
            if likeness:
                verb = "holds" if likeness is Likeness.COPY else "may hold"
                yield likeness, f"{self._called[cells.name]} {verb} the labels of held-out rows"

    def holding_split(self, marks: Array | None, match: RowMatch) -> Iterator[Finding]:
        if marks is None or len(np.unique(own := marks[match.held_out])) < 2:
            return
        for name, cells in self.cells.items():
            if cells.dtype == pl.String and (marks_in(cells[match.rows]) == own).mean() > 0.9:
                yield Likeness.COPY, f"{self._called[name]} holds the split of held-out rows"


class LabelSearch:
    """Looks for one held-out set's labels in the parts of a file."""

    def __init__(self, dataset: Dataset) -> None:
        self._size, self._finder = len(dataset.ids), RowFinder(dataset)
        self._labels, self._ids = label_columns(dataset), dataset.ids
        self._keeps_order = dataset.spec.keeps_order
        self._marks = dataset.labels.marks
        self.types = list(map(answer_type, dataset.spec.tasks))
        files = dataset.files if dataset.has_secret_inputs else None
        self.secret_files = set() if files is None else _files_of_one_row(files)
        # Beside files, a table may only name them, and practice files may have the same names.
        self._has_secret_table = dataset.has_secret_inputs and files is None

    def content(self, content: Content) -> Iterator[Finding]:
        files = [File("", content.text.encode(), 0)]
        for ids in (None, self._ids) if content.text else ():  # as labels, then as predictions
            with suppress(BadInput):
                if own := read_own_format(files, self.types[0], ids):
                    yield from self._in_own_format(own.frame)
                    return
        if self.types[0].takes_lines and content.text:
            lines = pl.Series([content.text.removesuffix("\n")]).str.split("\n").explode()
            yield from self._in_table(tidy(lines.to_frame("column 1")))[1]
        table, matches = content.table, list[RowMatch]()
        if len(table) < 10 and len(content.text) < 100 * self._size:
            words = re.findall(r"[^\s,;\[\]\"']+", content.text)
            if 0 <= len(words) - self._size <= 3:  # perhaps a caption, and the labels on one line
                table = pl.DataFrame({"column 1": words[-self._size :]})
        if len(table):
            matches, found = self._in_table(table)
            yield from found
            yield from self._in_unknown_order(table, matches)
            yield from self._in_long_form(table)
            if self._has_secret_table:
                same = self._finder.count_rows_with_same_inputs(table)
                yield from _secret_inputs(same, "rows", min(len(table), self._size))
        # Any table is full of numbers, so there they are no sign of ids. Nor are line numbers.
        are_common = self._keeps_order or (table.width > 1 and len(table) >= 10)
        if not (self._finder.ids_are_numbers and are_common):
            yield from self._in_text(content.text, matches)

    def listing(self, listing: Listing) -> Iterator[Finding]:
        same = len(listing.digests & self.secret_files)
        yield from _secret_inputs(same, "files", min(len(listing.digests), len(self.secret_files)))
        # Training files may be numbered as the held-out ones are, in a folder of their own.
        for folder in _top_folders(listing.paths):
            columns, paths = NamedColumns(), listing.paths.filter(folder)
            columns.add("the naming of files and folders", paths, *name_pieces(paths))
            columns.add("the text of the files", *text_pieces(listing.texts.filter(folder)))
            matches = self._finder.matches(pl.DataFrame(columns.cells))
            yield from self._in_rows(columns, matches)
        if not self._finder.ids_are_numbers:
            # A file may well mention its own row's id, so files that are named by one are left out.
            texts = listing.texts.filter(~self._finder.is_id(listing.paths))
            yield from self._in_text(texts.str.join("\n").item(), [])

    def repeats(self, table: pl.DataFrame) -> Array:
        """Return the table's rows that are held-out rows with their labels.

        A match that covers over half of the table is left out, since that is no stray repeat.
        """
        columns, rows = NamedColumns.of(table), np.empty(0, np.intp)
        for match in self._finder.matches(pl.DataFrame(columns.cells)):
            if match.with_copies is None or 2 * len(match.with_copies) > len(table):
                continue
            if any(any(columns.holding(each, match)) for each in self._labels):
                rows = np.union1d(rows, match.with_copies)
        return rows

    def _in_table(self, table: pl.DataFrame) -> tuple[list[RowMatch], list[Finding]]:
        columns = NamedColumns.of(table)
        matches = self._finder.matches(pl.DataFrame(columns.cells))
        among = (labels.is_among(cells) for labels in self._labels for cells in table)
        found = list(self._in_rows(columns, matches))
        if found and len(repeats := self.repeats(table)):
            rows = ", ".join(f"{row + 1:,}" for row in repeats[:_MOST_LISTED])
            more = " and more" * (len(repeats) > _MOST_LISTED)
            says = f"{len(repeats):,} rows of the table are held-out ones: numbers {rows}{more}"
            found.append((max(found)[0], f"{says}. {_LEAVE_OUT.removesuffix('.')}"))
        if not found and (likeness := max(among)):
            found.append((likeness, "the labels of held-out rows appear among the text"))
        return matches, found

    def _in_own_format(self, table: pl.DataFrame) -> Iterator[Finding]:
        """Search a table that was read from the answer type's own file format.

        The format says which part is labels, so any label for a held-out id is a finding.
        """
        matches, found = self._in_table(table)
        yield from found
        for match in matches if "label" in table.columns and not found else ():
            cells = table["label"].gather(match.rows)
            is_row = match.key == "id" and not match.by_order
            if is_row and self._labels[0].has_answers(cells, match.held_out):
                yield Likeness.PERHAPS, "rows that have held-out ids are labelled"

    def _in_long_form(self, table: pl.DataFrame) -> Iterator[Finding]:
        """Search a table that may hold list labels in long form, with one line for each member.

        A column may grade how well each member applies, so the lists are also tried by grade.
        """
        if not (self.types[0].takes_lists and 2 <= table.width <= _WIDEST_LONG_FORM):
            return
        table = table.cast(pl.String)
        held_out = {cells.name: cells.filter(self._finder.is_id(cells)) for cells in table}
        key = max(held_out, key=lambda name: held_out[name].n_unique())
        if not held_out[key].is_duplicated().any():
            return
        table = table.filter(self._finder.is_id(table[key]))
        grades = [c.name for c in table if c.name != key and 2 <= c.n_unique() <= 8][-2:]
        graded = (
            table.filter(~table[name].str.contains(_NO_GRADE)).sort(name, descending=True)
            for name in grades
        )
        for rows in table, *graded:
            lists = rows.group_by(key, maintain_order=True).agg(pl.all().drop_nulls())
            cells = {c.name: list(map(list_cell, c.to_list())) for c in lists.drop(key)}
            if len(lists):
                yield from self._in_table(pl.DataFrame({key: lists[key], **cells}))[1]

    def _in_rows(self, columns: NamedColumns, matches: list[RowMatch]) -> Iterator[Finding]:
        for match in matches:
            yield from columns.holding_split(self._marks, match)
        for labels in self._labels:
            for match in matches:
                yield from columns.holding(labels, match)
                if match.by_order:
                    continue
                if labels.selects(match.held_out):
                    yield Likeness.COPY, "held-out rows are grouped by their labels"
                elif labels.is_sorted_by(match.held_out[np.argsort(match.rows)]):
                    yield Likeness.PERHAPS, "held-out rows come in the order of their labels"

    def _in_unknown_order(self, table: pl.DataFrame, matches: list[RowMatch]) -> Iterator[Finding]:
        """Search a table that no ids or inputs match, going by its size and value counts."""
        placed = max((len(match.rows) for match in matches if not match.by_order), default=0)
        if abs(len(table) - self._size) <= 1 and 2 * placed <= self._size:
            slack = 0 if any(map(names.is_id, table.columns)) else _CORRECTIONS
            if any(each.has_same_counts(c, slack) for each in self._labels for c in table):
                yield Likeness.PERHAPS, "a column may be the held-out labels without their ids"
        elif _FEWEST_ROWS <= len(table) < self._size and 2 * placed <= len(table):
            has_ids = any(names.is_id(c) and not names.is_row_number(c) for c in table.columns)
            if not (has_ids or self._finder.has_inputs(table)) and any(
                each.could_be_some(cells) for each in self._labels for cells in table
            ):
                says = "labelled rows have no ids or inputs to tell them from held-out ones"
                yield Likeness.PERHAPS, says

    def _in_text(self, text: str, matches: list[RowMatch]) -> Iterator[Finding]:
        """Report held-out ids in the text that are in no table, as labels may be beside them."""
        named: list[Array] = [np.empty(0, np.intp)]
        for start in range(0, len(text), _TEXT_CHUNK):
            chunk = pl.Series([text[start : start + _TEXT_CHUNK]])
            words = chunk.str.extract_all(r"\w(?:[\w.\-]*\w)?").explode().drop_nulls().unique()
            named.append(self._finder.ids_among(words))
        placed = [match.held_out for match in matches if not match.by_order]
        loose = np.setdiff1d(np.concatenate(named), np.concatenate([named[0], *placed]))
        if len(loose) >= (20 if self._finder.ids_are_numbers else 5):
            yield Likeness.PERHAPS, "held-out ids appear outside any table that could be checked"


def _files_of_one_row(files: pl.Series) -> set[bytes]:
    """Return the digests of the files that belong to exactly one row.

    A file that several rows share, such as a blank page, reveals nothing about any of them.
    """
    rows = (set(map(digest_of, msgspec.msgpack.decode(row).values())) for row in files)
    return {each for each, count in Counter(d for row in rows for d in row).items() if count == 1}


def _secret_inputs(same: int, things: str, most: int) -> Iterator[Finding]:
    """Report that `same` rows or files, of a possible `most`, are secret held-out inputs.

    Over half is a leak. Fewer are left to a person, as a large training set may repeat some by
    chance.
    """
    if 2 * same > most or same >= _FEWEST_ROWS:
        likeness = Likeness.COPY if 2 * same > most else Likeness.PERHAPS
        yield likeness, f"{same:,} {things} are held-out inputs, which this track keeps secret"


def _top_folders(paths: pl.Series) -> Iterator[pl.Series]:
    """Yield a mask of all the paths, then one for each folder at the first level with several."""
    if len(paths):
        yield paths.is_not_null()
    for depth in range(1, 4):
        folders = paths.str.extract(rf"^((?:[^/]*/){{{depth}}})").alias("folder")
        largest = folders.drop_nulls().value_counts(sort=True).filter(pl.col("count") >= 10)
        if len(largest) > 1:
            for name in largest["folder"].head(_MOST_FOLDERS):
                yield (folders == name).fill_null(False)
            return
