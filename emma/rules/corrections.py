"""When labels may be corrected, and when an extra slot may be taken back."""

from datetime import datetime

from emma.errors import Reason, Refusal
from emma.guard.cap import WINDOW
from emma.rules.state import AttemptStatus, ReleaseStage, ReleaseState, TeamState

# Whoever chooses the rows learns a little about their parts from how the rounded scores move.
MOST_CORRECTIONS = 5


def refuse_correction(
    release: ReleaseState, *, generated: bool, made: int, unfinished: bool
) -> Refusal | None:
    """Refuse to correct the release's labels if that is not allowed now.

    `made` is the number of corrections so far. `unfinished` says that teams are still being scored
    again after the last one.
    """
    if release.terms is None:
        detail = "This release is not sealed yet, so it has no labels to correct."
    elif generated:
        detail = "A generated set has no labelled file to correct. Rotate it instead."
    elif release.stage in (ReleaseStage.OPENING, ReleaseStage.CLOSING):
        detail = f"This release is {release.stage.name.lower()}. Correct it when that is done."
    elif release.stage is ReleaseStage.CLOSED and release.terms.pass_or_fail:
        detail = "The reserve has given its one verdict, and a correction would ask it again."
    elif made >= MOST_CORRECTIONS:
        detail = f"A release can be corrected {MOST_CORRECTIONS} times. Rotate to new rows instead."
    elif unfinished:
        detail = "Teams are still being scored after the last correction. Wait until that is done."
    else:
        return None
    return Refusal(Reason.STATUS, detail)


def to_score_again(state: TeamState) -> list[str]:
    """Return the ids of the team's scored attempts, which a correction before close scores anew."""
    return [each.id for each in state.attempts.values() if each.status is AttemptStatus.SCORED]


def refuse_taking_slot_back(
    release: ReleaseState, state: TeamState, now: datetime
) -> Refusal | None:
    """The latest extra slot can be taken back unless an attempt has needed it."""
    name, policy = state.team.name, release.policy
    if release.stage is not ReleaseStage.OPEN or not state.grants:
        return Refusal(Reason.STATUS, f"“{name}” has no extra slot to take back.")
    *others, granted = sorted(state.grants)
    over_budget = policy.budget is not None and len(state.spent) > policy.budget + len(others)

    def in_window(times: list[datetime], end: datetime) -> int:
        return sum(end - WINDOW < time <= end for time in times)

    over_cap = policy.per_day is not None and any(
        in_window(state.spent, at) > policy.per_day + in_window(others, at)
        for at in state.spent
        if granted <= at <= min(now, granted + WINDOW)
    )
    if over_budget or over_cap:
        return Refusal(Reason.STATUS, f"“{name}” has used that slot, so it cannot be taken back.")
    return None
