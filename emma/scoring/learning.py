"""Taking out of a ranking look the luck that it borrowed from earlier ones.

A look that shares errors with a lucky earlier look shares its luck. Scores alone cannot say which
looks were lucky, since a team can handicap each by an amount that only it knows. So the charge
rests on how a look leans on earlier ones, which the team cannot hide. docs/scoring.md has the rule.
"""

import math

import numpy as np

from emma.data import Array
from emma.luck import optimism_bound
from emma.scoring.resamples import Resamples

BLOCKS_PER_LOOK = 5  # with fewer, chance alone would explain a look by the earlier ones
CONTENDER = 0.1  # the share of resamples that a look must win
OPPOSED, MIRRORED = -0.3, -0.95  # correlations
# Leans and charges are in standard errors of the look that leans.
STRAY_RATE = 2.0  # what a unit of lean gains at most, if it is aimed at four looks' luck
REVERSAL_RATE = 0.7
USUAL_PICKING = 0.15  # a blend weighted by true quality seems to have picked a little
USUAL_PREFERENCE = 0.35  # real models share so many errors that they seldom show more
NOISE = 4  # divided by the number of blocks


def borrowed_luck(merits: Array, influences: Array, resamples: Resamples) -> Array:
    """For each of two or more looks, in order. `influences` is blocks by looks."""
    errors = np.linalg.norm(influences, axis=0)
    sizes = np.where(errors > 0, errors, np.inf)
    directions = influences / sizes
    handed_on, luck = np.zeros(len(merits)), np.zeros(len(merits))
    # The first look is ranked unasked, so it may be a slip, with its labels the wrong way round.
    if (likeness := directions[:, 0] @ directions[:, 1]) < OPPOSED:
        directions[:, 0] *= -1
        handed_on[1] = 0 if likeness < MIRRORED else -likeness * REVERSAL_RATE
    remembered = max(len(influences) // BLOCKS_PER_LOOK, 1)
    for look in range(1, len(merits)):
        past = slice(max(look - remembered, 0), look)
        lean = _Lean(directions[:, look], directions[:, past])
        places, wins, placing_luck = _placings(merits[past], resamples[past])
        weights, stray = lean.fit(_usual_blends(places, wins))
        _, preference = lean.fit(np.ones((len(places), 1)))
        handed_on[look] += STRAY_RATE * stray + weights @ handed_on[past]
        limit = optimism_bound(1, len(places))
        picking = weights @ np.clip(placing_luck / sizes[past], -limit, limit)
        chosen = max(picking - USUAL_PICKING, preference - USUAL_PREFERENCE, 0)
        luck[look] = handed_on[look] + chosen
    borrowed: Array = luck * errors
    return borrowed


def _placings(merits: Array, resamples: Resamples) -> tuple[Array, Array, Array]:
    """Each look's place, its share of the resamples' wins, and the luck that its place implies."""
    places = np.argsort(np.argsort(-merits, kind="stable"))
    standings = resamples.standings(merits)
    wins = np.bincount(standings[:, 0], minlength=len(merits)) / len(standings)
    return places, wins, merits - resamples.out_of_bag(merits, standings)[places]


def _usual_blends(places: Array, wins: Array) -> Array:
    """What honest work builds on, as columns of weights on the earlier looks."""
    alone = np.eye(len(places))
    best_few = places[:, None] <= np.arange(len(places))
    contenders, latest = alone[:, wins >= CONTENDER], alone[:, -1]
    return np.column_stack([best_few, contenders, latest])


class _Lean:
    """The part of a look's errors that earlier looks share."""

    def __init__(self, look: Array, earlier: Array) -> None:
        blocks, count = earlier.shape
        self._earlier = earlier
        self._shared = earlier @ np.linalg.lstsq(earlier, look, rcond=1e-6)[0]
        own = look - self._shared
        self._by_chance = (count - 1) * (own @ own) / max(blocks - 1 - count, 1)
        self._noise = NOISE / blocks

    def fit(self, blends: Array) -> tuple[Array, float]:
        """The weights of the nearest mix of these blends, and the lean left over beyond chance."""
        from scipy.optimize import nnls  # slow to import, and a first look does not need it

        amounts, left = nnls(self._earlier @ blends, self._shared, maxiter=10_000)
        beyond_chance = math.sqrt(max(left**2 - self._by_chance, 0))
        return blends @ amounts, max(beyond_chance - self._noise, 0)
