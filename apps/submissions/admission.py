"""Admitting teams that wait. Each one's best attempt so far is then ranked."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from django.db.models import QuerySet

from apps.accounts import mail
from apps.accounts.models import User
from apps.accounts.selectors import operators
from apps.audit.models import Log
from apps.benchmarks.admission import grounds_by_rule, use_identities
from apps.benchmarks.models import Admission, Benchmark, Entrant, Release, Role, Stage
from apps.benchmarks.people import members_by_team
from apps.benchmarks.selectors import current_release, without_operator
from apps.benchmarks.writing import record_all, writing, writing_to
from apps.submissions import queue
from apps.submissions.models import Job
from apps.submissions.states import team_states
from emma import rules
from emma.errors import BadInput
from emma.ledger.events.governance import AdmissionGranted

# Operators hear of waiting teams at most once within each of these spans before a deadline.
REMINDERS = (timedelta(days=2), timedelta(hours=6), timedelta(hours=1))


def why_unranked(entrant: Entrant | None) -> str:
    """Return the message for a team that is not admitted, or "" for any other team."""
    if entrant is None or entrant.is_admitted:
        return ""
    standing = (
        "The operator has declined to admit your team."
        if entrant.admission == Admission.DECLINED
        else "Your team is waiting for the operator to admit it."
    )
    return (
        f"{standing} Until it is admitted it gets validation scores, but no rank and no test "
        "score. On admission, its best attempt so far is ranked."
    )


def unadmitted(benchmark: Benchmark) -> QuerySet[Entrant]:
    """Return the teams that could be admitted, oldest first: waiting ones and declined ones."""
    competing = benchmark.entrants.filter(merged_into=None, disqualified_for="")
    found = competing.filter(admission__in=[Admission.WAITING, Admission.DECLINED])
    return found.select_related("team").order_by("pk")


def waiting_teams(benchmark: Benchmark) -> QuerySet[Entrant]:
    return unadmitted(benchmark).filter(admission=Admission.WAITING)


def admit_teams(benchmark: Benchmark, teams: Collection[Entrant], by: User | None) -> list[Entrant]:
    """Admit teams that the operator chose, and return those that were not admitted before."""
    with writing(benchmark) as log:
        chosen = unadmitted(benchmark).filter(pk__in=[team.pk for team in teams])
        return _admit(log, benchmark, dict.fromkeys(chosen, Admission.OPERATOR), by)


def admit_by_rules(benchmark: Benchmark, by: User | None = None) -> list[Entrant]:
    """Admit the waiting teams that now meet a rule, as when an address has been verified since."""
    benchmark.refresh_from_db()
    if not _due_by_rules(benchmark):  # the schedule asks often, and should not hold up uploads
        return []
    with writing(benchmark) as log:
        benchmark.refresh_from_db()
        if benchmark.releases.filter(stage=Stage.CLOSING).exists():
            return []
        return _admit(log, benchmark, _due_by_rules(benchmark), by)


def _due_by_rules(benchmark: Benchmark) -> dict[Entrant, Admission]:
    waiting = {each.team: each for each in waiting_teams(benchmark) if each.team}
    grounds = grounds_by_rule(benchmark, list(waiting))
    return {each: grounds[team.pk] for team, each in waiting.items() if team.pk in grounds}


def decline_teams(benchmark: Benchmark, teams: Collection[Entrant]) -> int:
    """Take teams out of the queue. They keep their validation scores, and can be admitted later."""
    with writing(benchmark):
        chosen = waiting_teams(benchmark).filter(pk__in=[team.pk for team in teams])
        return chosen.update(admission=Admission.DECLINED)


def remind_operators(release: Release) -> None:
    """Tell the operators, as the deadline nears, that teams are about to miss their test scores."""
    with writing_to(release) as (log, release):
        if release.deadline is None or release.deadline < log.now:
            return
        begun = [start for span in REMINDERS if (start := release.deadline - span) <= log.now]
        if not begun or (release.reminded_at and release.reminded_at >= max(begun)):
            return
        if count := waiting_teams(release.benchmark).count():
            release.reminded_at = log.now
            release.save(update_fields=["reminded_at"])
            own = User.objects.filter(
                roles__benchmark=release.benchmark, roles__kind=Role.Kind.OPERATOR
            )
            is_unattended = without_operator().filter(pk=release.benchmark_id).exists()
            context = {"release": release, "count": count, "is_unattended": is_unattended}
            mail.send(
                operators() if is_unattended else own, "operator/admission_reminder.txt", context
            )


def _admit(
    log: Log, benchmark: Benchmark, grounds: Mapping[Entrant, Admission], by: User | None
) -> list[Entrant]:
    if not grounds:
        return []
    benchmark.refresh_from_db()
    release, stages = current_release(benchmark), benchmark.stages()
    states, events, to_rank = dict(team_states(release, grounds)), [], {}
    for team, ground in grounds.items():
        if refusal := rules.refuse_admission(team.state, stages):
            raise BadInput(refusal.detail)
        best = rules.ranked_on_admission(release.state, states[team]) if team in states else None
        where = str(release.uid) if best else None
        events.append(AdmissionGranted(str(team.uid), ground.value, where, best))
        team.admission, to_rank[team] = ground, best
    record_all(log, events, by)
    for ground in set(grounds.values()):
        alike = [team.pk for team in grounds if team.admission == ground]
        Entrant.objects.filter(pk__in=alike).update(admission=ground)
    use_identities(benchmark, grounds)
    attempts = release.attempts.filter(uid__in=filter(None, to_rank.values()))
    attempts.update(promoted=True)
    in_order = attempts.only("entrant", "release").order_by("pk")
    queue.enqueue_for_attempts(Job.Kind.RANK, release, in_order)
    members = members_by_team(benchmark, grounds)
    told = [(members[t.pk], {"entrant": t, "is_ranked": bool(best)}) for t, best in to_rank.items()]
    mail.send_each("operator/admitted.txt", told)
    return list(grounds)
