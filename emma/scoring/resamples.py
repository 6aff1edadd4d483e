"""How several looks would have scored on other draws of the same rows."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from emma.data import Array
from emma.scoring.units import Units

RESAMPLES = 500


@dataclass(frozen=True, repr=False)
class Resamples:
    """Each array is resamples by looks, and holds a change from the look's own score."""

    inside: Array  # on the blocks drawn
    outside: Array  # on those left out

    @classmethod
    def draw(cls, influences: Array, blocks: Units, draws: float) -> "Resamples":
        """`influences` is blocks by looks. A resample makes `draws` draws for each block."""
        drawn, left_out = _table(len(blocks), draws)
        shares = blocks.sizes / blocks.rows
        inside = drawn @ influences / (drawn @ shares)[:, None]
        outside = left_out @ influences / (left_out @ shares)[:, None]
        # Centred, so that a look that always wins keeps exactly its own score.
        return cls(inside, outside - outside.mean(axis=0))

    def __getitem__(self, looks: slice) -> "Resamples":
        return Resamples(self.inside[:, looks], self.outside[:, looks])

    def standings(self, merits: Array) -> Array:
        """For each resample, the looks from best to worst."""
        return np.argsort(-(merits + self.inside), axis=1, kind="stable")

    def out_of_bag(self, merits: Array, standings: Array) -> Array:
        """What each place is worth: the mean merit, on the rows left out, of the look that took it.

        For first place, this is the bootstrap bias correction of Tsamardinos et al. (2018).
        """
        worth: Array = np.take_along_axis(merits + self.outside, standings, axis=1).mean(axis=0)
        return worth


@lru_cache(maxsize=4)
def _table(blocks: int, draws: float) -> tuple[Array, Array]:
    """How often each resample draws each block, and which blocks it leaves out.

    The secret decides which rows make up a block, so one table serves every release.
    """
    picks = np.random.PCG64(blocks).random_raw((RESAMPLES, int(draws * blocks))) % blocks
    drawn = np.array([np.bincount(row.astype(np.intp), minlength=blocks) for row in picks], float)
    drawn = drawn[(drawn == 0).any(axis=1)]
    return drawn, (drawn == 0).astype(float)
