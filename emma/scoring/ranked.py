"""What custody keeps of a ranked attempt, to resample it and to pair it with others."""

from dataclasses import dataclass

import msgspec
import numpy as np

from emma.data import Array
from emma.stats.estimates import Estimate
from emma.stats.figures import Figure

_VERSION = b"\x01"
_decoder = msgspec.msgpack.Decoder(
    tuple[Figure, float, float, float, float, float, int, bytes, float]
)


@dataclass(frozen=True, repr=False, eq=False)
class Ranked:
    """An attempt's exact result on the ranking rows or reserve. Only `figure` may leave custody."""

    figure: Figure
    estimate: Estimate
    influence: Array  # of each block of rows; the blocks are the same for every team
    surplus: float = 0.0  # the score less that on the feedback rows, if there is one

    def to_bytes(self) -> bytes:
        exact = self.estimate
        numbers = (exact.score, exact.standard_error, exact.margin, *exact.bounds)
        fields = (self.figure, *numbers, exact.units, self.influence.astype("<f8").tobytes())
        return _VERSION + msgspec.msgpack.encode((*fields, self.surplus))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ranked":
        if data[:1] != _VERSION:
            raise ValueError("This ranked attempt was stored by another version of the scorer.")
        figure, score, error, margin, low, high, units, influence, surplus = _decoder.decode(
            data[1:]
        )
        estimate = Estimate(score, error, margin, (low, high), units)
        return cls(figure, estimate, np.frombuffer(influence, "<f8"), surplus)
