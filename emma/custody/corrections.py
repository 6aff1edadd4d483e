"""Corrects a release's labels, and scores each team again. The secret and the split stay.

A dropped row keeps its id and its place, and is scored in no part. So stored predictions still
fit, teams go on sending the same rows, and nobody learns which rows were touched.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from dataclasses import replace as with_fields

import numpy as np
import polars as pl
from msgspec.structs import replace

from emma.advice.publishing import Findings
from emma.answers import answer_type
from emma.custody.checks import check_release
from emma.custody.custodian import Custodian
from emma.custody.held import HeldRelease
from emma.custody.statements import Signed
from emma.custody.storage import LostUpload
from emma.custody.vault import Vault
from emma.data import Array, Dataset
from emma.errors import BadInput
from emma.ledger.digests import pack
from emma.ledger.events.corrections import Change, NewScores, ScoresCorrected
from emma.ledger.events.releases import ReleaseSealed
from emma.problems import listing
from emma.rules import TeamState
from emma.rules.corrections import to_score_again
from emma.scoring.evaluation import scores_right_answers
from emma.secret import derive, salted_digest
from emma.stats.split import shares
from emma.terms import Track
from emma.values import Value

MOST_CHANGED = 0.25  # of the sealed rows, over all of a release's corrections
LONGEST_REASON = 1000


class Reason(Value, frozen=True):
    """Why labels were corrected. It is public, but free text, so the log has only its hash."""

    text: str
    salt: bytes

    @property
    def digest(self) -> str:
        return salted_digest(self.salt, self.text.encode())


@dataclass(frozen=True, repr=False)
class Draft:
    """Corrected labels that are not in force yet."""

    seal: ReleaseSealed  # as it would be
    vault: Vault
    dataset: Dataset
    change: Change
    reason: Reason


def draft_correction(
    custodian: Custodian, seal: ReleaseSealed, number: int, new: Dataset, reason: str
) -> Draft | None:
    """Compare a corrected file with the labels of `seal`. Returns None if nothing differs."""
    if len(reason := reason.strip()) > LONGEST_REASON or "\0" in reason:
        raise BadInput(f"Give the reason as text of at most {LONGEST_REASON:,} characters.")
    first_seal = seal.with_labels("")
    first, now = custodian.vault(first_seal), custodian.vault(seal)
    sealed = first.load_rows(first_seal, features=True)
    if new.spec.keeps_order and len(new.ids) != seal.rows:  # every later label would move up
        raise BadInput(
            f"This file has no ids, and {len(new.ids):,} items where {seal.rows:,} were sealed. "
            "To drop a row, send a table with the ids of the sample file."
        )
    places = _places(sealed.ids, new.ids)
    kept, values = np.bincount(places, minlength=seal.rows) > 0, {}
    for name, old in sealed.labels.values.items():
        given = new.labels.values[name]
        if given.shape[1:] != old.shape[1:]:
            raise BadInput("This file's labels do not have the form of the sealed ones.")
        values[name] = old.astype(np.result_type(old, given))
        values[name][places] = given
    dataset = with_fields(sealed, labels=with_fields(sealed.labels, values=values))
    _refuse_wrong_file(sealed, dataset, kept)

    was_kept = now.parts >= 0
    changed = int((kept & (_differ(now.load_rows(seal), dataset) | ~was_kept)).sum())
    dropped = int((was_kept & ~kept).sum())
    if not changed and not dropped:
        return None
    parts = np.where(kept, first.parts, ~first.parts)
    _refuse_unscorable(seal, dataset, parts)
    assert first.table is not None  # a generated set is never corrected
    vault = replace(first, split=parts.tobytes(), table=replace(first.table, values=pack(values)))
    commitment = vault.commitment(dataset)
    why = Reason(reason, derive(first.secret, f"reason {number}"))
    change = Change(number, seal.commitment, commitment, changed, dropped, why.digest)
    return Draft(seal.with_labels(commitment), vault, dataset, change, why)


def check_published(
    corrected: Dataset, before: Dataset, track: Track, published: Iterable[tuple[str, bytes]]
) -> Findings:
    """Check that nothing published gives the corrected labels away.

    Files that could not be checked against the old labels either are left out of the result, since
    someone has confirmed those already.
    """
    files = list(published)
    found = check_release(corrected, track, {}, published=files)
    known = check_release(before, track, {}, published=files).unchecked if found.unchecked else ()
    return Findings(found.leaks, tuple(each for each in found.unchecked if each not in known))


def score_team(
    held: HeldRelease, number: int, team: str, state: TeamState, looks: Sequence[str] = ()
) -> Signed[ScoresCorrected]:
    """Score a team's attempts on the labels of correction `number`. No reserve label is read.

    `looks` are the ids of the team's ranked attempts in the co-steward's own records, which may
    list more of them than `state` does.
    """
    scores, ranked = [], [attempt.id for attempt in state.ranked()]
    for attempt in to_score_again(state):
        try:
            predictions = held.predictions.of(attempt)
        except LostUpload:  # its old score cannot stand among the new ones
            scores.append(NewScores(attempt, lost=True))
            continue
        figure = held.scorer.score(predictions) if held.seal.terms.split.feedback else None
        look = held.ranked(attempt) if attempt in ranked else None
        scores.append(NewScores(attempt, figure, look.figure if look else None))
    row = held.rank(team, ranked[-1], looks or ranked).statement if ranked else None
    return held.sign(ScoresCorrected(held.seal.release, team, number, tuple(scores), row))


def score_final(held: HeldRelease, number: int, team: str, attempt: str) -> Signed[ScoresCorrected]:
    """Score a team's final entry again, after close."""
    try:
        predictions = held.predictions.on_reserve(attempt)
        scores = NewScores(attempt, held.scorer.test(predictions) if predictions else None)
    except LostUpload:
        scores = NewScores(attempt, lost=True)
    return held.sign(ScoresCorrected(held.seal.release, team, number, (scores,)))


