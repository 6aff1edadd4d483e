"""Replays corrections of labels, and what an operator takes back."""

from emma.ledger.entries import LogEntry
from emma.ledger.events.corrections import (
    BaselineWithdrawn,
    BenchmarkDeleted,
    CorrectionDecided,
    CorrectionProposed,
    LabelsCorrected,
    ReleaseDiscarded,
    ScoresCorrected,
    SlotTakenBack,
    StartedAgain,
)
from emma.ledger.replay.records import (
    Forbidden,
    Logged,
    LoggedBenchmark,
    LoggedRelease,
    apply,
    forbid,
)
from emma.rules import ReleaseStage, TeamKind
from emma.rules.corrections import refuse_taking_slot_back, to_score_again


@apply.register
def propose(event: CorrectionProposed, state: LoggedBenchmark, entry: LogEntry) -> None:
    state.release(event.release).proposals[event.change] = False


@apply.register
def decide(event: CorrectionDecided, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    if event.change not in release.proposals:
        raise Forbidden("this correction was never proposed")
    if state.roles.get(entry.actor or "") != "steward":
        raise Forbidden("only a co-steward decides on a correction")
    release.proposals[event.change] = event.confirmed


@apply.register
def correct_labels(event: LabelsCorrected, state: LoggedBenchmark, entry: LogEntry) -> None:
    release, change = state.release(event.release), event.change
    forbid(state.refuse_correction(release))
    if (change.number, change.previous) != (len(release.corrections) + 1, release.latest_labels):
        raise Forbidden("it does not correct the release's latest labels")
    # Under their own custody, the co-steward's signature is their confirmation.
    needs_confirming = release.custody == "operator" and "steward" in state.roles.values()
    if needs_confirming and not release.proposals.get(change):
        raise Forbidden("the co-steward did not confirm this correction")
    release.corrections.append(change)
    teams = release.teams.items()
    if release.stage is ReleaseStage.CLOSED:
        release.corrected_after_close = True
        release.to_correct = {team: None for team, own in teams if own.final}
    else:
        release.seal = release.sealed().with_labels(change.commitment)
        release.to_correct = {
            t: None for t, own in teams if own.attempts and not own.team.withdrawn
        }


@apply.register
def correct_scores(event: ScoresCorrected, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    if event.number != len(release.corrections) or event.team not in release.to_correct:
        raise Forbidden("no correction owes this team new scores")
    team, scored = release.teams[event.team], sorted(each.attempt for each in event.scores)
    if team.final:
        if scored != [team.final.event.attempt] or event.row:
            raise Forbidden("after close, only the final entry is scored again")
    elif scored != sorted(to_score_again(team)):
        raise Forbidden("these are not the attempts for which the team had scores")
    else:
        _replace_scores(release, event, entry.index)
    del release.to_correct[event.team]


def _replace_scores(release: LoggedRelease, event: ScoresCorrected, index: int) -> None:
    team, row = release.teams[event.team], event.row
    ranked = {attempt.id for attempt in team.ranked()}
    if any(each.ranking and each.attempt not in ranked for each in event.scores):
        raise Forbidden("it gives a ranking score to an attempt that had no ranking look")
    if (row.team == event.team and row.attempt in ranked) if row else not ranked:
        team.row = Logged(index, row) if row else None
    else:
        raise Forbidden("the team's row does not rest on its ranked attempts")
    for each in event.scores:
        attempt = team.attempts[each.attempt]
        attempt.score = each.figure.score if each.figure else None
        attempt.ranking_score = each.ranking.score if each.ranking else None


@apply.register
def withdraw_baseline(event: BaselineWithdrawn, state: LoggedBenchmark, entry: LogEntry) -> None:
    team = state.team(event.team)
    if team.kind is not TeamKind.BASELINE or team.withdrawn:
        raise Forbidden("only a baseline is withdrawn, and only once")
    live = [each for each in state.releases.values() if each.stage is not ReleaseStage.CLOSED]
    for release in live:
        waiting = (*release.pending.values(), *release.to_rank.values())
        if event.team in release.to_correct or any(each.team == event.team for each in waiting):
            raise Forbidden("the baseline still awaits a score")
    team.withdrawn = True
    for release in live:
        if own := release.teams.get(event.team):
            own.row = None


@apply.register
def take_slot_back(event: SlotTakenBack, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    team = state.team_state(release, event.team)
    forbid(refuse_taking_slot_back(state.release_state(release), team, entry.time))
    team.grants.remove(max(team.grants))


@apply.register
def discard(event: ReleaseDiscarded, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    if any(state.team(a.sender).kind is not TeamKind.BASELINE for a in release.attempts.values()):
        raise Forbidden("a team has submitted to this release")
    filed = [uid for uid, each in state.registrations.items() if each.filed.release == release.id]
    opened = release.stage >= ReleaseStage.OPEN
    if (event.number, event.opened, event.registrations) != (release.number, opened, len(filed)):
        raise Forbidden("it misstates what had become of the release")
    del state.releases[release.id]
    for uid in filed:
        del state.registrations[uid]
    state.discarded.add(release.id)
    if opened or filed:
        state.false_starts.append(event)


@apply.register
def delete(event: BenchmarkDeleted, state: LoggedBenchmark, entry: LogEntry) -> None:
    if state.releases:
        raise Forbidden("a benchmark is deleted only once its releases are discarded")


@apply.register
def start_again(event: StartedAgain, state: LoggedBenchmark, entry: LogEntry) -> None:
    state.false_starts.append(event)
