"""Reads from the database the state of teams and attempts that `emma.rules` decides on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from apps.benchmarks.models import Entrant, Release, SlotGrant
from apps.benchmarks.reused_rows import is_in_live_use
from apps.sql import fetch
from apps.submissions.models import Attempt
from emma import rules
from emma.errors import Reason, Refusal
from emma.guard.cap import AttemptsLeft, allowance

_COLUMNS = (
    "uid",
    "status",
    "reason",
    "spent_at",
    "score",
    "judged_entry_id",
    "promoted",
    "ranked_entry_id",
    "ranking_score",
    "is_final",
    "late",
)
_WHY_FINAL = {
    rules.Basis.PICK: "your team's pick",
    rules.Basis.RANKING: "by default, as your best ranked attempt",
    rules.Basis.VALIDATION: "by default, as your best validation score",
    rules.Basis.LATEST: "by default, as your latest attempt",
}


def attempt_rows(release: Release, entrant: Entrant | None, *more: str) -> list[Any]:
    """Read a team's attempts, oldest first, with the columns that the rules need and any `more`."""
    if entrant is None:
        return []
    own = Attempt.objects.filter(release=release.pk, entrant=entrant.pk)
    # Sorted here: asked to do it, SQLite would walk every team's attempts.
    return sorted(own.values_list("id", *_COLUMNS, *more, named=True))


def attempt_state(row: Any) -> rules.AttemptState:
    """Convert an `Attempt`, or a row of `attempt_rows`, to the form that `emma.rules` takes."""
    return rules.AttemptState(
        id=str(row.uid),
        status=rules.AttemptStatus(row.status),
        spent_at=row.spent_at,
        score=row.score,
        has_predictions=row.judged_entry_id is not None and row.reason != Reason.MODEL,
        promoted=row.promoted,
        ranked_at=row.ranked_entry_id,
        ranking_score=row.ranking_score,
        late=row.late,
    )


def state_from(entrant: Entrant | None, rows: Sequence[Any]) -> rules.TeamState:
    """Build a team's state from `attempt_rows`, without its extra slots: `granted` reads those."""
    attempts = {attempt.id: attempt for attempt in map(attempt_state, rows)}
    pick = next((str(row.uid) for row in rows if row.is_final), None)
    return rules.TeamState(entrant.state if entrant else rules.TeamProfile(""), attempts, pick=pick)


def team_state(release: Release, entrant: Entrant | None) -> rules.TeamState:
    return state_from(entrant, attempt_rows(release, entrant))


def team_states(
    release: Release, among: Collection[Entrant] | None = None
) -> Iterator[tuple[Entrant, rules.TeamState]]:
    """Read the state of every team that has made an attempt, or of those `among` these."""
    entrants = {each.pk: each for each in among or release.benchmark.entrants.all()}
    attempts: QuerySet[Attempt] = release.attempts.order_by("entrant", "pk")
    if among:
        attempts = attempts.filter(entrant__in=entrants)
    rows = attempts.values_list("entrant_id", *_COLUMNS, named=True)
    for pk, own in groupby(rows, key=lambda row: row.entrant_id):
        yield entrants[pk], state_from(entrants[pk], list(own))


class Sent(NamedTuple):
    """The fields of an attempt that the limits on further uploads depend on."""

    id: int
    status: str
    created_at: datetime
    spent_at: datetime | None
    late: bool
    fingerprint: str
    stored_bytes: int


def sent_by(release: Release, entrant: Entrant) -> list[Sent]:
    """Read a team's attempts, oldest first."""
    columns = ", ".join(Sent._fields)
    sql = f"SELECT {columns} FROM submissions_attempt WHERE release_id = %s AND entrant_id = %s"
    return sorted(map(Sent._make, fetch(sql, release.pk, entrant.pk)))


def state_for_limits(entrant: Entrant, sent: Sequence[Sent]) -> rules.TeamState:
    """Build just enough of a team's state to check a new attempt: no scores or ranking looks."""
    slots = (rules.AttemptState(str(each.id), spent_at=each.spent_at) for each in sent)
    return rules.TeamState(entrant.state, {attempt.id: attempt for attempt in slots})


def granted(release: Release, entrant: Entrant | None) -> list[datetime]:
    """Return when the operator gave the team each of its extra slots."""
    grants = SlotGrant.objects.filter(release=release, entrant=entrant)
    return list(grants.values_list("at", flat=True))


def allowance_of(release: Release, entrant: Entrant | None) -> AttemptsLeft:
    spent = state_for_limits(entrant, sent_by(release, entrant)).spent if entrant else []
    return allowance(release.state.policy, spent, timezone.now(), granted(release, entrant))


def why_not_late(release: Release) -> Refusal | None:
    """Why the release takes no late attempt just now, from any team."""
    shares_rows = release.late_scoring and release.is_closed and is_in_live_use(release)
    return rules.refuse_if_not_late(release.state, shares_rows=shares_rows)


def ranking_looks_left(release: Release, entrant: Entrant | None) -> int:
    if entrant and not entrant.is_admitted:
        return 0
    promoted = Attempt.objects.filter(release=release, entrant=entrant, promoted=True)
    return rules.ranking_looks_left(release.state, promoted.count())


@dataclass(frozen=True)
class Final:
    attempt: Attempt
    why: str


def final_of(release: Release, entrant: Entrant | None) -> Final | None:
    """Return the attempt that is, or would now be, scored on the reserve for a team, and why."""
    attempts = release.attempts.defer("sketch")
    if release.is_closed:
        tested = attempts.filter(entrant=entrant, rows__kind="test").first()
        return Final(tested, "scored on the reserve") if tested else None
    entry = rules.chosen_entry(release.state, team_state(release, entrant))
    return Final(attempts.get(uid=entry.attempt), _WHY_FINAL[entry.basis]) if entry else None
