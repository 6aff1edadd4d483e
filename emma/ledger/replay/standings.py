"""Replays ranking looks, the board's rows, final entries and re-scoring."""

from itertools import zip_longest

from emma import rules
from emma.errors import BadInput
from emma.ledger.entries import LogEntry
from emma.ledger.events.attempts import (
    AttemptRanked,
    FinalChosen,
    FinalScored,
    PromotionFailed,
    PromotionRequested,
)
from emma.ledger.events.oversight import Rescored, RescoreRequested
from emma.ledger.replay.records import (
    Forbidden,
    Logged,
    LoggedAttempt,
    LoggedBenchmark,
    LoggedRelease,
    LoggedTeam,
    apply,
    forbid,
)
from emma.rules import ReleaseStage
from emma.terms import Track


@apply.register
def promote(event: PromotionRequested, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    attempt = release.attempt(event.attempt)
    team = release.teams[attempt.team]
    forbid(rules.refuse_promotion(state.release_state(release), team, attempt, entry.time))
    team.set_promoted(attempt, True)
    if attempt.awaits_ranking:
        release.to_rank[attempt.id] = attempt


@apply.register
def fail_promotion(event: PromotionFailed, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    attempt = release.attempt(event.attempt)
    if not attempt.awaits_ranking:
        raise Forbidden(f"attempt {attempt.id!r} awaits no ranking")
    release.teams[attempt.team].set_promoted(attempt, False)
    del release.to_rank[attempt.id]


@apply.register
def rank(event: AttemptRanked, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    release.require(ReleaseStage.OPEN, ReleaseStage.CLOSING)
    attempt, team = _attempt_and_team(state, release, event)
    # A ranking that was under way during a correction is replaced with the team's other scores.
    if event.correction != release.sealed().correction and attempt.team not in release.to_correct:
        raise Forbidden("it was scored on other labels than those in force")
    if attempt.awaits_ranking:
        attempt.ranked_at = entry.index
        attempt.ranking_score = event.figure.score if event.figure else None
        del release.to_rank[attempt.id]
    elif attempt.ranked_at is not None:
        # An old statement stays validly signed, so a merge must not let one be logged again.
        stale = team.row is not None and event.ranking_looks < team.row.event.ranking_looks
        if team.restated >= team.merges or stale:
            raise Forbidden(f"attempt {attempt.id!r} was already ranked")
        team.restated += 1
    else:
        raise Forbidden(f"attempt {attempt.id!r} was never promoted, or has no score")
    team.row = Logged(entry.index, event)


@apply.register
def choose_final(event: FinalChosen, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    attempt, team = _attempt_and_team(state, release, event)
    # Under the first rules, a merge logged the pick that it carried over, even after the deadline.
    if not (release.rules_version == 1 and team.merges and team.pick == attempt.id):
        forbid(rules.refuse_pick(state.release_state(release), team, attempt, entry.time))
    team.pick = attempt.id


@apply.register
def score_final(event: FinalScored, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    attempt, team = _attempt_and_team(state, release, event)
    was_lost = any(each in team.attempts for each in release.lost_finals)
    release.require(ReleaseStage.CLOSED if was_lost else ReleaseStage.CLOSING)
    if not team.team.admitted:
        raise Forbidden("only a team that was admitted before the reserve opened is tested")
    if release.to_correct and not was_lost:
        raise Forbidden("a team still awaits its scores on the corrected labels")
    if not attempt.has_predictions:
        raise Forbidden(f"attempt {attempt.id!r} has no predictions to score")
    if not (event.repeated and release.custody == "steward"):
        _check_final_entry(state, release, team, event)
    team.final = Logged(entry.index, event)
    if release.corrected_after_close:
        release.to_correct[attempt.team] = None


@apply.register
def request_rescore(event: RescoreRequested, state: LoggedBenchmark, entry: LogEntry) -> None:
    state.release(event.release)
    state.team(event.team)


@apply.register
def rescore(event: Rescored, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    state.team_state(release, state.owner(release, event.team)).disputed |= not event.matches


def _check_final_entry(
    state: LoggedBenchmark, release: LoggedRelease, team: LoggedTeam, event: FinalScored
) -> None:
    attempt, tried = release.attempt(event.attempt), event.tried
    if event.failed and release.sealed().terms.track is not Track.CODE:
        raise Forbidden("only code is run at close, so no other final entry can fail")
    if release.rules_version == 1:
        # These rules left the default to the custodian, and held it only to a plain pick.
        picked = release.attempts.get(team.pick or "")
        is_plain = picked and not (team.merges or picked.appeal_upheld)
        due = [picked.id if picked and is_plain else attempt.id]
    else:
        try:
            due = rules.entries_to_run(state.release_state(release), team)
        except BadInput:  # only the metric knows whether higher is better, and it is not installed
            release.unchecked_finals += 1
            return
    for expected, given in zip_longest(due[: len(tried)], tried, fillvalue="none"):
        if expected != given:
            raise Forbidden(f"the team's final entry is {expected!r}, and not {given!r}")
    if event.attempt in event.failed and (event.figure or event.ship or tried != due):
        raise Forbidden("code that failed has no score, and the team's next best must be run")


def _attempt_and_team(
    state: LoggedBenchmark, release: LoggedRelease, event: AttemptRanked | FinalChosen | FinalScored
) -> tuple[LoggedAttempt, LoggedTeam]:
    attempt = release.attempt(event.attempt)
    team = release.teams[attempt.team]
    if state.successor(event.team) != state.successor(attempt.team):
        raise Forbidden(f"attempt {attempt.id!r} belongs to another team")
    if team.final is not None:
        raise Forbidden("the team's final entry was already scored")
    return attempt, team
