"""Corrects the best of several scores for the luck of having picked it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from emma.data import Array, Labels, Predictions
from emma.errors import BadInput
from emma.metrics import higher_is_better
from emma.scoring.evaluation import Evaluator
from emma.scoring.learning import borrowed_luck
from emma.scoring.ranked import Ranked
from emma.scoring.units import Units
from emma.spec import Spec
from emma.stats.luck import optimism_bound

BLOCKS = 256
RESAMPLES = 500
# A plain resample picks a worse attempt more often than the rows themselves do, which costs a team
# with one clear leader. A larger one errs less, and still takes all the luck out of equal rivals.
BOARD_DRAWS = 2  # for each block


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
    sign = 1 if higher_is_better(spec) else -1
    merits, pulls = sign * np.array(scores), sign * np.array(influences).T
    return float(np.clip(sign * _out_of_bag(merits, pulls, blocks, draws=1), *bounds[0]))


def board_score(looks: Sequence[Ranked], blocks: Units, higher: bool, trust: float) -> float:
    """Return the best ranking score, minus its borrowed luck and the luck of picking it."""
    sign = 1 if higher else -1
    merits = sign * np.array([look.estimate.score for look in looks])
    pulls = sign * np.column_stack([look.influence for look in looks])
    earned = merits - borrowed_luck(sign * np.array([look.surplus for look in looks]), pulls, trust)
    corrected = _out_of_bag(earned, pulls, blocks, BOARD_DRAWS)
    return sign * max(corrected, _least(merits, pulls, blocks))


def _out_of_bag(merits: Array, pulls: Array, blocks: Units, draws: float) -> float:
    """Pick the winner on a resample, score it on the rows left out, and average.

    This is the bootstrap bias correction of Tsamardinos et al. (2018), on blocks of rows.
    """
    if len(merits) == 1 or len(blocks) < 2:
        return float(merits.max())
    drawn, left_out = _resamples(len(blocks), draws)
    shares = blocks.sizes / blocks.rows
    inside = drawn @ pulls / (drawn @ shares)[:, None]
    outside = left_out @ pulls / (left_out @ shares)[:, None]
    # Centred, so that an attempt that always wins keeps exactly its own score.
    outside -= outside.mean(axis=0)
    winners = np.argmax(merits + inside, axis=1)
    mean = np.mean(merits[winners] + outside[np.arange(len(winners)), winners])
    return float(np.clip(mean, _least(merits, pulls, blocks), merits.max()))


def _least(merits: Array, pulls: Array, blocks: Units) -> float:
    """Return a lower bound for the corrected score, from the best attempt's standard error.

    Without it, a huge error in another attempt could leak labels through the correction.
    """
    best = int(merits.argmax())
    error = float(np.linalg.norm(blocks.pulls(pulls[:, best])))
    return float(merits[best]) - optimism_bound(error, len(merits)) - 2 * error


@lru_cache(maxsize=4)
def _resamples(blocks: int, draws: float) -> tuple[Array, Array]:
    """How often each resample draws each block, and which blocks it leaves out.

    The secret decides which rows make up a block, so one table serves every release.
    """
    picks = np.random.PCG64(blocks).random_raw((RESAMPLES, int(draws * blocks))) % blocks
    drawn = np.array([np.bincount(row.astype(np.intp), minlength=blocks) for row in picks], float)
    drawn = drawn[(drawn == 0).any(axis=1)]
    return drawn, (drawn == 0).astype(float)
