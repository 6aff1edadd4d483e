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
from emma.formats.problems import Report, listing
from emma.spec import Task

# A whole number below this is its own hash, so arrays of class numbers need no hashing.
# Every other answer hashes to this or above.
OWN_HASH = 2**62
_LIST_OF_ONE = re.compile(r"""\[ ?(?:'([^']*)'|"([^"]*)"|([^\s,'"\[\]]+)) ?\]""")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0*)?")
_DECIMAL = re.compile(r"([-+]?)(0|[1-9][0-9]*|)(?:\.([0-9]*))?(?:e([-+][0-9]{1,2}))?")
_TRUTH = {"true": "1", "false": "0"}


def strict_key(text: str) -> str:
    """Sets aside what never tells answers apart: spaces, and 1 against 1.0, True or [1]."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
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


def _loosest_key(text: str) -> str:
    """Also undoes what a spreadsheet does: lost zeros, decimal commas, full-width letters."""
    text = re.sub(r"^(\d+),(0+)$", r"\1", unicodedata.normalize("NFKC", strict_key(text)))
    return loose_key(re.sub(r"^0+(?=\d+(\.0*)?$)", "", text) if len(text) < 100 else text)


def answer_hash(text: str, *, verbatim: bool = False) -> int:
    """A stored format: labels sealed years ago are compared with it, so it must never change."""
    key = strict_key(text) if verbatim else loose_key(text)
    if len(key) <= 20 and (whole := _WHOLE.fullmatch(key)) and abs(int(whole[1])) < OWN_HASH:
        return int(whole[1])
    digest = hashlib.blake2b(key.encode(), digest_size=8).digest()
    return OWN_HASH + int.from_bytes(digest, "big") % OWN_HASH


def twins(answers: Iterable[str]) -> list[list[str]]:
    """Groups of answers that only `loose_key` would merge."""
    groups = defaultdict(set)
    for answer in answers:
        groups[loose_key(answer)].add(strict_key(answer))
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)


@lru_cache(maxsize=64)
def class_finder(classes: tuple[str, ...]) -> Callable[[str], int]:
    """Gives a text's place in `classes`, or -1 if it fits none, or several equally well."""
    levels: list[tuple[Callable[[str], str], dict[str, int]]] = []
    for key in (str, strict_key, loose_key, _loosest_key):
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
