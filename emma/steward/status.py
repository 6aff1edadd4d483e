"""The overview that `emma steward status` prints. It also works without the server."""

from emma.ledger.checkpoints import verifier_key
from emma.ledger.replay.records import LoggedRelease
from emma.rules import AttemptStatus, ReleaseStage
from emma.steward.actions import awaits_seal
from emma.steward.log_follower import Stopped
from emma.steward.pending_work import predecessor
from emma.steward.remote import AccessDenied, ServerUnavailable
from emma.steward.review import limits
from emma.steward.steward import Steward
from emma.values import Value


class ReleaseStatus(Value, frozen=True):
    number: int
    stage: str
    held: bool
    looks: int
    ranking_looks: int
    pending: int
    withheld: int  # answers that were given, and logged as the server's failures
    next_step: str | None


class Overview(Value, frozen=True):
    url: str
    benchmark: str
    steward_key: str
    log_key: str
    entries: int
    limits: str
    teams: int
    teams_allowed: int
    unadmitted_attempts: int  # on the release that is open
    unadmitted_attempts_allowed: int
    questions: int
    stopped: str | None
    unreachable: str | None
    releases: tuple[ReleaseStatus, ...]


def _log_key(steward: Steward) -> str:
    pinned, handovers = steward.settings.log_key, steward.log.handovers
    return verifier_key(handovers[-1].origin, handovers[-1].new) if handovers else pinned


def overview(steward: Steward) -> Overview:
    with steward.locked(sync=False):
        unreachable = None
        try:
            steward.follower.sync()
        except (ServerUnavailable, AccessDenied) as error:
            unreachable = str(error)
        except Stopped:
            pass  # the journal has the cause
        confirmations, settings, log = steward.confirmations(), steward.settings, steward.log
        return Overview(
            url=settings.url,
            benchmark=settings.slug,
            steward_key=steward.key.public,
            log_key=_log_key(steward),
            entries=log.size,
            limits=limits(confirmations.agreed_limits),
            teams=len(confirmations.teams),
            teams_allowed=steward.records.team_limit,
            unadmitted_attempts=sum(
                confirmations.unadmitted_attempts(release)
                for release in log.releases.values()
                if release.stage is ReleaseStage.OPEN
            ),
            unadmitted_attempts_allowed=steward.records.unadmitted_limit,
            questions=len(confirmations.questions()),
            stopped=steward.follower.stopped,
            unreachable=unreachable,
            releases=tuple(_release(steward, release) for release in log.releases.values()),
        )


def _release(steward: Steward, release: LoggedRelease) -> ReleaseStatus:
    record = steward.records.releases[release.id]
    withheld = sum(
        (attempt.status is AttemptStatus.FAILED and attempt.id in record.latest)
        + (not attempt.promoted and attempt.id in record.ranked)
        for attempt in release.attempts.values()
    )
    return ReleaseStatus(
        number=release.number,
        stage=release.stage.name.lower(),
        held=steward.holds(release),
        looks=sum(look.spent for look in record.latest.values()),
        ranking_looks=len(record.ranked),
        pending=len(release.pending) + len(release.to_rank),
        withheld=withheld,
        next_step=next_step(steward, release),
    )


def wants_rows(steward: Steward, release: LoggedRelease) -> bool:
    """Whether this is a draft that the worker will not seal by itself."""
    if not awaits_seal(release) or steward.records.releases[release.id].seal:
        return False
    before = predecessor(steward, release)
    return not (before and before.generator)


def next_step(steward: Steward, release: LoggedRelease) -> str | None:
    if awaits_seal(release):
        if not wants_rows(steward, release):
            return "`emma steward run` will seal it."
        if predecessor(steward, release):
            return "It needs new rows: seal them with `emma steward seal --labels FILE`."
        return "Seal it with `emma steward seal`."
    if not steward.holds(release):
        return None
    if release.stage is ReleaseStage.SEALED:
        return "Teams may pre-register until the operator asks to open it."
    if release.stage is ReleaseStage.OPENING:
        return "`emma steward run` opens it once you have answered each sign-off."
    if release.stage is ReleaseStage.CLOSED and release.sealed().generator and not release.secret:
        return f"You may publish its secret with `emma steward reveal {release.number}`."
    return None
