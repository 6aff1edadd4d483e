"""What the `emma steward` commands do, apart from running the worker."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from emma.advice.publishing import Findings, check_files
from emma.custody.checks import check_overlap, check_release, secret_rows
from emma.custody.custodian import check_source
from emma.custody.final_files import file_stem, write_final_files
from emma.custody.publication import why_secret_is_withheld
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints, handovers
from emma.ledger.events.registrations import RegistrationDecided
from emma.ledger.events.releases import ReleaseSealed, SecretPublished
from emma.ledger.replay.records import LoggedRelease
from emma.rules import ReleaseStage
from emma.secret import new_secret
from emma.steward.journal import FILE, Journal
from emma.steward.messages import Sealed, Stated
from emma.steward.own_records import ConfirmedOrDeclined, TeamLimit, UnadmittedLimit
from emma.steward.recovery import recover, restore_labels
from emma.steward.remote import Remote
from emma.steward.review import registration_content
from emma.steward.steward import Settings, Steward
from emma.terms import Terms

DEFAULT_TEAMS = 20


def init(
    home: Path, url: str, slug: str, token: str, *, key: str | None = None, teams: int | None = None
) -> None:
    """Set up the co-steward's folder, or update its token and address. Keys and pins stay."""
    remote = Remote(url, slug, token)
    try:
        page = remote.log(0)
    finally:
        remote.close()
    origin = checkpoints.verified(page.checkpoint, page.key).origin
    keys = handovers.keys_of(origin, page.handovers, checkpoints.public_key(page.key))
    if key and checkpoints.public_key(key) not in keys:
        raise Unverified(f"The server's log key is {page.key}, and not the one that you gave.")
    journal = Journal(home)
    try:
        with journal.locked():
            fresh = Settings(url, slug, token, page.key, new_secret())
            settings = journal.get("settings", Settings) or fresh
            if settings.slug != slug:
                raise BadInput(f"{home} holds {settings.slug}. Give {slug} a --home of its own.")
            if settings.log_key not in (checkpoints.verifier_key(origin, each) for each in keys):
                raise Unverified(f"The server's log key is not the pinned {settings.log_key}.")
            journal.set("settings", replace(settings, url=url, token=token))
    finally:
        journal.close()
    with Steward(home) as steward, steward.locked():
        first = not steward.follower.accepted_size
        if first or teams is not None:
            steward.records.add(TeamLimit(DEFAULT_TEAMS if teams is None else teams))
        if first:
            steward.journal.set("accepted_size", steward.log.size)
        steward.report()


def settings_in(home: Path) -> Settings | None:
    if not (home / FILE).exists():
        return None
    with closing(Journal(home)) as journal:
        return journal.get("settings", Settings)


def seal(
    steward: Steward,
    source: Dataset | Generated,
    terms: Terms,
    *,
    allow_overlap: bool = False,
    allow_unchecked: bool = False,
) -> ReleaseSealed:
    """Seal the draft release under a new secret, which stays on this machine."""
    check_source(source, terms.track)
    with steward.locked():
        draft = next(filter(awaits_seal, steward.log.releases.values()), None)
        if draft is None:
            raise BadInput(
                "No release waits for your seal. The operator drafts one by creating the "
                "benchmark with co-steward custody, or by rotating it."
            )
        if steward.records.releases[draft.id].seal:
            raise BadInput(
                f"Release {draft.number} is sealed here already. `emma steward run` sends the seal."
            )
        reused = 0
        if isinstance(source, Dataset):
            used = [
                each.sealed() for each in steward.own_releases() if each.stage >= ReleaseStage.OPEN
            ]
            reused = check_overlap(steward.custodian, used, source, allow=allow_overlap)
            published, secret = steward.remote.published(), _secret_rows(steward)
            findings = check_release(source, terms.track, {}, secret, published)
            findings.enforce(allow_unchecked=allow_unchecked)
        signed = steward.custodian.seal(draft.id, source, terms)
        steward.records.add(sealed := Sealed(signed, reused))
        steward.deliver_all([sealed])
    return signed.statement


