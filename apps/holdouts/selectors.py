"""Finds a hold-out, and lists the looks at it: those that EMMA scored, and the self-reported."""

from uuid import UUID

from django.db.models import Prefetch, QuerySet
from django.http import Http404

from apps.accounts.access import Visitor
from apps.audit.models import Entry
from apps.benchmarks import rules
from apps.benchmarks.models import Release
from apps.benchmarks.selectors import get_release
from apps.holdouts.models import Decision, EarlierLook
from apps.holdouts.sheets.cells import without_figures
from apps.holdouts.verdicts import HoldoutVerdict
from apps.submissions.models import Attempt, Status
from apps.submissions.selectors import get_attempt


def get_holdout(user: Visitor, slug: str, number: int | None = None) -> Release:
    """Return a sealed release of a hold-out that the user may see, or raise 404."""
    release = get_release(user, slug, number)
    if not (release.benchmark.kind.records_decisions and release.sealed):
        raise Http404
    return release


def get_look(user: Visitor, uid: UUID) -> Attempt:
    attempt = get_attempt(user, uid)
    if not attempt.release.benchmark.kind.records_decisions:
        raise Http404
    return attempt


def takes_part(user: Visitor, subject: Release | Attempt) -> bool:
    release = subject.release if isinstance(subject, Attempt) else subject
    return rules.takes_part(user, release.benchmark)


COLUMNS = (
    *("date", "source", "look", "team", "sent_by", "model"),
    *("score", "low", "high", "kind", "decision"),
)


def attempts_on_record(release: Release) -> QuerySet[Attempt]:
    """Return every attempt, newest first. Even a refused one can be made the final entry."""
    decisions = Prefetch("decisions", Decision.objects.select_related("by", "entry"))
    attempts = release.attempts.defer("sketch").order_by("-pk")
    return attempts.select_related("sender", "entrant", "sent_as").prefetch_related(decisions)


def earlier_looks(release: Release) -> QuerySet[EarlierLook]:
    return release.earlier_looks.order_by("-date", "-pk")


def as_shown(text: str, release: Release) -> str:
    """Return a self-reported look's text, with possible scores blanked on a pass-or-fail release.

    Text that version 0.1.0 imported may still hold a score.
    """
    return without_figures(text) if release.terms.pass_or_fail else text


def find_import(release: Release, index: str) -> Entry | None:
    """Return the log entry of an import that still has looks on record, by default the latest."""
    looks = release.earlier_looks.select_related("entry").order_by("pk")
    if index:
        looks = looks.filter(entry__index=int(index[:10]) if index.isdecimal() else -1)
    look = looks.last()
    return look.entry if look else None


def exported(verdict: HoldoutVerdict) -> list[list[object]]:
    """Return the CSV's rows, oldest first. The reserve's figure and the verdict come last."""
    release, rows = verdict.release, list[dict[str, object]]()
    for past in earlier_looks(release).reverse():
        model, decision = (as_shown(text, release) for text in (past.model, past.decision))
        told = {"model": model, "score": past.score, "decision": decision}
        rows.append({"date": past.date, "source": "self-reported", "kind": "validation", **told})
    rows += map(_attempt_row, attempts_on_record(release).reverse())
    if release.closed_at and verdict.final:
        rows.append(
            {
                "date": release.closed_at.date(),
                "source": "reserve",
                "look": verdict.final.number,
                "model": verdict.final.model_name,
                "kind": verdict.kind,
                "decision": {True: "ship", False: "stop", None: ""}[verdict.ship],
                **_figures(verdict),
            }
        )
    return [[row.get(column) for column in COLUMNS] for row in rows]


def _attempt_row(attempt: Attempt) -> dict[str, object]:
    decisions = [attempt.note, *(each.text for each in attempt.decisions.all())]
    return {
        "date": attempt.created_at.date(),
        "source": "EMMA" if attempt.status == Status.SCORED else f"EMMA, {attempt.status}",
        "look": attempt.number,
        "team": attempt.team_name,
        "sent_by": attempt.sender.username if attempt.sender else "",
        "model": attempt.model_name,
        "kind": "validation" if attempt.figure else "",
        "decision": "\n".join(filter(None, decisions)),
        **_figures(attempt),
    }


def _figures(holder: Attempt | HoldoutVerdict) -> dict[str, float]:
    if (figure := holder.figure) is None:
        return {}
    return {"score": figure.score, "low": figure.interval[0], "high": figure.interval[1]}
