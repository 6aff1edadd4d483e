"""Admitting teams that wait. Each one's best attempt so far is then ranked."""

from collections.abc import Collection, Mapping

from django.db.models import QuerySet

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.admission import grounds_by_rule, use_identities
from apps.benchmarks.models import Admission, Benchmark, Entrant, Stage
from apps.benchmarks.people import members_of
from apps.benchmarks.selectors import current_release
from apps.benchmarks.writing import record_all, writing
from apps.submissions import queue
from apps.submissions.models import Job
from apps.submissions.states import team_states
from emma import rules
from emma.errors import BadInput
from emma.ledger.events.governance import AdmissionGranted


def unadmitted(benchmark: Benchmark) -> QuerySet[Entrant]:
    """Return the teams that could be admitted, oldest first: waiting ones and declined ones."""
    competing = benchmark.entrants.filter(merged_into=None, disqualified_for="")
    found = competing.filter(admission__in=[Admission.WAITING, Admission.DECLINED])
    return found.select_related("team").order_by("pk")


def waiting_teams(benchmark: Benchmark) -> QuerySet[Entrant]:
    return unadmitted(benchmark).filter(admission=Admission.WAITING)


def admit_teams(benchmark: Benchmark, teams: Collection[Entrant], by: User | None) -> list[Entrant]:
    """Admit teams on the operator's word, and return those that were not admitted before."""
    with writing(benchmark) as log:
        chosen = unadmitted(benchmark).filter(pk__in=[team.pk for team in teams])
        return _admit(log, benchmark, dict.fromkeys(chosen, Admission.OPERATOR), by)


def admit_by_rules(benchmark: Benchmark, by: User | None = None) -> list[Entrant]:
    """Admit the waiting teams that now meet a rule, as when an address has been verified since."""
    with writing(benchmark) as log:
        benchmark.refresh_from_db()
        if benchmark.releases.filter(stage=Stage.CLOSING).exists():
            return []
        waiting = {each.team: each for each in waiting_teams(benchmark) if each.team}
        grounds = grounds_by_rule(benchmark, list(waiting))
        due = {each: grounds[team.pk] for team, each in waiting.items() if team.pk in grounds}
        return _admit(log, benchmark, due, by)


def decline_teams(benchmark: Benchmark, teams: Collection[Entrant]) -> int:
    """Take teams out of the queue. They keep their validation scores, and can be admitted later."""
    with writing(benchmark):
        chosen = waiting_teams(benchmark).filter(pk__in=[team.pk for team in teams])
        return chosen.update(admission=Admission.DECLINED)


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
    Entrant.objects.bulk_update(list(grounds), ["admission"], batch_size=200)
    use_identities(benchmark, grounds)
    attempts = release.attempts.filter(uid__in=filter(None, to_rank.values()))
    attempts.update(promoted=True)
    for attempt in attempts.only("entrant", "release").order_by("pk"):
        queue.enqueue(Job.Kind.RANK, release, attempt)
    for team, best in to_rank.items():
        context = {"entrant": team, "is_ranked": bool(best)}
        mail.send(members_of(team), "operator/admitted.txt", context)
    return list(grounds)
