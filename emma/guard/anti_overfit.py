"""The two checks between an upload and the scorer. Neither sees the labels or the split."""

from collections.abc import Sequence
from datetime import datetime

from emma.data import Predictions
from emma.errors import Refusal
from emma.guard.audit import audit
from emma.guard.cap import WINDOW, allowance
from emma.guard.distance import PastAttempt
from emma.spec import Spec
from emma.terms import Policy


class AntiOverfit:
    """Limits how often a team may ask for a score, and which predictions are scored.

    The two checks run in different places, as only the custodian can read earlier predictions.
    """

    @staticmethod
    def check_limits(
        policy: Policy, spent: Sequence[datetime], now: datetime, granted: Sequence[datetime] = ()
    ) -> Refusal | None:
        """When an upload arrives: refuse it if the daily cap or the budget has no room for it.

        `spent` is when the team spent each attempt, in order, and `granted` is its extra slots.
        """
        per_day, budget = policy.per_day, policy.budget
        # `allowance` reads a team's whole history, so it is asked only where a limit is in reach.
        day_full = per_day is not None and len(spent) >= per_day and spent[-per_day] + WINDOW > now
        if day_full or (budget is not None and len(spent) >= budget):
            return allowance(policy, spent, now, granted).refusal()
        return None

    @staticmethod
    def check_predictions(
        spec: Spec, predictions: Predictions, history: Sequence[PastAttempt]
    ) -> Refusal | None:
        """In custody, before scoring: run the query audit, which refuses probes of the labels.

        `history` is the team's judged attempts on this release, oldest first. An exact repeat
        passes, and the caller answers it with the earlier result.
        """
        return audit(spec, predictions, history)
