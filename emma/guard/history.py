"""What the query audit may know of a team's earlier attempts."""

from collections.abc import Callable
from dataclasses import dataclass

from emma.data import Predictions
from emma.stats.figures import Figure


@dataclass(frozen=True, slots=True)
class PastAttempt:
    number: int
    load: Callable[[], Predictions]  # may be called more than once; the caller does the caching
    figure: Figure | None = None  # the validation score, as disclosed
    refused: bool = False  # by the query audit
