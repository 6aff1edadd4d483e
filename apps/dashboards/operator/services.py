"""The operator's actions that also involve submissions or the board."""

from collections.abc import Mapping
from typing import Any

from apps.accounts import mail
from apps.accounts.models import Team, User, fold
from apps.benchmarks.models import Benchmark, Entrant, Release, Stage
from apps.benchmarks.people import members_of
from apps.benchmarks.services.entrants import admit
from apps.benchmarks.services.releases import expect
from apps.benchmarks.writing import next_digest, record, writing, writing_to
from apps.leaderboard.services import unrank
from apps.submissions import queue
from apps.submissions.models import Attempt, Job, Status
from apps.submissions.server import ScoringServer
from apps.submissions.validation import SubmissionValidator
from emma.errors import BadInput, Refusal
from emma.ledger.events.governance import SlotGranted, TeamDisqualified, TeamEntered


def admit_named(benchmark: Benchmark, name: str, by: User) -> Entrant:
    team = Team.objects.filter(folded_name=fold(name)).first()
    if team is None:
        raise BadInput(f"No team is called “{name}”. Send an invitation, and they can make one.")
    if benchmark.entrants.filter(team=team).exists():
        raise BadInput(f"“{team}” takes part already.")
    entrant = admit(benchmark, team, by)
    mail.send(members_of(entrant), "operator/admitted.txt", {"entrant": entrant})
    return entrant


def grant_slot(release: Release, entrant: Entrant, by: User | None) -> None:
    """Give a team one more attempt: above the daily cap for 24 hours, and above its budget."""
    with writing_to(release) as (log, release):
        expect(release, Stage.OPEN)
        entrant = _competing(entrant)
        release.grants.create(entrant=entrant, at=log.now)
        record(log, SlotGranted(str(release.uid), str(entrant.uid)), by)


def disqualify(entrant: Entrant, reason: str, by: User | None) -> None:
    """Disqualify a team. Its rows stay on every board, unranked and with the reason."""
    if entrant.benchmark.kind.has_one_team:
        raise BadInput("Everyone in a hold-out is one team, so this would bar them all.")
    if not reason.strip():
        raise BadInput("Give the reason. The board shows it.")
    with writing(entrant.benchmark) as log:
        entrant = _competing(entrant)
        entrant.disqualified_for = reason
        entrant.save(update_fields=["disqualified_for"])
        record(log, TeamDisqualified(str(entrant.uid), next_digest(log, reason)), by)
        for release in unrank(entrant):
            queue.enqueue(Job.Kind.COMPARE, release)
        mail.send(members_of(entrant), "operator/disqualified.txt", {"entrant": entrant})


def add_baseline(
    release: Release, name: str, file: bytes, fields: Mapping[str, Any], by: User | None
) -> Attempt:
    """Add a reference model to the board. It is scored like any attempt, and never ranked."""
    if not release.benchmark.kind.has_board:
        raise BadInput("A hold-out has no baselines: each would be a look outside its budget.")
    expect(release, Stage.OPEN)
    # Checked first, so that a bad file leaves no empty baseline behind.
    if isinstance(refusal := SubmissionValidator(release).validate(file, fields), Refusal):
        raise BadInput(refusal.problems or refusal.detail)
    with writing(release.benchmark) as log:
        entrants = release.benchmark.entrants
        entrant, is_new = entrants.get_or_create(kind=Entrant.Kind.BASELINE, name=name)
        if is_new:
            record(log, TeamEntered(str(entrant.uid), baseline=True), by)
        if release.attempts.filter(entrant=entrant, status__in=[Status.PENDING, Status.SCORED]):
            raise BadInput(f"This release has a baseline called “{name}”. Choose another name.")
    outcome = ScoringServer(release).submit(entrant, file, fields, by)
    if isinstance(outcome, Refusal):
        raise BadInput(outcome.detail)
    return outcome.attempt


def _competing(entrant: Entrant) -> Entrant:
    """Reload the team, and refuse if it has been merged or disqualified."""
    entrant = Entrant.objects.get(pk=entrant.pk)
    if entrant.merged_into_id or entrant.disqualified_for:
        raise BadInput(f"“{entrant}” has been merged or disqualified.")
    return entrant
