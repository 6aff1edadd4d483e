"""Exact scores with intervals, and the scorer of a held-out set."""

from emma.metrics import upgraded_libraries
from emma.scoring.evaluation import evaluate
from emma.scoring.holdout import HoldoutScorer
from emma.scoring.ranked import Ranked
from emma.scoring.selection import corrected_best
from emma.spec import Spec
from emma.stats.estimates import Estimate

__all__ = [
    "SCORER_VERSION",
    "Estimate",
    "HoldoutScorer",
    "Ranked",
    "corrected_best",
    "evaluate",
    "scorer_version",
]

# Logged with each score. Raise it with any change that can alter a disclosed figure.
SCORER_VERSION = "1"


def scorer_version(spec: Spec) -> str:
    """Return the version to log with a score, with any libraries upgraded since sealing.

    It is cut to 32 characters, to fit its database column.
    """
    return " ".join([SCORER_VERSION, *upgraded_libraries(spec)])[:32]
