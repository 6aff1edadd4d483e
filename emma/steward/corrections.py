"""Corrects labels on the co-steward's machine. The server can never ask for a correction."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from emma.custody import corrections
from emma.custody.storage import LostUpload
from emma.errors import BadInput
from emma.formats.corrected import read_for_spec
from emma.ledger.events.corrections import Change, LabelsCorrected
from emma.ledger.replay.records import LoggedRelease
from emma.rules import ReleaseStage
from emma.rules.corrections import to_score_again
from emma.steward.actions import own_release
from emma.steward.messages import Answer, Corrected, Stated
from emma.steward.scoring import Scoring
from emma.steward.steward import Steward


def correct(
    steward: Steward,
    raw: bytes,
    reason: str = "",
    *,
    number: int | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    allow_unchecked: bool = False,
    agree: Callable[[Change, int], bool] = lambda change, rows: True,
) -> Change | None:
    """Correct a release's labels from a file, if the callback `agree` accepts the change.

    Return the change, whether it was accepted or not, or None if the file changes nothing.
    """
    with steward.locked():
        release = _latest(steward) if number is None else own_release(steward, number)
        made, checked_in = _made(steward, release), (release.id, release.stage)
        if refusal := steward.log.refuse_correction(release):
            raise BadInput(refusal.detail)
        if made > len(release.corrections):
            raise BadInput("Your last correction is not logged yet. `emma steward run` sends it.")
        seal = release.sealed().with_labels(release.latest_labels)
        new = read_for_spec(raw, seal.terms.spec, id_column, label_column)
        draft = corrections.draft_correction(steward.custodian, seal, made + 1, new, reason)
        if draft is None:
            return None
        if release.stage is not ReleaseStage.CLOSED:
            before, published = steward.custodian.load_rows(seal), steward.remote.published()
            findings = corrections.check_published(
                draft.dataset, before, seal.terms.track, published
            )
            findings.enforce(allow_unchecked=allow_unchecked)
    # A person may take long to answer, and the worker needs the lock meanwhile.
    if not agree(draft.change, seal.rows):
        return draft.change
    with steward.locked():
        release = own_release(steward, release.number)
        is_same = _made(steward, release) == made and (release.id, release.stage) == checked_in
        if not is_same or steward.log.refuse_correction(release):
            raise BadInput("The release changed meanwhile. Run the command again.")
        with steward.journal.transaction():
            steward.custodian.keep(draft.seal, draft.vault)
            signed = steward.sign(LabelsCorrected(release.id, draft.change))
            steward.records.add(corrected := Corrected(signed, draft.reason))
        steward.deliver_all([corrected])
    return draft.change


def unsent(steward: Steward, release: LoggedRelease) -> Iterator[Answer]:
    """Yield the next correction if the log lacks it, as after a crash or a server's restore."""
    own = steward.records.releases[release.id].corrections
    next_one = own.get(len(release.corrections) + 1)
    if next_one and not steward.log.refuse_correction(release):
        yield next_one


def new_scores(steward: Steward, release: LoggedRelease) -> Iterator[Answer]:
    """Yield new scores for each team that has not been scored since the last correction."""
    number = len(release.corrections)
    for team in release.to_correct:
        held = steward.custodian.hold(release.sealed().with_labels(release.latest_labels))
        state = release.teams[team]
        for attempt in [state.final.event.attempt] if state.final else to_score_again(state):
            with suppress(LostUpload):  # the server's copy may be whole where ours is not
                Scoring(steward, release).fetching_lost(partial(held.predictions.of, attempt))
        if state.final:
            signed = corrections.score_final(held, number, team, state.final.event.attempt)
        else:
            looks = steward.ranked(release, team)
            signed = corrections.score_team(held, number, team, state, looks)
        steward.records.keep_signed(signed)
        yield Stated(signed)


def _made(steward: Steward, release: LoggedRelease) -> int:
    """The number of corrections by the co-steward's own records, logged or not."""
    return len(steward.records.releases[release.id].corrections)


def _latest(steward: Steward) -> LoggedRelease:
    """Return the co-steward's last release that has opened, or else their newest sealed one."""
    own = steward.own_releases()
    if not own:
        raise BadInput("You hold no release, so there are no labels to correct.")
    return next((each for each in reversed(own) if each.stage >= ReleaseStage.OPEN), own[-1])
