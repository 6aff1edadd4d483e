"""The daily cap and the lifetime budget."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from emma.errors import Reason, Refusal
from emma.terms import Policy
from emma.values import Value

WINDOW = timedelta(days=1)


class AttemptsLeft(Value, frozen=True):
    """What a team has left. `None` means no limit."""

    slots_left: int | None
    next_slot: datetime | None  # when `slots_left` next goes up
    budget_left: int | None

    def refusal(self) -> Refusal | None:
        if self.budget_left == 0:
            return Refusal(
                Reason.BUDGET,
                "Your team has spent its whole budget of attempts on this release. "
                "You can still promote an attempt and pick your final entry.",
            )
        if self.slots_left == 0 and self.next_slot:
            return Refusal(
                Reason.RATE_LIMIT,
                "Your team has used all its attempts for the last 24 hours. The next slot opens "
                f"at {self.next_slot.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC.",
                retry_at=self.next_slot,
            )
        return None


def allowance(
    policy: Policy, spent: Sequence[datetime], now: datetime, granted: Sequence[datetime] = ()
) -> AttemptsLeft:
    """Return the attempts that a team has left, given when it spent each and got extra slots.

    An extra slot adds one to the daily cap for 24 hours, and one to the budget for good.
    """
    budget = None if policy.budget is None else max(policy.budget + len(granted) - len(spent), 0)
    if policy.per_day is None:
        return AttemptsLeft(None, None, budget)
    per_day = policy.per_day
    attempts_end = sorted(time + WINDOW for time in spent if time + WINDOW > now)
    grants_end = [time + WINDOW for time in granted if time + WINDOW > now]

    def slots(moment: datetime, expired: int) -> int:
        cap = per_day + sum(end > moment for end in grants_end)
        return max(cap - len(attempts_end) + expired, 0)

    left = slots(now, 0)
    # After a cap was lowered, several attempts must leave the window before a slot opens.
    next_slot = next((end for i, end in enumerate(attempts_end, 1) if slots(end, i) > left), None)
    return AttemptsLeft(left, next_slot, budget)
