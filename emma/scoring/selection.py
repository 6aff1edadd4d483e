"""Taking the luck of picking out of the best of several scores."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from emma.data import Array, Labels, Predictions
from emma.errors import BadInput
from emma.luck import optimism_bound
from emma.metrics import higher_is_better
from emma.scoring.evaluation import Evaluator
from emma.scoring.units import Units
from emma.spec import Spec

BLOCKS = 256
RESAMPLES = 500


def corrected_best(spec: Spec, labels: Labels, predictions_list: Sequence[Predictions]) -> float:
    """The best exact score over all rows, less the luck of picking it."""
    evaluator = Evaluator(spec, labels)
    blocks = evaluator.units.pooled(BLOCKS, b"")
    looks = [
        (scored.estimate.score, blocks.totals(scored.influence), scored.estimate.bounds)
        for predictions in predictions_list
        if (scored := evaluator.score(predictions))
    ]
    if not looks:
        raise BadInput("The metric is undefined for every one of these predictions.")
    scores, influences, bounds = zip(*looks, strict=True)
    corrected = bias_corrected(scores, influences, blocks, higher_is_better(spec))
    return float(np.clip(corrected, *bounds[0]))


def bias_corrected(
    scores: Sequence[float], influences: Sequence[Array], blocks: Units, higher: bool
) -> float:
    """Pick the winner on a resample, score it on the rows left out, and average.

    This is the bootstrap bias correction of Tsamardinos et al. (2018), on blocks of rows.
    """
    sign = 1 if higher else -1
    merit, pulls = sign * np.array(scores), sign * np.array(influences).T
    if len(scores) == 1 or len(blocks) < 2:
        return sign * float(merit.max())
    drawn, left_out = _resamples(len(blocks))
    shares = blocks.sizes / blocks.rows
    inside = drawn @ pulls / (drawn @ shares)[:, None]
    outside = left_out @ pulls / (left_out @ shares)[:, None]
    # Centred, so that an attempt that always wins keeps exactly its own score.
    outside -= outside.mean(axis=0)
    winners = np.argmax(merit + inside, axis=1)
    mean = np.mean(merit[winners] + outside[np.arange(len(winners)), winners])
    # Without a limit, a huge error in a losing attempt would magnify the resamples into a leak.
    best = int(merit.argmax())
    error = float(np.linalg.norm(blocks.pulls(pulls[:, best])))
    most_luck = optimism_bound(error, len(scores)) + 2 * error
    return sign * float(np.clip(mean, merit[best] - most_luck, merit[best]))


@lru_cache(maxsize=4)
def _resamples(blocks: int) -> tuple[Array, Array]:
    """How often each resample draws each block, and which blocks it leaves out.

    The secret decides which rows make up a block, so one table serves every release.
    """
    picks = np.random.PCG64(blocks).random_raw((RESAMPLES, blocks)) % blocks
    drawn = np.array([np.bincount(row.astype(np.intp), minlength=blocks) for row in picks], float)
    drawn = drawn[(drawn == 0).any(axis=1)]
    return drawn, (drawn == 0).astype(float)
