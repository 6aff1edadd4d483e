"""What the lead and the engineers do with a hold-out, each with its log entry."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import asdict

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.benchmarks.models import Release, Stage
from apps.benchmarks.services.releases import expect, record_past
from apps.benchmarks.writing import next_digest, record, writing_to
from apps.holdouts.models import EarlierLook, WithdrawnLook
from apps.holdouts.sheets.reading import ReportedLook
from apps.holdouts.verdicts import follows_the_look, holdout_verdict
from apps.stewardship.closing import close_release
from apps.submissions.decisions import record_decision
from apps.submissions.models import Attempt, Status
from apps.submissions.states import allowance_of
from emma.errors import BadInput
from emma.ledger.events.oversight import LooksImported, LooksWithdrawn


def add_decision(attempt: Attempt, text: str, by: User) -> None:
    with writing_to(attempt.release) as (log, _):
        record_decision(log, attempt, text, by)


def not_yet_imported(release: Release, looks: Sequence[ReportedLook]) -> list[ReportedLook]:
    """Return the looks that are new, so that a sheet can be sent again once it has grown.

    Two equal rows in one sheet still count as two looks.
    """
    known, new = Counter(release.earlier_looks.values_list("date", "model", "score")), []
    for look in looks:
        known[look.date, look.model, look.score] -= 1
        if known[look.date, look.model, look.score] < 0:
            new.append(look)
    return new


def import_looks(release: Release, looks: Sequence[ReportedLook], by: User) -> int:
    """Record looks that were taken outside EMMA, and return how many of them were new."""
    with writing_to(release) as (log, release):
        if new := not_yet_imported(release, looks):
            event = LooksImported(str(release.uid), len(new), next_digest(log, new))
            entry = record_past(log, release, event, by)
            rows = [EarlierLook(release=release, entry=entry, **asdict(look)) for look in new]
            EarlierLook.objects.bulk_create(rows, batch_size=500)
    return len(new)


def withdraw_looks(
    release: Release, imported: Entry, only: Sequence[int] | None, reason: str, by: User
) -> int:
    """Withdraw an import's looks, or those whose ids are in `only`, and return how many.

    They no longer count, but are still listed as withdrawn.
    """
    with writing_to(release) as (log, release):
        rows = release.earlier_looks.filter(entry=imported).order_by("pk")
        rows = rows if only is None else rows.filter(pk__in=only)
        if looks := list(rows.values("date", "model", "score", "decision")):
            digest = next_digest(log, [looks, reason])
            event = LooksWithdrawn(str(release.uid), imported.index, len(looks), digest)
            why = {"release": release, "reason": reason, "withdrawal": record(log, event, by)}
            moved = [WithdrawnLook(**why, **look) for look in looks]
            WithdrawnLook.objects.bulk_create(moved, batch_size=500)
            rows.delete()
    return len(looks)


def decide(release: Release, seen_final: str, by: User) -> None:
    """Close the release and score the reserve, if the final entry is the one that the lead saw."""
    with writing_to(release) as (_, release):
        expect(release, Stage.OPEN)
        if release.attempts.filter(status=Status.PENDING).exists():
            raise BadInput("A look is still being scored, and may become the final entry.")
        final = holdout_verdict(release).final
        if final is None:
            raise BadInput("There is nothing to decide on until a model has had a look.")
        if str(final.uid) != seen_final:
            raise BadInput(
                f"The final entry has changed to attempt {final.number}. Check it first."
            )
        close_release(release, by)


def decide_after_only_look(attempt: Attempt) -> None:
    """Close a hold-out that has a budget of one, once its only attempt has been scored.

    This runs in the transaction that records the score, so that a CI job never finds the attempt
    scored and the release still open, unless closing has to wait.
    """
    release = attempt.release
    if not (follows_the_look(release) and release.stage == Stage.OPEN):
        return
    standing = release.attempts.filter(status__in=[Status.PENDING, Status.SCORED])
    is_only = attempt.status == Status.SCORED and standing.count() == 1
    if is_only and allowance_of(release, attempt.entrant).budget_left == 0:
        with suppress(BadInput):  # the score must be recorded even if closing has to wait
            close_release(release)
