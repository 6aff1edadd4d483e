"""Rules for a release's way from draft to superseded."""

from emma.ledger.entries import Entry
from emma.ledger.events.releases import (
    ClosingRequested,
    OpeningRequested,
    ReleaseClosed,
    ReleaseDrafted,
    ReleaseOpened,
    ReleaseSealed,
    ReleaseSuperseded,
    RowsReused,
    SecretPublished,
)
from emma.ledger.replay.records import Benchmark, Forbidden, Release, Stage
from emma.ledger.replay.rules import rule


@rule
def draft(state: Benchmark, event: ReleaseDrafted, entry: Entry) -> None:
    if event.release in state.releases:
        raise Forbidden(f"release {event.release!r} was already drafted")
    if event.custody not in ("operator", "steward"):
        raise Forbidden(f"{event.custody!r} is no kind of custody")
    state.releases[event.release] = Release(event.release, event.number, event.custody)


@rule
def seal(state: Benchmark, event: ReleaseSealed, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.DRAFT)
    release.stage, release.seal = Stage.SEALED, event


@rule
def request_opening(state: Benchmark, event: OpeningRequested, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.SEALED)
    release.stage = Stage.OPENING


@rule
def unseal(state: Benchmark, event: ReleaseOpened, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.OPENING)
    release.stage = Stage.OPEN


@rule
def request_closing(state: Benchmark, event: ClosingRequested, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.SEALED, Stage.OPENING, Stage.OPEN)
    release.stage = Stage.CLOSING


@rule
def close(state: Benchmark, event: ReleaseClosed, entry: Entry) -> None:
    release = state.release(event.release)
    release.require(Stage.CLOSING)
    if waiting := next(iter(release.pending or release.promotions), None):
        raise Forbidden(f"attempt {waiting!r} still awaits its result")
    finals = sum(account.final is not None for account in release.accounts.values())
    if finals != event.entries:
        raise Forbidden(f"{event.entries} final entries were scored, but the log has {finals}")
    release.stage = Stage.CLOSED


@rule
def reuse_rows(state: Benchmark, event: RowsReused, entry: Entry) -> None:
    state.release(event.release).has_a_past = True


@rule
def supersede(state: Benchmark, event: ReleaseSuperseded, entry: Entry) -> None:
    release, successor = state.release(event.release), state.release(event.by)
    if release is successor or release.superseded_by is not None:
        raise Forbidden("a release is superseded once, and by another")
    release.superseded_by = successor.id


@rule
def publish_secret(state: Benchmark, event: SecretPublished, entry: Entry) -> None:
    release = state.release(event.release)
    if release.superseded_by is None:
        release.require(Stage.CLOSED)
    release.secret = event.secret
