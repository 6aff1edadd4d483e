"""Recognises columns by the names that people commonly give them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_ID = re.compile(r"(\w+ )?(ids?|uid|uuid|guid)|(image|row|sample|pair|passenger)id|idx|index|key")
_ROW_NUMBER = re.compile(
    r"idx|index|(index )?level 0|unnamed \d+|row( ?(id|index|number|num|nr|no))?|rownames"
)
_PREDICTION = re.compile(r"(\w+ )?(pred|preds|predictions?|predicted|y ?hat|forecast)( \w+)?")
_PROBABILITY = re.compile(r"(\w+ )?(p|probs?|proba|probability|probabilities|scores?)")
_LABEL = re.compile(r"labels?|targets?|y|y true|(ground )?truth|gold|class|answer|expected|value")


def name_key(name: str) -> str:
    """Normalise a column's name, so that `Image_ID`, `imageId` and `image id` are equal."""
    return _normalised(name[:200])


@lru_cache
def _normalised(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", " ", words).strip().casefold()


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(name_key(name)))


def is_row_number(name: str) -> bool:
    return bool(_ROW_NUMBER.fullmatch(name_key(name)))


def is_prediction(name: str) -> bool:
    return bool(_PREDICTION.fullmatch(name_key(name)))


def predicted_name(name: str) -> str:
    """Return `toxic` for `toxic_pred` or `prob_toxic`, and nothing for any other kind of name."""
    words = name_key(name).split()
    rest = [word for word in words if not (is_prediction(word) or _PROBABILITY.fullmatch(word))]
    return " ".join(rest) if rest != words else ""


def is_label(name: str) -> bool:
    return bool(_LABEL.fullmatch(name_key(name)))


def is_surely_label(name: str) -> bool:
    """As `is_label`, but without names that inputs often have, such as a passenger's `class`."""
    return is_label(name) and name_key(name) not in ("y", "class", "answer", "value")


def is_reference(name: str) -> bool:
    """Whether a name is usual for the right answers to a question, or the right translations."""
    return bool(re.fullmatch(r"answers?( text)?|references?|refs?", name_key(name)))


def is_value(name: str) -> bool:
    """Whether a name is usual for labels or predictions, which tells a header from a row."""
    key = name_key(name)
    return not is_id(name) and any(p.fullmatch(key) for p in (_PREDICTION, _PROBABILITY, _LABEL))


def matching(wanted: str, columns: Iterable[str]) -> list[str]:
    """Return the columns with exactly this name or, if there are none, any spelling of it."""
    columns = list(columns)
    key = name_key(wanted)
    exact = [name for name in columns if name.strip() == wanted.strip()]
    return exact or [name for name in columns if key and name_key(name) == key]
