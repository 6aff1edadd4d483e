"""Replays a release's way from draft to superseded."""

from emma import rules
from emma.ledger.entries import LogEntry
from emma.ledger.events.attempts import UploadRestored
from emma.ledger.events.oversight import DecisionRecorded, LooksImported, LooksWithdrawn
from emma.ledger.events.releases import (
    ClosingRequested,
    LateScoringSet,
    OpeningRequested,
    ReleaseClosed,
    ReleaseDrafted,
    ReleaseOpened,
    ReleaseSealed,
    ReleaseSuperseded,
    RowsReused,
    RulesAdopted,
    SecretPublished,
)
from emma.ledger.replay.records import (
    Forbidden,
    LoggedBenchmark,
    LoggedRelease,
    apply,
    forbid,
)
from emma.rules import ReleaseStage


@apply.register
def draft(event: ReleaseDrafted, state: LoggedBenchmark, entry: LogEntry) -> None:
    if event.release in state.releases or event.release in state.discarded:
        raise Forbidden(f"release {event.release!r} was already drafted")
    if event.custody not in ("operator", "steward"):
        raise Forbidden(f"{event.custody!r} is no kind of custody")
    state.releases[event.release] = LoggedRelease(event.release, event.number, event.custody)


@apply.register
def seal(event: ReleaseSealed, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    release.require(ReleaseStage.DRAFT)
    release.stage, release.seal = ReleaseStage.SEALED, event


@apply.register
def adopt_rules(event: RulesAdopted, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    if event.version > rules.VERSION:
        raise Forbidden(f"this EMMA does not know version {event.version} of the rules: upgrade it")
    may_adopt = rules.should_adopt_rules(release.stage, release.rules_version)
    if not may_adopt or event.version <= release.rules_version:
        raise Forbidden("a release adopts only later rules, and only before it starts to close")
    release.rules_version = event.version


@apply.register
def request_opening(event: OpeningRequested, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    release.require(ReleaseStage.SEALED)
    release.stage = ReleaseStage.OPENING


@apply.register
def open_release(event: ReleaseOpened, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    release.require(ReleaseStage.OPENING)
    release.stage = ReleaseStage.OPEN


@apply.register
def request_closing(event: ClosingRequested, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    release.require(ReleaseStage.SEALED, ReleaseStage.OPENING, ReleaseStage.OPEN)
    release.stage = ReleaseStage.CLOSING


@apply.register
def close(event: ReleaseClosed, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    release.require(ReleaseStage.CLOSING)
    if waiting := next(iter(release.pending or release.to_rank), None):
        raise Forbidden(f"attempt {waiting!r} still awaits its result")
    if release.to_correct:
        raise Forbidden("a team still awaits its scores on the corrected labels")
    finals = sum(team.final is not None for team in release.teams.values())
    if finals != event.entries:
        raise Forbidden(f"{event.entries} final entries were scored, but the log has {finals}")
    if any(release.teams[release.attempt(each).team].final for each in event.lost):
        raise Forbidden("a final entry is said to be lost, but its team has been scored")
    release.stage, release.lost_finals = ReleaseStage.CLOSED, dict.fromkeys(event.lost, False)


@apply.register
def set_late_scoring(event: LateScoringSet, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    forbid(rules.refuse_late_scoring(state.release_state(release)))
    release.late_scoring = event.allowed


@apply.register
def restore_upload(event: UploadRestored, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    if release.attempt(event.attempt).id in release.lost_finals:
        release.lost_finals[event.attempt] = True


@apply.register
def note_earlier_looks(
    event: RowsReused | LooksImported, state: LoggedBenchmark, entry: LogEntry
) -> None:
    release = state.release(event.release)
    release.rows_seen_before = True
    if isinstance(event, LooksImported):
        release.imported_looks[entry.index] = event.looks


@apply.register
def withdraw_looks(event: LooksWithdrawn, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    if not 0 < event.looks <= release.imported_looks.get(event.imported, 0):
        raise Forbidden(f"entry {event.imported} has no such number of imported looks left")
    release.imported_looks[event.imported] -= event.looks
    release.withdrawn_looks += event.looks


@apply.register
def record_decision(event: DecisionRecorded, state: LoggedBenchmark, entry: LogEntry) -> None:
    state.release(event.release).attempt(event.attempt)


@apply.register
def supersede(event: ReleaseSuperseded, state: LoggedBenchmark, entry: LogEntry) -> None:
    release, successor = state.release(event.release), state.release(event.by)
    if release is successor or release.superseded_by is not None:
        raise Forbidden("a release is superseded once, and by another")
    release.superseded_by = successor.id


@apply.register
def publish_secret(event: SecretPublished, state: LoggedBenchmark, entry: LogEntry) -> None:
    release = state.release(event.release)
    if release.superseded_by is None:
        release.require(ReleaseStage.CLOSED)
    release.secret = event.secret