def check_downloads(steward: Steward, files: Iterable[tuple[str, bytes]] | None) -> Findings:
    """Check `files`, or else the server's downloads, for labels of releases not yet closed.

    The answer tells something of the labels, so the worker never does this at the server's request,
    and the answer stays on this machine.
    """
    with steward.locked():
        secret = _secret_rows(steward)
    if not secret:
        raise BadInput("You hold no labelled file that is still secret, so none can leak.")
    if files is None:
        return check_files(secret, steward.remote.published(), "Have the operator withdraw it.")
    return check_files(secret, files)


def _secret_rows(steward: Steward) -> list[Dataset]:
    seals = [each.sealed() for each in steward.own_releases() if each.stage < ReleaseStage.CLOSED]
    return secret_rows(steward.custodian, seals)


def awaits_seal(release: LoggedRelease) -> bool:
    return release.stage is ReleaseStage.DRAFT and release.custody == "steward"


def decide(
    steward: Steward,
    numbers: Sequence[int],
    *,
    confirm: bool,
    teams: int | None = None,
    unadmitted_attempts: int | None = None,
) -> None:
    """Confirm or decline these log entries for good. If one is not waiting, none is decided."""
    with steward.locked():
        questions = {seen.index: seen for seen in steward.confirmations().questions()}
        for number in numbers:
            if number not in questions:
                raise BadInput(f"Entry {number} does not wait for you. See `emma steward review`.")
            if confirm and isinstance(event := questions[number].event, RegistrationDecided):
                registration_content(steward, event.registration)
        with steward.journal.transaction():
            for number in numbers:
                steward.records.add(ConfirmedOrDeclined(questions[number].leaf, confirm))
            if teams is not None:
                steward.records.add(TeamLimit(teams))
            if unadmitted_attempts is not None:
                steward.records.add(UnadmittedLimit(unadmitted_attempts))


def reveal(steward: Steward, number: int) -> str:
    """Publish a closed release's secret, so that anyone can regenerate it and check a score."""
    with steward.locked():
        release = own_release(steward, number)
        if obstacle := why_secret_is_withheld(
            release.sealed(), closed=release.stage is ReleaseStage.CLOSED
        ):
            raise BadInput(obstacle)
        secret = steward.held(release).secret.hex()
        if release.secret is None:
            steward.records.keep_signed(signed := steward.sign(SecretPublished(release.id, secret)))
            steward.deliver_all([Stated(signed)])
    return secret


def export_entries(steward: Steward, number: int, target: IO[bytes]) -> int:
    """Write a zip of a closed release's final entries, for the organiser. Returns their number."""
    with steward.locked():
        release = own_release(steward, number)
        if release.stage is not ReleaseStage.CLOSED:
            raise BadInput(f"Release {number} has not closed, so it has no final entries yet.")
        entries = [
            (file_stem(steward.remote.subject(team).name, team), state.final.event.attempt)
            for team, state in release.teams.items()
            if state.final
        ]
        store = steward.custodian.release_store(release.id)
        write_final_files(target, release.sealed().terms, store, entries)
    return len(entries)


def own_release(steward: Steward, number: int) -> LoggedRelease:
    for release in steward.own_releases():
        if release.number == number:
            return release
    raise BadInput(f"You hold no release {number}. See `emma steward status`.")


def resume(
    steward: Steward,
    *,
    accept_log: bool = False,
    labels: Sequence[bytes] = (),
    **columns: str | None,
) -> int:
    """Let a stopped worker go on. Returns how many entries were dropped from the log's copy."""
    with steward.locked(sync=False):
        dropped = steward.follower.rewind() if accept_log else 0
        restore_labels(steward, labels, **columns)
        recover(steward)
        with steward.journal.transaction():
            steward.journal.unset("stopped")
            steward.journal.unset("compared")
        steward.follower.sync()
    return dropped
