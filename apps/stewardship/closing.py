"""Closing a release: each team's one final entry is scored on the reserve, once."""

from collections.abc import Sequence

from django.db.models import Count, Q

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.models import Release, Stage
from apps.benchmarks.people import people_of
from apps.benchmarks.services.releases import expect
from apps.benchmarks.writing import record, record_all, record_signed, writing_to
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.stewardship.corrections import owe_new_scores
from apps.submissions import queue
from apps.submissions.lost import note_lost
from apps.submissions.models import Job, Status
from apps.submissions.states import team_states
from emma import rules
from emma.custody.statements import Signed
from emma.errors import BadInput
from emma.ledger.events.attempts import FinalScored
from emma.ledger.events.releases import ClosingRequested, LateScoringSet, ReleaseClosed
from emma.metrics import check_sealed_metrics


def close_release(release: Release, by: User | None = None) -> Release:
    """Start to close a release. Uploads stop, pending ones are scored, and then the reserve is."""
    with writing_to(release) as (log, release):
        expect(release, Stage.OPEN)
        # An older arrival was left by a process that died, or would be refused by now.
        reading = release.arrivals.filter(received_at__gte=log.now - rules.GRACE)
        if release.deadline and release.deadline < log.now and reading.exists():
            raise BadInput(
                "An upload that arrived before the deadline is still being read. "
                "The release closes by itself when that is done."
            )
        check_sealed_metrics(release.terms.spec)
        record(log, ClosingRequested(str(release.uid)), by)
        release.stage = Stage.CLOSING
        release.save(update_fields=["stage"])
        queue.enqueue(Job.Kind.CLOSE, release)
    return release


def set_late_scoring(release: Release, allowed: bool, by: User | None = None) -> None:
    """Turn scoring after close on or off. It can be turned on ahead of the close."""
    with writing_to(release) as (log, release):
        if refusal := rules.refuse_late_scoring(release.state):
            raise BadInput(refusal.detail)
        if not release.benchmark.kind.has_board:
            raise BadInput("A private hold-out's reserve is scored only once.")
        if release.late_scoring != allowed:
            record(log, LateScoringSet(str(release.uid), allowed), by)
            release.late_scoring = allowed
            release.save(update_fields=["late_scoring"])


def final_entries(release: Release) -> dict[str, list[str]]:
    """Map each team's id to the id of its final entry, and of any that may take its place."""
    state = release.state
    finals = ((team, rules.entries_to_run(state, own)) for team, own in team_states(release))
    return {str(team.uid): entries for team, entries in finals if entries}


def record_closing(
    log: Log, release: Release, finals: Sequence[Signed[FinalScored]], closed: Signed[ReleaseClosed]
) -> None:
    expect(release, Stage.CLOSING)
    record_finals(log, release, finals)
    record_signed(log, closed)
    release.stage, release.closed_at = Stage.CLOSED, log.now
    release.save(update_fields=["stage", "closed_at"])
    note_lost(release, closed.statement.lost)
    mail.send(people_of(release.benchmark), "stewardship/closed.txt", {"release": release})


def record_finals(log: Log, release: Release, finals: Sequence[Signed[FinalScored]]) -> None:
    """Record test scores: all of them at close, or later one whose upload had been lost."""
    entries = record_all(log, finals)
    uids = [final.statement.attempt for final in finals]
    by_uid = (
        release.attempts.select_related("entrant").defer("sketch").in_bulk(uids, field_name="uid")
    )
    attempts = {str(uid): attempt for uid, attempt in by_uid.items()}
    in_time = release.attempts.filter(late=False)
    counts = in_time.values_list("entrant").annotate(
        looks=Count("pk", filter=Q(status=Status.SCORED)), ranked=Count("ranked_entry")
    )
    looks = {entrant: (scored, ranked) for entrant, scored, ranked in counts}
    disputed = set(release.rows.filter(disputed=True).values_list("entrant", flat=True))
    rows = []
    for final, entry in zip(finals, entries, strict=True):
        attempt, figure = attempts[final.statement.attempt], final.statement.figure
        scored, ranked = looks[attempt.entrant_id]
        kind = LeaderboardRow.Kind.TEST
        row = board.new_row(
            release, kind, attempt, figure, entry, looks=scored, ranking_looks=ranked
        )
        row.ship, row.disputed = final.statement.ship, attempt.entrant_id in disputed
        row.unranked |= row.disputed
        rows.append(row)
    LeaderboardRow.objects.bulk_create(rows, batch_size=500)
    queue.enqueue(Job.Kind.COMPARE, release)
    if correction := release.corrections.filter(after_close=True).last():
        owe_new_scores(correction, [row.entrant_id for row in rows])
