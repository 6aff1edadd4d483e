"""When a team may make an attempt, and which of its attempts get a ranking look."""

from datetime import datetime, timedelta

from emma.errors import Reason, Refusal
from emma.guard import AntiOverfit
from emma.rules.state import AttemptState, AttemptStatus, ReleaseStage, ReleaseState, TeamState
from emma.terms import Policy

# How long after its last byte arrived an upload may be logged, if the deadline falls in between.
# Only the server sees an upload arrive, so this is also the most that an operator gains by lying.
GRACE = timedelta(minutes=5)


def refuse_if_closed(
    release: ReleaseState, now: datetime, received_at: datetime | None = None
) -> Refusal | None:
    """Refuse unless the release is open and its deadline has not passed.

    An upload passes `received_at`, the time of its last byte, and is judged by that time.
    """
    if release.stage < ReleaseStage.OPEN:
        return Refusal(Reason.CLOSED, "This release has not opened yet.")
    if release.version >= 2 and received_at and now - GRACE <= received_at <= now:
        now = received_at
    if release.stage > ReleaseStage.OPEN:
        return Refusal(Reason.CLOSED, "This release has closed.")
    if release.deadline and now > release.deadline:
        return Refusal(Reason.CLOSED, "This release has closed. Its deadline has passed.")
    return None


def refuse_if_barred(state: TeamState) -> Refusal | None:
    """Refuse a team that no longer takes part."""
    if state.team.withdrawn:
        return Refusal(Reason.STATUS, f"“{state.team.name}” was withdrawn.")
    if state.team.disqualified or state.team.merged_into:
        detail = f"“{state.team.name}” was disqualified or merged into another team."
        return Refusal(Reason.STATUS, detail)
    return None


def refuse_attempt(
    release: ReleaseState, state: TeamState, now: datetime, received_at: datetime | None = None
) -> Refusal | None:
    """An attempt needs an open release, and room in the team's daily cap and budget."""
    return (
        refuse_if_closed(release, now, received_at)
        or refuse_if_barred(state)
        or AntiOverfit.check_limits(release.policy, state.spent, now, state.grants)
    )


def refuse_upheld_appeal(
    release: ReleaseState, state: TeamState, attempt: AttemptState, now: datetime
) -> Refusal | None:
    """Refuse to uphold an appeal if the release is not open, or the team cannot be scored.

    The attempt would be scored after all, so its team must not be disqualified, and it needs room
    in the budget. The daily cap and the deadline do not apply, since the team cannot choose the day
    of the ruling.
    """
    name, budget_only = state.team.name, Policy(per_day=None, budget=release.policy.budget)
    if release.stage is not ReleaseStage.OPEN:
        detail = "The release has closed, so this appeal can no longer be upheld."
        return Refusal(Reason.CLOSED, detail)
    if state.team.disqualified:
        detail = f"“{name}” was disqualified, so this appeal can no longer be upheld."
        return Refusal(Reason.STATUS, detail)
    over_budget = AntiOverfit.check_limits(budget_only, state.spent, now, state.grants)
    if over_budget and attempt.spent_at is None:
        return Refusal(
            Reason.BUDGET,
            f"“{name}” has spent its whole budget, and this would be one look more. "
            "It can be upheld once the operator has granted the team an extra slot.",
        )
    return None


def ranking_looks_left(release: ReleaseState, spent: int) -> int:
    """How many more attempts a team that has spent this many ranking looks may have ranked."""
    if release.terms is None or not release.terms.split.ranking:
        return 0
    return max(release.terms.ranking_looks - spent, 0)


def refuse_promotion(
    release: ReleaseState, state: TeamState, attempt: AttemptState, now: datetime
) -> Refusal | None:
    """Refuse a promotion unless the team is admitted and has a ranking look left.

    The release must be open, and the attempt scored or still pending, and not yet promoted.
    """
    if refusal := refuse_if_closed(release, now) or refuse_if_barred(state):
        return refusal
    if not state.team.admitted:
        return Refusal(
            Reason.STATUS,
            "Your team has not been admitted yet, so it has no ranking looks. Its best attempt is "
            "ranked as soon as the operator admits it.",
        )
    if attempt.promoted:
        return Refusal(Reason.STATUS, "This attempt was already promoted.")
    pending = attempt.status is AttemptStatus.PENDING and release.version >= 2
    if attempt.status is not AttemptStatus.SCORED and not pending:
        detail = f"This attempt is {attempt.status}, so it cannot be put on the board."
        return Refusal(Reason.STATUS, detail)
    if not ranking_looks_left(release, state.ranking_looks):
        return Refusal(
            Reason.BUDGET,
            "Your team has no ranking look left on this release. Any attempt can still be "
            "your final entry.",
        )
    return None


def holds_ranking_look(
    release: ReleaseState, state: TeamState, attempt: AttemptState, outcome: AttemptStatus
) -> bool:
    """Return whether a pending attempt is to be ranked. Call this before recording `outcome`.

    A promotion made while it was pending stands, even if the deadline has passed since. An admitted
    team's first scored attempt is ranked without a promotion. An attempt that is refused or fails
    gives its ranking look back.
    """
    if outcome is not AttemptStatus.SCORED or attempt.late or not state.team.admitted:
        return False
    is_first = state.looks == 0 and ranking_looks_left(release, state.ranking_looks) > 0
    return attempt.promoted or is_first
