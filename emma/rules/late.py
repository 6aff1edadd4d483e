"""Scoring after close: a validation score on the reserve, which changes no result."""

from datetime import datetime

from emma.errors import Reason, Refusal
from emma.guard import AntiOverfit
from emma.rules.attempts import refuse_if_barred
from emma.rules.state import ReleaseStage, ReleaseState, TeamState


def refuse_late_scoring(release: ReleaseState) -> Refusal | None:
    """Refuse scoring after close for a release that is not sealed, or that has a ship rule.

    The release need not have closed yet: the operator may turn this on in advance.
    """
    if release.terms is None:
        return Refusal(Reason.STATUS, "This release is not sealed yet.")
    if release.terms.ship_rule:
        return Refusal(Reason.STATUS, "A reserve that gives a verdict is scored only once.")
    return None


def refuse_if_not_late(release: ReleaseState, *, shares_rows: bool) -> Refusal | None:
    """Refuse unless the release has closed and takes late attempts now.

    `shares_rows` says that another release, which has not closed, reuses rows of earlier ones.
    """
    if release.stage is not ReleaseStage.CLOSED:
        return Refusal(Reason.STATUS, "This release has not closed, so it takes no late attempts.")
    if not release.late_scoring:
        return Refusal(Reason.CLOSED, "This release has closed, and takes no late attempts.")
    if shares_rows:
        return Refusal(
            Reason.CLOSED,
            "A release that has not closed reuses earlier rows, and a late score would tell of "
            "their labels. Late attempts are taken again when it has closed.",
        )
    return None


def refuse_late_attempt(
    release: ReleaseState, state: TeamState, now: datetime, *, shares_rows: bool
) -> Refusal | None:
    """Refuse a late attempt unless the release takes them, and the team is admitted and has room.

    Attempts made before close still count against the daily cap and the budget.
    """
    if refusal := refuse_if_not_late(release, shares_rows=shares_rows) or refuse_if_barred(state):
        return refusal
    if not state.team.admitted:  # or many teams would have looks at the reserve without end
        return Refusal(
            Reason.STATUS,
            "Only an admitted team is scored after close. Yours is in the operator's queue: "
            "send the file again once it is admitted.",
        )
    return AntiOverfit.check_limits(release.policy, state.spent, now, state.grants)
