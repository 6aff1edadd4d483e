"""Merges two teams. What each has spent counts for both, so a merge gains no extra attempts."""

from django.db.models import F, Q
from django.db.models.functions import Coalesce

from apps.accounts import mail
from apps.accounts.models import User
from apps.benchmarks.admission import use_identities
from apps.benchmarks.models import Entrant, Release, Role
from apps.benchmarks.people import members_of
from apps.benchmarks.services.entrants import competes_as_outsider
from apps.benchmarks.writing import record, writing
from apps.leaderboard.services import is_unranked
from apps.submissions import queue
from apps.submissions.models import Job, Status
from apps.submissions.selectors import attempts_of
from apps.submissions.states import team_state
from emma import rules
from emma.errors import BadInput
from emma.ledger.events.governance import TeamsMerged


def merge(team: Entrant, into: Entrant, by: User | None) -> None:
    """Merge `team` into `into`. Closed releases stay as they were."""
    benchmark = into.benchmark
    with writing(benchmark) as log:
        team, into = (benchmark.entrants.get(pk=each.pk) for each in (team, into))
        releases = list(benchmark.live_releases())
        _check(team, into, releases)
        _check_members(team, into)
        record(log, TeamsMerged(str(team.uid), str(into.uid)), by)
        benchmark.entrants.filter(Q(pk=team.pk) | Q(merged_into=team)).update(merged_into=into)
        team.seats.update(entrant=into)
        use_identities(benchmark, benchmark.entrants.filter(merged_into=into))
        if team.kind == Entrant.Kind.OPERATOR:
            into.kind = team.kind
            into.save(update_fields=["kind"])
        for release in releases:
            release.grants.filter(entrant=team).update(entrant=into)
            release.registrations.filter(entrant=team).update(
                entrant=into, filed_as=Coalesce("filed_as", "entrant")
            )
            if attempts_of(release, team).exists():
                _join_attempts(release, team, into)
                _join_rows(release, team, into)
        mail.send(members_of(into), "operator/merged.txt", {"team": team, "into": into})


def _check(team: Entrant, into: Entrant, releases: list[Release]) -> None:
    if into.benchmark.kind.has_one_team:
        raise BadInput("Everyone in a hold-out shares its budget already.")
    teams = {each: each.state for each in (team, into)}
    states = [
        (each.state.stage, team_state(each, team), team_state(each, into)) for each in releases
    ]
    if refusal := rules.refuse_merge(teams[team], teams[into], states):
        raise BadInput(refusal.detail)
    # The log does not show these jobs. Each would answer for the team as it was before the merge.
    if team.attempts.exists() and Job.objects.filter(entrant__in=teams).exists():
        raise BadInput("One of the teams has work waiting to be scored. Merge when that is done.")


def _check_members(*teams: Entrant) -> None:
    """Refuse a merge that would give an operator or a co-steward an outside team's work."""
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


def _join_attempts(release: Release, team: Entrant, into: Entrant) -> None:
    """Move the attempts over, and number them after those of the remaining team."""
    ours = team_state(release, into)
    pick = rules.merged_pick(team_state(release, team), ours)
    attempts_of(release, team).update(
        entrant=into,
        number=F("number") + len(ours.attempts),
        sent_as=Coalesce("sent_as", "entrant"),
        number_before_merge=Coalesce("number_before_merge", "number"),
    )
    picked = attempts_of(release, into).filter(is_final=True)
    (picked.exclude(uid=pick) if pick else picked).update(is_final=False)


def _join_rows(release: Release, team: Entrant, into: Entrant) -> None:
    """Keep one of the two rows, and have the custodian score it from both teams' ranking looks."""
    rows = {row.entrant_id: row for row in release.rows.filter(entrant__in=[team, into])}
    if not rows:
        return
    row = rows.get(into.pk) or rows[team.pk]
    release.rows.filter(entrant=team).exclude(pk=row.pk).delete()
    row.entrant, row.disputed = into, any(each.disputed for each in rows.values())
    row.unranked = row.disputed or is_unranked(into, release)
    row.looks = attempts_of(release, into).filter(status=Status.SCORED).count()
    row.band = None
    row.save()
    queue.enqueue(Job.Kind.RANK, release, row.attempt)
