"""What answers that are lists have in common: how a list is written, and the names in it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from emma.answers.base import AnswerType, Items
from emma.answers.cells import ArrayCells, Cells
from emma.answers.spelling import LEADING_ZEROS
from emma.data import ragged
from emma.problems import Report, listing
from emma.spec import MAX_CLASSES, Option, Task

# In the order in which they are looked for: a name seldom holds a bar, and often a space.
_MARKS = {"bar": "|", "semicolon": ";", "comma": ",", "space": " "}
SEPARATOR = Option(
    "separator",
    "What parts the members of a list in one cell",
    {"auto": "the mark that the labels use", **{name: f"a {name}" for name in _MARKS}},
)
# A list as Python, NumPy, PyTorch or R prints it. The last group holds its members.
_BRACKETED = re.compile(
    r"\[(.*)\]|\{(.*)\}|\(((?:[^,]*+,.*)?)\)|c\((.*)\)|(?:set|list)\(()\)"
    r"|(?:character|integer|numeric)\(0()\)|(?:tensor|array)\(\[(.*)\](?:,\s*\w+=[^\]]*)?\)",
    re.DOTALL,
)
_WORD = re.compile(r"[^\W_]+")
_MEMBER = re.compile(
    r"""(?:np\.\w+|tensor)\(['"]?([^()]*?)['"]?(?:, \w+=[^()]*)?\)"""
    r"""|'([^']*)'|"([^"]*)"|([^\s,'"]+)"""
)
_NO_VALUE = ("None", "nan", "<NA>")
_FEWEST_ROWS, _MOST_COLUMNS = 5, 50
_HOLDS_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(\[?\s*+\{)[^{}]*+\{")
MOST_JSON_VALUES = 10_000_000


def decoded(value: Any) -> Any:
    """The value as plain Python: "" for a missing one, and a list or a dict for JSON in a cell."""
    if isinstance(value, str):
        if value[:1] in ("[", "{"):
            with suppress(msgspec.DecodeError, RecursionError):
                return msgspec.json.decode(value)
        return value
    if hasattr(value, "tolist"):  # NumPy, pandas or PyTorch
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset | Mapping | bytes):
        return value
    return "" if str(value) in _NO_VALUE else value


def name_of(member: Any) -> str:
    if not isinstance(member, str):
        member = member.tolist() if hasattr(member, "tolist") else member
        if not isinstance(member, int | float | str):
            raise ValueError("Give a flat list of names or numbers.")
        member = str(member).removesuffix(".0") if isinstance(member, float) else str(member)
    return " ".join(member.split())


def members(value: Any, separators: str = " ") -> list[str]:
    """Read `a b`, `["a", "b"]`, `['a' 'b']` as NumPy prints it, or a Python object."""
    value = decoded(value)
    if isinstance(value, Mapping | bytes):
        raise ValueError("Give a list.")
    if not isinstance(value, str):
        value = value if isinstance(value, Iterable) else [value]
    elif printed := _BRACKETED.fullmatch(value):
        parts = _MEMBER.findall(printed[printed.lastindex or 0])
        if any(bare.startswith(("(", "[", "{")) or bare.endswith(":") for *_, bare in parts):
            raise ValueError("Give a flat list of names or numbers.")
        found = list(map("".join, parts))
        if "..." in found and "'...'" not in value:
            raise ValueError("It was cut short at `...` when it was printed. Write all of it.")
        value = [re.sub(r"^(\d+)\.0?$", r"\1", name) for name in found]
    else:
        for mark in separators[1:]:
            value = value.replace(mark, separators[0])
        if separators[:1] == " " and ".0" not in value:
            return list(value.split())
        value = value.split(separators[0].strip() or None) if separators else [value]
        value = [re.sub(r"^\s*(\d+)\.0\s*$", r"\1", name) for name in value]
    return [name for name in map(name_of, value) if name]


def read_objects(raw: bytes, is_answer: Callable[[dict[str, Any]], bool]) -> Items | None:
    """Read a JSON file whose answers are objects. Return None if the file is anything else.

    The file maps each id to its answer, or has a record for each with an `id` and the answer.
    The reader of tables would spread such answers over several columns.
    """
    if not (start := _HOLDS_OBJECT.match(raw)) or raw.count(b":") > MOST_JSON_VALUES:
        return None
    try:
        documents = list(msgspec.json.Decoder().decode_lines(raw[start.start(1) :]))
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return None
    records = documents[0] if isinstance(documents[0], list) else documents
    if not all(isinstance(record, dict) for record in records):
        return None
    columns = {}
    if "id" in records[0]:
        others = (name for name, value in records[0].items() if not isinstance(value, dict))
        columns = {
            name: [_cell(record.get(name)) for record in records]
            for name in islice(others, _MOST_COLUMNS)
            if name not in ("id", "label")
        }
        pairs = [(r.get("id"), v) for r in records for v in r.values() if isinstance(v, dict)]
    else:
        pairs = records = [pair for record in records for pair in record.items()]
    if len(pairs) != len(records) or not all(
        isinstance(key, str | int) and isinstance(value, dict) and is_answer(value)
        for key, value in pairs
    ):
        return None
    return Items([str(key) for key, _ in pairs], [_cell(v) for _, v in pairs], columns=columns)


def _cell(value: Any) -> str:
    return value or "" if isinstance(value, str | None) else msgspec.json.encode(value).decode()


class ListType(AnswerType):
    """An answer that is a list of names."""

    options: Sequence[Option] = (SEPARATOR,)  # type: ignore[misc]
    takes_lists = True

    @cached_property
    def how_written(self) -> str:
        marks = [f"{name}s" for name, mark in _MARKS.items() if mark in self.task.separators]
        return f"with {marks[-1]} between them" if marks else "as a JSON list"

    def declare(self, labels: Cells, report: Report, *, open_answers: bool, public: bool) -> Task:
        """Record the separators that lists may use: those that occur in no name in the labels.

        Also record whether most of those names have leading zeros.
        """
        values = list(map(decoded, labels.values()))
        own = _MARKS.get(self.task.option(SEPARATOR.name) or "auto")
        if own is None:
            plain = (v for v in values if isinstance(v, str) and not _BRACKETED.fullmatch(v))
            text = "".join(plain)
            own = next((mark for mark in _MARKS.values() if mark in text), " ")
        names: set[str] = set()
        for value in values:
            with suppress(ValueError):  # `read_labels` reports it
                names.update(value if isinstance(value, Mapping) else members(value, own))
        text = "".join(map(str, names))
        padded = sum(bool(LEADING_ZEROS.fullmatch(str(name))) for name in names)
        return replace(
            self.task,
            separators="".join(m for m in " ,;|" if m not in text),
            notations=("zeros",) if 2 * padded > len(names) > 1 else (),
        )

    def flag_lost_zeros(self, rows: Iterable[Iterable[str]], report: Report) -> None:
        if "zeros" not in self.task.notations:
            return
        numbers = {name for row in rows for name in row if name.isdigit()}
        if len(numbers) > 1 and not any(map(LEADING_ZEROS.fullmatch, numbers)):
            report.add(
                "Most names in the labels have leading zeros, but none in the predictions has.",
                "Read and write them as text.",
            )

    def cells_of(self, values: Any, role: str) -> Sequence[Cells]:
        if getattr(values, "ndim", 1) == 2:
            return [ArrayCells(ragged(np.asarray(values).tolist()))]
        return super().cells_of(values, role)


def with_vocabulary(task: Task, names: Iterable[str], least_rows: int = 5) -> Task:
    """Return the task with the distinct names as its vocabulary, which is public.

    The vocabulary is empty if the names are too many, or so rare that a list would reveal labels.
    """
    counts = Counter(names)
    are_classes = len(counts) <= MAX_CLASSES and counts.total() >= least_rows * len(counts)
    return replace(task, vocabulary=tuple(sorted(counts)) if are_classes else ())


def flag_other_names(task: Task, rows: Iterable[Collection[str]], report: Report) -> None:
    """Report predictions that use none of the labels' names, or that often join several into one.

    The first usually means that codes were given in place of names, or the reverse.
    """
    known, filled = set(task.vocabulary), [row for row in rows if row]
    if known and len(filled) >= _FEWEST_ROWS and all(map(known.isdisjoint, filled)):
        example = listing(filled[0], 1, 1)
        report.add(
            f"The predictions use only names that no label has, such as {example}.",
            f"Use these: {listing(task.vocabulary, len(known), 10)}.",
        )
        return
    words = {word for name in known for word in _WORD.findall(name)}
    unknown = {name for row in filled for name in row} - known
    joined = {name for name in unknown if words.issuperset(_WORD.findall(name) or [""])}
    if 4 * sum(not joined.isdisjoint(row) for row in filled) > max(len(filled), 4 * _FEWEST_ROWS):
        report.add(
            f"Many predictions run several labels together, as in {listing(sorted(joined), 1, 1)}.",
            "Write each row as a JSON list.",
        )
