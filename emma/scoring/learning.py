"""Taking out of a ranking look the luck that it borrowed from earlier ones.

Boosting spends looks on unrelated guesses, then leans on those that scored well. Guesses that
score alike differ only by luck, so the gain from leaning unevenly on them is luck too. Real
models are left alone: they stumble on the same rows, and so are never unrelated.
"""

import numpy as np

from emma.data import Array

ALIKE = 3.5  # standard errors from the middle score
UNRELATED = 0.25  # a correlation; four times its own noise on 256 blocks
EVEN = 0.2  # an ensemble has less than this share of its squared weights away from their mean


def borrowed_luck(merits: Array, influences: Array, baseline: Array | None) -> Array:
    """For each look, in order. `influences` is blocks by looks, and `baseline` a constant's."""
    own = influences
    if baseline is not None and (size := baseline @ baseline):
        # What is hard for a constant is hard for every guess, and does not make two related.
        own = influences - np.outer(baseline, baseline @ influences / size)
    luck = np.zeros(len(merits))
    for look in range(2, len(merits)):
        guesses = _guesses(merits[:look], own[:, :look])
        if len(guesses) > 1:
            luck[look] = _gain(merits[guesses], own[:, guesses], own[:, look])
    return luck


def _guesses(merits: Array, influences: Array) -> Array:
    """The looks that score alike, and whose errors have nothing to do with each other's."""
    errors = np.linalg.norm(influences, axis=0)
    middle = np.sort(merits)[(len(merits) - 1) // 2]
    alike = np.flatnonzero(
        (np.abs(merits - middle) < ALIKE * errors) & (errors > 1e-9 * errors.max())
    )
    directions = influences[:, alike] / errors[alike]
    related = np.abs(directions.T @ directions) > UNRELATED
    guesses: Array = alike[related.sum(axis=1) == 1]
    return guesses


def _gain(merits: Array, guesses: Array, look: Array) -> float:
    weights = np.linalg.lstsq(guesses, look)[0]
    uneven = weights - weights.mean()
    by_chance = (len(weights) + 2) / len(look) * (look @ look)
    if np.square(guesses @ uneven).sum() <= by_chance or uneven @ uneven < EVEN * weights @ weights:
        return 0.0
    return max(float(uneven @ merits), 0.0)
