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
from apps.submissions.states import granted, team_state
from apps.submissions.validation import SubmissionValidator
from emma.errors import BadInput, Refusal
from emma.ledger.events.corrections import BaselineWithdrawn, SlotTakenBack
from emma.ledger.events.governance import SlotGranted, TeamDisqualified, TeamEntered
from emma.rules import AttemptStatus
from emma.rules.corrections import refuse_taking_slot_back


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


def take_slot_back(release: Release, entrant: Entrant, grant: int, by: User | None) -> None:
    """Take back the team's latest extra slot if its id is `grant`, so a repeat does nothing."""
    with writing_to(release) as (log, release):
        latest = release.grants.filter(entrant=entrant).order_by("at", "pk").last()
        if latest is None or latest.pk != grant:
            return
        state = team_state(release, entrant)
        state.grants = granted(release, entrant)
        if refusal := refuse_taking_slot_back(release.state, state, log.now):
            raise BadInput(refusal.detail)
        latest.delete()
        record(log, SlotTakenBack(str(release.uid), str(entrant.uid)), by)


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
    release: Release,
    name: str,
    file: bytes,
    fields: Mapping[str, Any],
    by: User | None,
    *,
    replace: bool = False,
) -> Attempt:
    """Add a reference model to the board. It is scored like any attempt, and never ranked."""
    if not release.benchmark.kind.has_board:
        raise BadInput("A hold-out has no baselines: each would be a look outside its budget.")
    expect(release, Stage.OPEN)
    # Checked first, so that a bad file leaves no empty baseline behind.
    if isinstance(valid := SubmissionValidator(release).validate(file, fields), Refusal):
        raise BadInput(valid.problems or valid.detail)
    with writing(release.benchmark) as log:
        entrants = release.benchmark.entrants
        same_name = entrants.filter(kind=Entrant.Kind.BASELINE, name=name, withdrawn=False)
        if replace and (old := same_name.first()):
            if release.attempts.filter(entrant=old, fingerprint=valid.content.fingerprint).exists():
                raise BadInput(f"“{name}” has these predictions already.")
            withdraw_baseline(old, by)
        entrant, is_new = entrants.get_or_create(
            kind=Entrant.Kind.BASELINE, name=name, withdrawn=False
        )
        if is_new:
            record(log, TeamEntered(str(entrant.uid), baseline=True), by)
        if release.attempts.filter(entrant=entrant, status__in=[Status.PENDING, Status.SCORED]):
            raise BadInput(
                f"This release has a baseline called “{name}”. Choose another name, or replace it."
            )
    outcome = ScoringServer(release).submit(entrant, file, fields, by)
    if isinstance(outcome, Refusal):
        raise BadInput(outcome.detail)
    return outcome.attempt


def withdraw_baseline(baseline: Entrant, by: User | None) -> None:
    """Take a baseline off the board. Its scores stay in the log, and on closed releases."""
    with writing(baseline.benchmark) as log:
        baseline.refresh_from_db()
        if baseline.withdrawn:
            return
        live = baseline.benchmark.live_releases()
        if live.filter(stage=Stage.CLOSING).exists():
            raise BadInput("The release is closing, so its baselines stay.")
        states = [
            each for release in live for each in team_state(release, baseline).attempts.values()
        ]
        waits = any(each.status is AttemptStatus.PENDING or each.awaits_ranking for each in states)
        if waits or baseline.corrected.filter(entry=None).exists():
            raise BadInput(f"“{baseline}” is still being scored. Try again when that is done.")
        baseline.withdrawn = True
        baseline.save(update_fields=["withdrawn"])
        record(log, BaselineWithdrawn(str(baseline.uid)), by)
        for release in live:
            if release.rows.filter(entrant=baseline).delete()[0]:
                queue.enqueue(Job.Kind.COMPARE, release)


def _competing(entrant: Entrant) -> Entrant:
    """Reload the team, and refuse if it has been merged or disqualified."""
    entrant = Entrant.objects.get(pk=entrant.pk)
    if entrant.merged_into_id or entrant.disqualified_for:
        raise BadInput(f"“{entrant}” has been merged or disqualified.")
    return entrant
