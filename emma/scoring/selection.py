"""Taking the luck of picking out of the best of several scores."""

from collections.abc import Sequence

import numpy as np

from emma.data import Array, Labels, Predictions
from emma.errors import BadInput
from emma.luck import optimism_bound
from emma.metrics import higher_is_better
from emma.scoring.evaluation import Evaluator
from emma.scoring.learning import borrowed_luck
from emma.scoring.resamples import Resamples
from emma.scoring.units import Units
from emma.spec import Spec

BLOCKS = 256
# A plain resample picks a worse attempt more often than the rows themselves do, which costs a team
# with one clear leader. A larger one errs less, and still takes all the luck out of equal rivals.
BOARD_DRAWS = 1.5  # for each block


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
    best = float(merits.max())
    if len(merits) > 1 and len(blocks) > 1:
        resamples = Resamples.draw(pulls, blocks, draws=1)
        best = max(_first_place(merits, resamples), _least(merits, pulls, blocks))
    return float(np.clip(sign * best, *bounds[0]))


def board_score(
    scores: Sequence[float], influences: Sequence[Array], blocks: Units, higher: bool
) -> float:
    """The best of a team's ranking looks, less what it borrowed and the luck of picking it."""
    sign = 1 if higher else -1
    merits, pulls = sign * np.array(scores), sign * np.array(influences).T
    if len(merits) == 1 or len(blocks) < 2:
        return sign * float(merits.max())
    resamples = Resamples.draw(pulls, blocks, BOARD_DRAWS)
    earned = merits - borrowed_luck(merits, pulls, resamples)
    return sign * max(_first_place(earned, resamples), _least(merits, pulls, blocks))


def _first_place(merits: Array, resamples: Resamples) -> float:
    winners = resamples.standings(merits)[:, :1]
    return float(min(resamples.out_of_bag(merits, winners)[0], merits.max()))


def _least(merits: Array, pulls: Array, blocks: Units) -> float:
    """Without a limit, a huge error in a losing attempt would be magnified into a leak."""
    best = int(merits.argmax())
    error = float(np.linalg.norm(blocks.pulls(pulls[:, best])))
    return float(merits[best]) - optimism_bound(error, len(merits)) - 2 * error
