"""When two spellings are one answer, and the hash that stands for an open answer."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from emma.data import Array
from emma.formats.numbers import flag_empty
from emma.formats.problems import Report, listing, quote
from emma.formats.spreadsheets import unescape_formula
from emma.spec import Numerals, Task

# A whole number below this is its own hash, so arrays of class numbers need no hashing.
# Every other answer hashes to this or above.
OWN_HASH = 2**62
_LIST_OF_ONE = re.compile(r"""\[ ?(?:'([^']*)'|"([^"]*)"|([^\s,'"\[\]]+)) ?\]""")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0*)?")
_DECIMAL = re.compile(r"([-+]?)(0|[1-9][0-9]*|)(?:\.([0-9]*))?(?:e([-+][0-9]{1,2}))?")
_TRUTH = {"true": "1", "false": "0"}
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def strict_key(text: str) -> str:
    """Sets aside what never tells answers apart: spaces, and 1 against 1.0, True or [1]."""
    text = " ".join(unicodedata.normalize("NFC", text).translate(_FULL_WIDTH).split())
    if wrapped := _LIST_OF_ONE.fullmatch(text):
        text = wrapped[wrapped.lastindex or 0].strip()
    if whole := _WHOLE.fullmatch(text):
        return "0" if whole[1] == "-0" else whole[1]
    return _TRUTH.get(text.lower(), text)


def loose_key(text: str) -> str:
    """Also sets aside letter case and a decimal's spelling. Leading zeros stay."""
    key = strict_key(text).casefold()
    number = _DECIMAL.fullmatch(key)
    if not number or not (number[2] or number[3]):
        return key
    point = len(number[2]) + int(number[4] or 0)
    digits = "0" * -point + (number[2] + (number[3] or "")).ljust(point, "0")
    whole, fraction = digits[: max(point, 0)], digits[max(point, 0) :]
    value = f"{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".")
    return f"-{value}" if number[1] == "-" and value != "0" else value


def loosest_key(text: str) -> str:
    """Also undoes lost zeros, `1,0`, a full stop, and yes for true. For a known list only."""
    text = re.sub(r"^(\d+),0+$", r"\1", unescape_formula(strict_key(text))).removesuffix(".")
    key = loose_key(text.lstrip("0") or "0" if text.isdigit() else text)
    return {"yes": "1", "no": "0"}.get(key, key)


def answer_hash(text: str, *, verbatim: bool = False) -> int:
    """A stored format: labels sealed years ago are compared with it, so it must never change."""
    key = strict_key(text) if verbatim else loose_key(text)
    if len(key) <= 20 and (whole := _WHOLE.fullmatch(key)) and abs(int(whole[1])) < OWN_HASH:
        return int(whole[1])
    digest = hashlib.blake2b(key.encode(), digest_size=8).digest()
    return OWN_HASH + int.from_bytes(digest, "big") % OWN_HASH


def twins(answers: Iterable[str], key: Callable[[str], str] = loose_key) -> list[set[str]]:
    """Groups of answers that `key` would merge and `strict_key` keeps apart."""
    groups = defaultdict(set)
    for answer in answers:
        groups[key(answer)].add(strict_key(answer))
    return [group for _, group in sorted(groups.items()) if len(group) > 1]


@lru_cache(maxsize=64)
def class_finder(classes: tuple[str, ...]) -> Callable[[str], int]:
    """Gives a text's place in `classes`, or -1 if it fits none, or several equally well."""
    levels: list[tuple[Callable[[str], str], dict[str, int]]] = []
    for key in (str, strict_key, loose_key, loosest_key):
        places: dict[str, int] = {}
        for place, name in enumerate(classes):
            places[key(name)] = -1 if key(name) in places else place
        levels.append((key, places))

    def find(text: str) -> int:
        return next((places[k] for key, places in levels if (k := key(text)) in places), -1)

    return find


def read_answers(cells: pl.Series, task: Task, report: Report) -> Array:
    """Class indices, or hashes where answers are open."""
    flag_empty(cells, report)
    if not task.classes:
        return _map(cells, lambda text: answer_hash(text, verbatim=task.verbatim), pl.Int64)
    codes = _map(cells, class_finder(task.classes), pl.Int32)
    flag_unknown(codes, cells, task.classes, report)
    return codes


def numerals_among(labels: Iterable[str]) -> Numerals:
    numbers = _finite(pl.Series(list(map(loose_key, labels)), dtype=pl.String))
    if not len(numbers):
        return Numerals.NONE
    return Numerals.WHOLE if (numbers == numbers.floor()).all() else Numerals.ANY


def flag_other_kind(cells: pl.Series, task: Task, report: Report) -> None:
    """Open answers have no list to miss, so probabilities or codes would quietly score zero."""
    if task.numerals is Numerals.ANY:
        return
    numbers = _finite(cells)
    if task.numerals is Numerals.WHOLE:
        numbers = numbers.filter(numbers != numbers.floor())
    if 2 * len(numbers) > len(cells) and numbers.min() != numbers.max():
        what = "fraction" if task.numerals is Numerals.WHOLE else "number"
        report.add(
            f"Most predictions are {what}s, such as {quote(f'{numbers[0]:g}')}, but no label is.",
            f"{task.metric} takes the class itself, not a probability, a score or a code for it.",
        )


def _finite(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers.filter(numbers.is_finite())


def flag_unknown(
    codes: Array, cells: Array | pl.Series, classes: Sequence[str], report: Report
) -> None:
    if codes.min() < 0:
        remedy = f"The classes are {listing(classes, len(classes), shown=12)}."
        report.flag(codes < 0, cells, "{value} {row} is not one of the classes.", remedy)


def _map(cells: pl.Series, code: Callable[[str], int], dtype: type[pl.DataType]) -> Array:
    distinct = cells.drop_nulls().unique()
    codes = pl.Series(np.fromiter(map(code, distinct), np.int64, len(distinct)))
    return cells.replace_strict(distinct, codes, default=0, return_dtype=dtype).to_numpy()
