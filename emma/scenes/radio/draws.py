"""Random draws from SHAKE-256. Its output, unlike a PRNG's, cannot be run back to its key."""

from dataclasses import dataclass
from math import prod

import numpy as np

from emma.data import Array
from emma.scenes.radio.physics import phasor
from emma.secret import random_words


@dataclass(frozen=True, repr=False)
class Draws:
    """Each purpose is a stream of its own, of which every row takes an equal, consecutive share."""

    key: bytes
    rows: int

    def integers(self, purpose: str, below: int) -> Array:
        """Exact on every machine: the only draw that a label may rest on."""
        return (random_words(self.key, purpose, self.rows) % np.uint64(below)).astype(np.int32)

    def uniform(self, purpose: str, low: float, high: float, *shape: int) -> Array:
        count = self.rows * prod(shape)
        words = random_words(self.key, purpose, (count + 1) // 2).view("<u4")[:count]
        values: Array = low + (words + 0.5) * ((high - low) / 2**32)
        return values.reshape(self.rows, *shape)

    def gaussian(self, purpose: str, *shape: int) -> Array:
        """Circular complex noise of unit power (Box and Muller)."""
        pairs = self.uniform(purpose, 0, 1, *shape, 2)
        size = np.sqrt(-np.log(pairs[..., 0].astype(np.float32)))
        noise: Array = size * phasor(pairs[..., 1])
        return noise
