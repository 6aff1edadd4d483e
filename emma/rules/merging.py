"""When two teams may become one, and which pick of a final entry they keep.

A merge moves every attempt to the remaining team. `TeamState` counts slots and ranking looks from a
team's attempts, so what either team has spent then counts for both.
"""

from collections.abc import Sequence

from emma.errors import Reason, Refusal
from emma.rules.finals import standing_pick
from emma.rules.state import AttemptStatus, ReleaseStage, TeamKind, TeamProfile, TeamState


def refuse_merge(
    team: TeamProfile,
    into: TeamProfile,
    releases: Sequence[tuple[ReleaseStage, TeamState, TeamState]],
) -> Refusal | None:
    """Refuse to merge `team` into `into` if that is not allowed now.

    `releases` has, for each release, its stage, the state of `team` and the state of `into`.
    """
    if team is into:
        return _refusal("Choose two different teams.")
    for each in (team, into):
        if each.merged_into:
            return _refusal(f"“{each.name}” has been merged into another team already.")
        if each.disqualified or each.kind is TeamKind.BASELINE:
            return _refusal(f"“{each.name}” is a baseline or disqualified, so it cannot be merged.")
    if team.admitted and not into.admitted:  # the remaining team keeps its own standing
        return _refusal(f"“{into.name}” is not admitted. Admit it, or merge the other way round.")
    states = [state for _, *both in releases for state in both]
    # A newcomer brings nothing with it, so it can join at any time, as on a private hold-out.
    brings_attempts = any(state.attempts for _, state, _ in releases)
    if brings_attempts and any(stage is ReleaseStage.CLOSING for stage, _, _ in releases):
        return _refusal("The release is closing. Merge the teams once it has closed.")
    for state in states:
        name = state.team.name
        if brings_attempts and _awaits_custodian(state):
            return _refusal(f"“{name}” has work waiting to be scored. Merge when that is done.")
        # An outsider's attempts cite no pre-registration.
        if team.kind is not into.kind and state.team.kind is TeamKind.TEAM and state.attempts:
            return _refusal(
                f"“{name}” has competed as an outsider, so it cannot become part of the operator's "
                "team. If it is the operator's, disqualify it."
            )
    return None


def merged_pick(team: TeamState, into: TeamState) -> str | None:
    """The remaining team keeps its pick of a final entry. If it has none, it takes the other's."""
    return standing_pick(into) or standing_pick(team)


def _awaits_custodian(state: TeamState) -> bool:
    attempts = state.attempts.values()
    return any(each.status is AttemptStatus.PENDING or each.awaits_ranking for each in attempts)


def _refusal(detail: str) -> Refusal:
    return Refusal(Reason.STATUS, detail)
