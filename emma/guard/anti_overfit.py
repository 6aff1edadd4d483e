"""The rate limit, the budget and the query audit, in that order."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from emma.data import Predictions
from emma.errors import Refusal
from emma.guard.audit import audit
from emma.guard.cap import allowance
from emma.guard.history import PastAttempt
from emma.spec import Spec
from emma.terms import Policy


@dataclass(frozen=True)
class AntiOverfit:
    spec: Spec
    policy: Policy

    def check(
        self,
        predictions: Predictions | None = None,
        history: Sequence[PastAttempt] = (),
        *,
        spent: Sequence[datetime] = (),
        now: datetime | None = None,
        granted: Sequence[datetime] = (),
    ) -> Refusal | None:
        """Apply the caps if given the time, and the query audit if given predictions.

        `history` is the team's judged attempts on this release, oldest first. An exact repeat
        passes the audit: the caller answers it with the earlier result.
        """
        if now is not None and (refusal := allowance(self.policy, spent, now, granted).refusal()):
            return refusal
        return None if predictions is None else audit(self.spec, predictions, history)
