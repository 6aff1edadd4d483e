"""Estimates the luck that a ranking look has borrowed from the team's earlier ones.

A look that shares errors with a lucky earlier look shares its luck. Ranking scores alone cannot say
which were lucky, since a team can worsen each on purpose by an amount that only it knows. But that
lowers the validation score too, so the ranking score's excess over it measures the luck.
"""

import math

import numpy as np

from emma.data import Array

BLOCKS_PER_LOOK = 5  # with fewer, chance alone would explain a look by the earlier ones
FAINTEST = 0.05  # rounding hides the luck of differences smaller than this share of the errors
# In standard errors, for each unit of lean. Without these, honest work would pay for all the noise.
FORGIVEN, MOST_CHARGED = 0.25, 3.0
PRESUMED = 1.0  # where there is no validation score to go by


def borrowed_luck(surpluses: Array, influences: Array, trust: float) -> Array:
    """Return the luck that each of a team's ranking looks has borrowed from those before it.

    `influences` has a row for each block and a column for each look. A surplus is a look's ranking
    score minus its validation score, signed so that higher is better. `trust` falls from 1 to 0 as
    the feedback rows become too few to say much.
    """
    errors = np.linalg.norm(influences, axis=0)
    sizes = np.where(errors > 0, errors, np.inf)
    directions, seeming_luck = influences / sizes, surpluses / sizes
    luck, lean = np.zeros(len(errors)), np.zeros(len(errors))
    remembered = max(len(influences) // BLOCKS_PER_LOOK, 1)
    for look in range(1, len(errors)):
        past = slice(max(look - remembered, 0), look)
        even, uneven = _weights(directions[:, look], directions[:, past])
        # What earlier looks borrowed is handed on, or it could be gathered in small steps.
        luck[look] = uneven @ seeming_luck[past] + even * luck[past].sum()
        own_lean = np.linalg.norm(directions[:, past] @ uneven)
        lean[look] = min(math.hypot(own_lean, even * lean[past].sum()), 1)
    charge = trust * luck + ((1 - trust) * PRESUMED - FORGIVEN) * lean
    borrowed: Array = np.clip(charge, 0, MOST_CHARGED * lean) * errors
    return borrowed


def _weights(look: Array, earlier: Array) -> tuple[float, Array]:
    """Regress a ranking look on earlier ones. Return their common weight, and each one's extra.

    The common weight is not charged for, since all real models fail on the same hard rows.
    """
    together = earlier.sum(axis=1, keepdims=True)
    even = max(float(np.linalg.lstsq(together, look)[0][0]), 0.0)
    even = min(even, 1 / math.sqrt(earlier.shape[1]))  # looks that cancel out explain nothing
    uneven = np.linalg.lstsq(earlier, look - even * together[:, 0], rcond=FAINTEST)[0]
    return even, uneven
