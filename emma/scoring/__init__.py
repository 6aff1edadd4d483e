"""Exact scores with intervals, and the scorer of a held-out set."""

from emma.scoring.evaluation import evaluate
from emma.scoring.holdout import HoldoutScorer
from emma.scoring.ranked import Ranked
from emma.scoring.selection import corrected_best
from emma.stats.estimates import Estimate

__all__ = ["SCORER_VERSION", "Estimate", "HoldoutScorer", "Ranked", "corrected_best", "evaluate"]

# Logged with each score. Raise it with any change that can alter a disclosed figure.
SCORER_VERSION = "1"
