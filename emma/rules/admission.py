"""Admitting a team. Any team gets validation scores, but only an admitted one is ranked or tested.

Teams cost nothing to make. Without this rule, one person with many teams would have ranking looks
without end, and could keep the luckiest of many test scores.
"""

from collections.abc import Iterable

from emma.errors import Reason, Refusal
from emma.rules.attempts import ranking_looks_left, refuse_if_barred
from emma.rules.board import sort_key
from emma.rules.state import AttemptStatus, ReleaseStage, ReleaseState, TeamProfile, TeamState


def refuse_admission(team: TeamProfile, stages: Iterable[ReleaseStage]) -> Refusal | None:
    """Refuse to admit a team that is admitted or no longer takes part, or while a release closes.

    Who gets a test score must be settled before the reserve is scored. A deadline that has passed
    is no obstacle. `stages` has the stage of each of the benchmark's releases.
    """
    if refusal := refuse_if_barred(TeamState(team)):
        return refusal
    if team.admitted:
        return Refusal(Reason.STATUS, f"“{team.name}” is admitted already.")
    if ReleaseStage.CLOSING in stages:
        return Refusal(
            Reason.CLOSED,
            "The release is closing, so it is too late for a test score. Once it has closed, "
            "teams can be admitted for the next release.",
        )
    return None


def ranked_on_admission(release: ReleaseState, state: TeamState) -> str | None:
    """The attempt that gets the team's first ranking look when it is admitted.

    That is the one with the best validation score, the earlier on a tie, or else the latest.
    """
    if release.stage is not ReleaseStage.OPEN or release.terms is None:
        return None
    scored = [each for each in state.attempts.values() if each.status is AttemptStatus.SCORED]
    if not scored or not ranking_looks_left(release, state.ranking_looks):
        return None
    spec = release.terms.spec
    shown = (each for each in scored if each.score is not None)
    return min(shown, key=lambda each: sort_key(spec, each.score), default=scored[-1]).id
