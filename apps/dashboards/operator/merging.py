"""Two teams become one. What each has spent counts for both, so a merge buys no look."""

from django.db.models import F, Max, Q

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.models import Entrant, Release, Role, Stage
from apps.benchmarks.people import members_of
from apps.benchmarks.services.entrants import competes_as_outsider
from apps.benchmarks.writing import record, writing
from apps.leaderboard.services import is_unranked
from apps.submissions import queue
from apps.submissions.models import Job, Status
from apps.submissions.selectors import attempts_of
from emma.errors import BadInput
from emma.ledger.events.attempts import FinalChosen
from emma.ledger.events.governance import TeamsMerged


def merge(team: Entrant, into: Entrant, by: User | None) -> None:
    """Closed releases stay as they were."""
    benchmark = into.benchmark
    with writing(benchmark) as log:
        team, into = (benchmark.entrants.get(pk=each.pk) for each in (team, into))
        releases = list(benchmark.releases.exclude(stage__in=[Stage.CLOSED, Stage.SUPERSEDED]))
        _check(team, into, releases)
        _check_ring_fence(team, into)
        record(log, TeamsMerged(str(team.uid), str(into.uid)), by)
        benchmark.entrants.filter(Q(pk=team.pk) | Q(merged_into=team)).update(merged_into=into)
        team.seats.update(entrant=into)
        if team.kind == Entrant.Kind.OPERATOR:
            into.kind = team.kind
            into.save(update_fields=["kind"])
        for release in releases:
            release.grants.filter(entrant=team).update(entrant=into)
            release.registrations.filter(entrant=team).update(entrant=into)
            _join_attempts(log, release, team, into, by)
            _join_rows(release, team, into)
        mail.send(members_of(into), "operator/merged.txt", {"team": team, "into": into})


def _check(team: Entrant, into: Entrant, releases: list[Release]) -> None:
    if into.benchmark.kind.has_one_team:
        raise BadInput("Everyone in a hold-out shares its budget already.")
    if team == into:
        raise BadInput("Choose two different teams.")
    if any(release.stage == Stage.CLOSING for release in releases):
        raise BadInput("The release is closing. Merge the teams once it has closed.")
    waiting = Q(status=Status.PENDING) | Q(promoted=True, ranked_entry=None)
    for each in (team, into):
        if each.merged_into_id:
            raise BadInput(f"“{each}” has been merged into another team already.")
        if each.disqualified_for or each.kind == Entrant.Kind.BASELINE:
            raise BadInput(f"“{each}” is a baseline or disqualified, so it cannot be merged.")
        if each.jobs.exists() or each.attempts.filter(waiting, release__in=releases).exists():
            raise BadInput(f"“{each}” has work waiting to be scored. Merge when that is done.")


def _check_ring_fence(*teams: Entrant) -> None:
    """An outsider's attempts cite no sign-off, and its files are not an overseer's to read."""
    outsiders = []
    for team in teams:
        roles = team.benchmark.insiders.filter(user__in=members_of(team))
        if roles.filter(kind=Role.Kind.STEWARD).exists():
            raise BadInput(f"“{team}” has a present or former co-steward, who must leave it first.")
        if team.kind == Entrant.Kind.TEAM and not roles.exists():
            outsiders.append(team)
    if len(outsiders) == 1 and competes_as_outsider(outsider := outsiders[0]):
        raise BadInput(
            f"“{outsider}” has competed as an outsider, so it cannot become part of the operator's "
            "team. If it is the operator's, disqualify it."
        )


def _join_attempts(
    log: Log, release: Release, team: Entrant, into: Entrant, by: User | None
) -> None:
    """The remaining team's attempts keep their numbers, and its pick of a final entry stands."""
    ours, theirs = attempts_of(release, into), attempts_of(release, team)
    if ours.filter(is_final=True).exists():
        theirs.update(is_final=False)
    elif pick := theirs.filter(is_final=True).first():
        record(log, FinalChosen(str(release.uid), str(into.uid), str(pick.uid)), by)
    last = ours.aggregate(last=Max("number", default=0))["last"]
    theirs.update(entrant=into, number=F("number") + last)


def _join_rows(release: Release, team: Entrant, into: Entrant) -> None:
    """One row stays up until the custodian restates it, from the ranking looks of both."""
    rows = {row.entrant_id: row for row in release.rows.filter(entrant__in=[team, into])}
    if not rows:
        return
    row = rows.get(into.pk) or rows[team.pk]
    release.rows.filter(entrant=team).exclude(pk=row.pk).delete()
    row.entrant, row.unranked = into, is_unranked(into, release)
    row.disputed = any(each.disputed for each in rows.values())
    row.looks = attempts_of(release, into).filter(status=Status.SCORED).count()
    row.band = None
    row.save()
    queue.enqueue(Job.Kind.RANK, release, row.attempt)
