"""Detects from the references how their writing system divides words.

The fields' tokenisers were made for English. On Chinese they take a whole sentence for one word,
and ROUGE's drops every letter outside a to z. So the default follows the references, and is sealed.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_OTHERS = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"  # Thai to Khmer, and kana
# `re` compiles these at their first use. At import, that would slow every command.
_UNSPACED = f"([{_HAN}{_OTHERS}])"
_GAP = f"[{_HAN}{_OTHERS}] (?=[{_HAN}{_OTHERS}])"
_OTHER = f"[{_OTHERS}]"
_FOREIGN_LETTER = re.compile(r"[^\W\d_a-zA-Z]")
SHARE_OF_TEXT, SHARE_OF_TEXTS = 0.2, 0.02


def lacks_spaces(texts: Sequence[str]) -> bool:
    """Whether the script has no spaces between words, and nobody has put any in."""
    return _many(
        texts, lambda text: len(re.findall(_UNSPACED, text)) - 4 * len(re.findall(_GAP, text))
    )


def is_chinese(texts: Sequence[str]) -> bool:
    """Whether texts that are known to lack spaces are Chinese, and not Japanese or Thai, say."""
    return not _many(texts, lambda text: len(re.findall(_OTHER, text)))


def is_beyond_ascii(texts: Sequence[str]) -> bool:
    return _many(texts, lambda text: len(_FOREIGN_LETTER.findall(text)))


def spaced(text: str) -> str:
    """Set apart each character of a script that has no spaces."""
    return text if text.isascii() else " ".join(re.split(_UNSPACED, text))


def unicode_words(text: str) -> list[str]:
    """ROUGE's words, in any script: runs of letters, their marks and digits, in lower case."""
    return spaced("".join(map(_letter_or_space, text.lower()))).split()


@cache
def _letter_or_space(character: str) -> str:
    return character if unicodedata.category(character)[0] in "LMN" else " "


def _many(texts: Sequence[str], count: Callable[[str], int]) -> bool:
    found = sum(count(text) > SHARE_OF_TEXT * len(text) for text in texts if not text.isascii())
    return found > SHARE_OF_TEXTS * len(texts)
