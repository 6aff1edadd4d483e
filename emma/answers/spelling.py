"""Decides when two spellings are the same answer, and hashes open answers."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

# A whole number below this is its own hash, so arrays of class numbers need no hashing.
# Every other answer hashes to this or above.
OWN_HASH = 2**62
_LIST_OF_ONE = re.compile(r"""\[ ?(?:'([^']*)'|"([^"]*)"|([^\s,'"\[\]]+)) ?\]""")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0*)?")
_DECIMAL = re.compile(r"([-+]?)(0|[1-9][0-9]*|)(?:\.([0-9]*))?(?:e([-+][0-9]{1,2}))?")
_TRUTH = {"true": "1", "false": "0"}
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# How PyTorch, NumPy, JAX, TensorFlow and Python print a single value.
WRAPPED = re.compile(
    r"""(?:tensor|[aA]rray|tf\.Tensor|(?:np|numpy)\.\w+|Decimal)\(\[*\s*"""
    r"""(?:b?'([^']*)'|b?"([^"]*)"|([^\s,\[\]()]+))\s*\]*(?:, ?\w+=.*)?\)"""
    r"""|b'([^']*)'|\[+(?:tensor|np\.\w+)\(([^\s,()]+)\)\]+|\(([^\s,()]+),\)"""
)
THOUSANDS = re.compile(
    r"[-+]?[1-9](?:[0-9]{0,2}([,'’ ])(?:[0-9]{3}\1)*|[0-9]?,(?:[0-9]{2},)+)[0-9]{3}(?:\.[0-9]*)?"
)
LEADING_ZEROS = re.compile(r"([-+]?)0+([0-9]+(?:\.[0-9]*)?)")


def strict_key(text: str) -> str:
    """Normalise what never tells answers apart: spaces, and 1 written as 1.0, True or [1]."""
    if text.isascii() and text.isalnum():  # a short cut for most answers
        return _TRUTH.get(text.lower(), text)
    text = " ".join(unicodedata.normalize("NFC", text).translate(_FULL_WIDTH).split())
    if wrapped := _LIST_OF_ONE.fullmatch(text):
        text = wrapped[wrapped.lastindex or 0].strip()
    if whole := _WHOLE.fullmatch(text):
        return "0" if whole[1] == "-0" else whole[1]
    return _TRUTH.get(text.lower(), text)


def loose_key(text: str) -> str:
    """Like `strict_key`, but also ignore case and a decimal's spelling. Keep leading zeros."""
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
    """Like `loose_key`, but also ignore leading zeros and a final `,0` or full stop.

    Yes and no count as true and false. Use it only to match an answer to a list of classes.
    """
    text = strict_key(text).removeprefix("'")  # which keeps a spreadsheet from running a formula
    text = re.sub(r"^(\d+),0+$", r"\1", text).removesuffix(".")
    key = loose_key(text.lstrip("0") or "0" if text.isdigit() else text)
    return {"yes": "1", "no": "0"}.get(key, key)


def bare_value(text: str, *, keep_zeros: bool = False) -> str:
    """The answer without a framework's wrapper, thousands marks or leading zeros."""
    if not (text.isascii() and text.isalnum()):  # most answers are, and need none of this
        text = strict_key(text)
        if wrapped := WRAPPED.fullmatch(text):
            text = wrapped[wrapped.lastindex or 0]
        if THOUSANDS.fullmatch(text):
            text = re.sub("[,'’ ]", "", text)
    padded = None if keep_zeros else LEADING_ZEROS.fullmatch(text)
    return padded[1] + padded[2] if padded else text


def answer_hash(text: str, *, verbatim: bool = False) -> int:
    """Hash an open answer. Sealed labels are stored this way, so it must never change."""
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
    """Return a function from a text to its index in `classes`, or -1 if none or several fit."""
    levels: list[tuple[Callable[[str], str], dict[str, int]]] = []
    for key in (str, strict_key, loose_key, loosest_key, lambda t: loosest_key(bare_value(t))):
        places: dict[str, int] = {}
        for place, name in enumerate(classes):
            places[key(name)] = -1 if key(name) in places else place
        levels.append((key, places))

    def find(text: str) -> int:
        return next((places[k] for key, places in levels if (k := key(text)) in places), -1)

    return find
