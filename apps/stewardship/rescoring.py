"""Re-scoring: choosing the rows that the custodian checks again, and recording each result."""

from datetime import timedelta
from secrets import SystemRandom
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.accounts import mail
from apps.accounts.access import require
from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.people import members_of, overseers_of
from apps.benchmarks.rules import stewards
from apps.benchmarks.writing import record, record_signed, writing_to
from apps.leaderboard.models import LeaderboardRow
from apps.leaderboard.standings import Board
from apps.preregistration.selectors import stewards_of
from apps.stewardship.models import Nomination, ReScoringLog
from apps.submissions import queue
from apps.submissions.models import Job
from emma import rules
from emma.custody.statements import Signed
from emma.errors import BadInput
from emma.ledger.events.attempts import FinalScored
from emma.ledger.events.oversight import Rescored, RescoreRequested
from emma.values import to_json

DAILY_NOMINATIONS = 5

Cause, Kind = ReScoringLog.Cause, LeaderboardRow.Kind


def nominate(release: Release, entrant: Entrant, by: User) -> Nomination:
    """Add a row to the next round of re-scoring. Doing so again changes nothing."""
    with writing_to(release) as (log, release):
        if not stewards_of(release.benchmark).exists():
            raise BadInput("This benchmark has no co-steward to re-score it. Ask its operator.")
        if earlier := release.nominations.filter(entrant=entrant, waiting=True).first():
            return earlier
        own = by.nominations.filter(release__benchmark=release.benchmark)
        if own.filter(at__gt=log.now - timedelta(days=1)).count() >= DAILY_NOMINATIONS:
            raise BadInput(f"You can nominate {DAILY_NOMINATIONS} rows a day in one benchmark.")
        return release.nominations.create(entrant=entrant, by=by, at=log.now)


def start_round(release: Release, steward: User) -> list[ReScoringLog]:
    """Request re-scoring of the operator's teams, nominated rows and a random sample."""
    with writing_to(release) as (log, release):
        require(stewards, steward, release.benchmark)
        nominations = release.nominations.filter(waiting=True)
        nominated = _successors(nominations)
        under_way = _successors(release.rescorings.filter(entry=None))
        on_board = Board(release).rows.exclude(entrant__in=under_way)
        rows = {row.entrant_id: row for row in on_board.select_related("entrant")}
        kinds = {team: rules.TeamKind(row.entrant.kind) for team, row in rows.items()}
        causes = rules.rescoring_round(kinds, nominated, SystemRandom())
        if not causes and not nominated:
            raise BadInput("No row can be re-scored now: there is none, or all are under way.")
        nominations.update(waiting=False)
        asked = []
        for pk, cause in causes.items():
            entrant = rows[pk].entrant
            record(log, RescoreRequested(str(release.uid), str(entrant.uid), cause.value), steward)
            asked.append(
                release.rescorings.create(entrant=entrant, cause=cause.value, requested_at=log.now)
            )
            queue.enqueue(Job.Kind.RESCORE, release, rows[pk].attempt)
    return asked


def _successors(records: QuerySet[Nomination] | QuerySet[ReScoringLog]) -> set[int]:
    """Return the records' teams, and the teams that those have since been merged into."""
    pairs = records.values_list("entrant", "entrant__merged_into")
    return {team for pair in pairs for team in pair if team}


def unanswered(release: Release, entrant: Entrant) -> QuerySet[ReScoringLog]:
    """Return the team's waiting re-scorings, and those of teams merged into it that have no row."""
    absorbed = Q(entrant__merged_into=entrant) & ~Q(entrant__in=release.rows.values("entrant"))
    return release.rescorings.filter(Q(entrant=entrant) | absorbed, entry=None)


def record_rescore(log: Log, release: Release, signed: Signed[Rescored]) -> None:
    """Record a re-scoring, under the log's lock. A mismatch marks the row disputed for good."""
    result = signed.statement
    entrants = release.benchmark.entrants
    try:
        entrant = entrants.get(uid=UUID(result.team))
    except (ValueError, Entrant.DoesNotExist):
        raise BadInput("This benchmark has no such team.") from None
    checked = log.entries.filter(index=result.entry).first() if result.entry else None
    kind = Kind.TEST if checked and isinstance(checked.event, FinalScored) else Kind.BOARD
    outcome = {
        "kind": kind,
        "shown": result.shown,
        "disclosed": to_json(result.figure),
        "matches": result.matches,
        "fault": result.fault or "",
        "entry": record_signed(log, signed),
    }
    if not unanswered(release, entrant).update(**outcome):
        release.rescorings.create(
            entrant=entrant, cause=Cause.STEWARD, requested_at=log.now, **outcome
        )
    if not result.matches:
        _dispute(release, entrant)


def _dispute(release: Release, entrant: Entrant) -> None:
    """Mark the team's row as disputed and unranked. Email the team, operators and co-stewards.

    If the team has no row of its own, the row of the team that it was merged into is marked.
    """
    team = entrant if release.rows.filter(entrant=entrant).exists() else entrant.merged_into
    rows = release.rows.filter(entrant=team, disputed=False)
    if team and rows.update(disputed=True, unranked=True, band=None):
        queue.enqueue(Job.Kind.COMPARE, release)
        told = [*overseers_of(release.benchmark), *members_of(team)]
        mail.send(told, "stewardship/disputed.txt", {"release": release, "team": team})
