"""Advises when to rotate a release whose feedback rows are overused, from disclosed scores only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import median

from emma.stats.figures import Figure

# With fewer looks there has been little to learn from, and a gap is the luck of the split.
LEAST_LOOKS = 10


class Advice(StrEnum):
    SOUND = "sound"
    WEARING = "wearing"
    ROTATE = "rotate"


@dataclass(frozen=True)
class Wear:
    looks: int
    feedback_rows: int
    drift: float | None  # how much better validation scores read than board scores
    noise: float | None  # the standard error of that gap
    advice: Advice


def wear(
    looks: int, feedback_rows: int, pairs: Sequence[tuple[Figure, Figure]], higher_is_better: bool
) -> Wear:
    """Measure the drift, and advise whether to rotate the release.

    `looks` counts the looks of all teams. A pair is one attempt's validation score and its team's
    board score.

    Rotate when the drift passes two standard errors, or there has been a look for every feedback
    row: k answers can overfit n rows by about √(k/n) (Dwork et al. 2015). Warn at half of either
    limit. All teams are scored on the same rows, so the noise does not shrink with their number.
    """
    drift = noise = None
    used = looks / feedback_rows if feedback_rows else 0.0
    if pairs:
        sign = 1 if higher_is_better else -1
        drift = median(sign * (seen.score - board.score) for seen, board in pairs)
        noise = median(math.hypot(a.standard_error, b.standard_error) for a, b in pairs)
        if noise and looks >= LEAST_LOOKS:
            used = max(used, drift / (2 * noise))
    advice = Advice.ROTATE if used >= 1 else Advice.WEARING if used >= 0.5 else Advice.SOUND
    return Wear(looks, feedback_rows, drift, noise, advice)
