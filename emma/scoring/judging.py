"""Runs the query audit, then gives the validation score. The custodian and `Holdout` share it."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from emma.answers import for_secondary
from emma.data import Predictions
from emma.errors import Reason, Refusal
from emma.guard import AntiOverfit, PastAttempt
from emma.scoring import HoldoutScorer
from emma.spec import Spec
from emma.stats.figures import Figure
from emma.terms import Terms

# It depends on the labels, so it is spent and has one fixed text.
UNDEFINED = Refusal(Reason.UNDEFINED, "The metric is undefined for these predictions.")


def audit_and_score(
    terms: Terms,
    scorer: HoldoutScorer,
    predictions: Predictions,
    history: Sequence[PastAttempt],
    *,
    appeal_upheld: bool = False,
    audited: Predictions | None = None,
) -> tuple[Figure | None, Refusal | None]:
    """Return the validation score or the refusal. With no feedback rows, both may be None.

    `audited` takes the place of `predictions` in the audit, where only some rows were answered.
    """
    # With only a reserve nothing is answered before close, so nothing can be probed.
    is_audited = terms.split.reserve < 1 and not appeal_upheld
    asked = audited or predictions
    if is_audited and (refusal := AntiOverfit.check_predictions(terms.spec, asked, history)):
        return None, refusal
    if not terms.split.feedback:
        return None, None
    if not (figure := scorer.score(predictions)):
        return None, UNDEFINED
    also = {
        name: scorer.secondary(name, predictions)
        if _passes_audit(terms.spec, name, predictions, history)
        else None
        for name in terms.spec.secondary
    }
    return replace(figure, also=tuple(also.items())), None


def _passes_audit(
    ranked: Spec, name: str, predictions: Predictions, history: Sequence[PastAttempt]
) -> bool:
    """Whether the predictions pass the query audit, with this secondary metric as the only one.

    An earlier attempt whose score by this metric was withheld counts as refused.
    """
    spec = ranked.secondary[name]

    def load(past: PastAttempt) -> Predictions:
        return for_secondary(ranked, spec, past.load())

    own = []
    for past in history:
        also = dict(past.figure.also) if past.figure else {name: None}
        # A score that was corrected has no secondary figures, but the old one may have had.
        withheld = name in also and not also[name]
        own.append(PastAttempt(past.number, partial(load, past), also.get(name), withheld))
    return not AntiOverfit.check_predictions(spec, for_secondary(ranked, spec, predictions), own)
