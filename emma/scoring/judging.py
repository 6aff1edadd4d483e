"""The query audit and then the validation score. Custody and `Holdout` share it."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from emma.data import Predictions
from emma.errors import Reason, Refusal
from emma.guard import AntiOverfit, PastAttempt
from emma.metrics import higher_is_better
from emma.scoring import HoldoutScorer
from emma.spec import Spec
from emma.stats.figures import Figure
from emma.terms import Policy, Terms

Key = TypeVar("Key")

# It depends on the labels, so it is spent and has one fixed text.
UNDEFINED = Refusal(Reason.UNDEFINED, "The metric is undefined for these predictions.")


def audit_and_score(
    terms: Terms,
    scorer: HoldoutScorer,
    predictions: Predictions,
    history: Sequence[PastAttempt],
    *,
    appeal_upheld: bool = False,
) -> tuple[Figure | None, Refusal | None]:
    """The validation score, or why it is refused. Neither where there is no feedback part."""
    # With only a reserve nothing is answered before close, so nothing can be probed.
    audited = terms.split.reserve < 1 and not appeal_upheld
    if audited and (refusal := AntiOverfit(terms.spec, Policy()).check(predictions, history)):
        return None, refusal
    if not terms.split.feedback:
        return None, None
    figure = scorer.score(predictions)
    return figure, None if figure else UNDEFINED


def default_entry(spec: Spec, spent: Mapping[Key, Figure | None]) -> Key | None:
    """The final entry of a team that has picked none and ranked none. `spent` is oldest first."""
    if scores := {attempt: figure.score for attempt, figure in spent.items() if figure}:
        return (max if higher_is_better(spec) else min)(scores, key=scores.__getitem__)
    # Where the feedback part could not score an attempt, the larger reserve may.
    return next(reversed(list(spent)), None)
