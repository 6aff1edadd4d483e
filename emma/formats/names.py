"""What people call their columns."""

import re
import unicodedata
from collections.abc import Iterable

_ID = re.compile(r"(\w+ )?(ids?|uid|uuid|guid)|(image|row|sample|pair|passenger)id|idx|index|key")
_PREDICTION = re.compile(r"(\w+ )?(pred|preds|predictions?|predicted|y ?hat|forecast)( \w+)?")
_PROBABILITY = re.compile(r"(\w+ )?(p|probs?|proba|probability|probabilities|scores?)")
_LABEL = re.compile(r"labels?|targets?|y|y true|(ground )?truth|gold|class|answer|expected|value")


def name_key(name: str) -> str:
    """`Image_ID`, `imageId` and `image id` are one name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:200]))
    return re.sub(r"[\W_]+", " ", words).strip().casefold()


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(name_key(name)))


def is_prediction(name: str) -> bool:
    return bool(_PREDICTION.fullmatch(name_key(name)))


def is_probability(name: str) -> bool:
    return bool(_PROBABILITY.fullmatch(name_key(name)))


def is_label(name: str) -> bool:
    return bool(_LABEL.fullmatch(name_key(name)))


def is_value(name: str) -> bool:
    return is_prediction(name) or is_probability(name) or is_label(name)


def matching(wanted: str, columns: Iterable[str]) -> list[str]:
    """The columns of this name: spelled exactly so if there is one, else in any spelling."""
    columns = list(columns)
    key = name_key(wanted)
    exact = [name for name in columns if name.strip() == wanted.strip()]
    return exact or [name for name in columns if key and name_key(name) == key]
