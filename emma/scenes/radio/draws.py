"""Random numbers for scenes, derived from a key.

They come from SHAKE-256, because the output of an ordinary random number generator can be worked
back to its seed, which would give away every label.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from emma.data import Array
from emma.scenes.radio.physics import phasor
from emma.secret import random_words


@dataclass(frozen=True, repr=False)
class Draws:
    """Draws one value, or one array, for each of `rows` scenes.

    Each `purpose` names an independent stream. Rows take equal, consecutive parts of it, so asking
    for more rows does not change the earlier ones.
    """

    key: bytes
    rows: int

    def integers(self, purpose: str, below: int) -> Array:
        """Draw integers that are the same on every machine. Labels must use only these."""
        return (random_words(self.key, purpose, self.rows) % np.uint64(below)).astype(np.int32)

    def uniform(self, purpose: str, low: float, high: float, *shape: int) -> Array:
        count = self.rows * prod(shape)
        words = random_words(self.key, purpose, (count + 1) // 2).view("<u4")[:count]
        values: Array = low + (words + 0.5) * ((high - low) / 2**32)
        return values.reshape(self.rows, *shape)

    def gaussian(self, purpose: str, *shape: int) -> Array:
        """Draw circular complex noise of unit power, by the Box-Muller method."""
        pairs = self.uniform(purpose, 0, 1, *shape, 2)
        size = np.sqrt(-np.log(pairs[..., 0].astype(np.float32)))
        noise: Array = size * phasor(pairs[..., 1])
        return noise