def _places(sealed: pl.Series, new: pl.Series) -> Array:
    """Return where each row of the new file stands among the sealed rows."""
    places = new.replace_strict(sealed, pl.int_range(len(sealed), eager=True), default=None)
    if len(unknown := new.filter(places.is_null())):
        raise BadInput(
            f"This file has ids that the release does not: {listing(unknown, len(unknown))}. "
            "A correction fixes or drops rows. To add rows, rotate."
        )
    return places.to_numpy()


def _differ(one: Dataset, other: Dataset) -> Array:
    rows = np.zeros(len(one.ids), bool)
    for name, old in one.labels.values.items():
        new = other.labels.values[name]
        unequal = (old != new) & ((old == old) | (new == new))  # NaN equals NaN here
        rows |= unequal.reshape(len(rows), -1).any(axis=1)
    return rows


def _refuse_wrong_file(sealed: Dataset, new: Dataset, kept: Array) -> None:
    """Raise `BadInput` if the file does not look like a corrected copy of the sealed one.

    No refusal depends on the split, or says how many labels differ.
    """
    rows, missing, changed = len(kept), int((~kept).sum()), int(_differ(sealed, new).sum())
    if missing > MOST_CHANGED * rows:
        raise BadInput(
            f"This file lacks {missing:,} of the {rows:,} rows, which would all be dropped. "
            "Send the whole labelled file, with the corrections made in it."
        )
    if missing + changed > MOST_CHANGED * rows:
        raise BadInput(
            f"More than {MOST_CHANGED:.0%} of the rows differ from those that were sealed, so this "
            "does not look like a corrected copy. If it is the right file, rotate to it."
        )
    numbers = sealed.ids.cast(pl.Int64, strict=False).to_numpy()
    # Ids that count the lines move up when a line is deleted, and so name other rows.
    if (
        missing
        and changed
        and np.ptp(numbers) == rows - 1
        and (numbers[~kept].min() > numbers[kept].max())
    ):
        raise BadInput(
            "Only the last ids are missing, and other labels differ, as when rows are numbered "
            "again after some were deleted. Keep each row's id. If the last rows really are to "
            "go, drop them in a correction of their own."
        )
    for task in sealed.spec.tasks:
        old, values = sealed.labels.values[task.name], new.labels.values[task.name]
        # One huge label would move the scores of its own part only, and so show which that is.
        if answer_type(task).has_own_unit and old.dtype != object:
            low, high = np.nanmin(old), np.nanmax(old)
            if np.nanmin(values) < low - (high - low) or np.nanmax(values) > high + (high - low):
                raise BadInput("A corrected label lies far outside the range of the sealed labels.")


def _refuse_unscorable(seal: ReleaseSealed, dataset: Dataset, parts: Array) -> None:
    # Rounding suits a part's sealed size. But a refusal at any such share would show a random
    # split, which dropping thins evenly in any case.
    plan = seal.terms.split
    is_random = not (plan.by_time or plan.by_column)
    for part in shares(plan):
        if (parts == part).sum() <= (0 if is_random else seal.part_rows[part] // 2):
            raise BadInput("These rows cannot all be dropped: too few would be left to score.")
    if not scores_right_answers(dataset.spec, dataset.labels, parts):
        raise BadInput("The metric is undefined for these labels, so no team would have a score.")
