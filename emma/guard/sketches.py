"""Sketches: a few hundred bytes that give the distance between two attempts, and little else.

Each secretly chosen row flips secretly chosen bits, according to its answer. Rows on which two
attempts agree cancel, so the bits in which two sketches differ count the rows that do not.
"""

from functools import lru_cache

import numpy as np

from emma.answers import answer_type
from emma.data import Array, Predictions
from emma.secret import random_words, secret_order
from emma.spec import Spec

BITS = 2048
LAYOUT = np.dtype(
    [
        ("cells", "<u4"),  # how many answers went in
        ("contrast", "<f4"),  # the share that would differ from an unrelated model's
        ("spread", "<f8"),  # of the first task, where it is a number
        ("bits", "<u8", BITS // 64),
    ]
)

_MOST_CELLS = 8192
_TOSSES = 4  # each differing answer has this many even chances to flip a bit


def sketch(spec: Spec, predictions: Predictions, secret: bytes) -> bytes:
    flips = np.zeros(BITS, np.int64)
    cells, unrelated, spread = 0, 0, 0.0
    for task in spec.tasks:
        answers, values = answer_type(task), predictions[task.name]
        rows, words = _draws(secret, task.name, len(values), _MOST_CELLS // len(spec.tasks))
        values = values[rows]
        picks, masks, places = np.split(words.reshape(-1, len(values)), [1, _TOSSES + 1])
        codes = answers.sketch_codes(values, picks[0])
        heads = np.bitwise_count(codes & masks) % 2 == 1
        flips += np.bincount((places[heads] % BITS).astype(np.intp), minlength=BITS)
        cells += len(values)
        shifted = answers.sketch_codes(np.roll(values, 1, axis=0), picks[0])
        unrelated += int((codes != shifted).sum())
        if answers.has_own_unit and not spec.is_mean_skill:
            spread = float(values.std())
    bits = np.packbits(flips % 2 == 1).view("<u8")
    return np.array((cells, unrelated / cells, spread, bits), LAYOUT).tobytes()


def bits_apart(cells: float) -> float:
    """Return how many bits of two sketches should differ if this many answers differ."""
    return float(BITS / 2 * -np.expm1(-cells * _TOSSES / BITS))


def cells_apart(bits: int) -> float:
    return float(BITS / _TOSSES * np.log(BITS / np.float64(BITS - 2 * bits)))


@lru_cache(8)  # they are the same for all of a release's attempts, and most of a sketch's cost
def _draws(secret: bytes, task: str, rows: int, most: int) -> tuple[Array, Array]:
    """Return the secretly chosen rows of a sketch, and the random words for each."""
    chosen: Array
    if rows <= 4 * most:
        chosen = secret_order(secret, "sketch rows", rows)[:most]
    else:
        chosen = random_words(secret, "sketch rows", most) % np.uint64(rows)
    return chosen, random_words(secret, f"sketch of {task}", (2 * _TOSSES + 1) * len(chosen))
