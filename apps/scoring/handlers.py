"""One function for each kind of job: what the server asks its own custodian."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

from apps.audit.models import Log
from apps.benchmarks.custody import embedded, held
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.writing import writing_to
from apps.leaderboard import services as board
from apps.leaderboard.models import LeaderboardRow
from apps.leaderboard.standings import Board
from apps.scoring import results
from apps.stewardship.closing import final_entries, record_closing, record_finals
from apps.stewardship.corrections import latest_labels, record_scores
from apps.stewardship.rescoring import record_rescore, unanswered
from apps.submissions import states
from apps.submissions.lost import lost_finals
from apps.submissions.models import Attempt, Job
from apps.submissions.selectors import attempts_of
from emma import rules
from emma.custody.corrections import score_final, score_team
from emma.custody.held import HeldRelease
from emma.custody.rescoring import Claim, ShownRow, rescore
from emma.custody.statements import Signed
from emma.custody.storage import LostUpload
from emma.ledger import entries
from emma.ledger.events.attempts import AttemptAccepted, AttemptJudged, AttemptRanked, FinalScored
from emma.ledger.events.corrections import ScoresCorrected
from emma.ledger.events.releases import ReleaseClosed
from emma.stats.figures import Figure
from emma.values import from_json

# A handler asks the custodian, holding no lock, and returns the step that records the answer.
Recorder: TypeAlias = Callable[[Log, Release], None]

# A callback for (final entries scored, total), used if the job runs in this thread.
progress: ContextVar[Callable[[int, int], None] | None] = ContextVar("progress", default=None)


def judge(job: Job) -> Recorder:
    """Audit and score an attempt. If it is to be ranked, do that too, to save a second job."""
    attempt, release = _attempt_of(job), job.release
    custodian = embedded().hold(latest_labels(release)[1]) if attempt.late else held(release)
    accepted = attempt.accepted_entry.event
    assert isinstance(accepted, AttemptAccepted)
    entries_seen = release.benchmark.log.size
    rows = states.attempt_rows(release, attempt.entrant, "number", "judged_entry__data")
    history = _verdicts([row for row in rows if row.id != attempt.pk])
    _catch_up(custodian, release)
    judgement = custodian.judge(
        accepted, attempt.created_at, history, appeal_upheld=attempt.appeal_upheld
    )
    state, outcome = states.state_from(attempt.entrant, rows), results.outcome_of(judgement)
    is_due = rules.holds_ranking_look(
        release.state, state, state.attempts[accepted.attempt], outcome
    )
    ranking = _rank(attempt, state) if is_due else None

    def record(log: Log, release: Release) -> None:
        attempt.release = release
        is_current = log.size == entries_seen
        results.record_judgement(log, attempt, judgement, ranking, state if is_current else None)

    return record


def rank(job: Job) -> Recorder:
    attempt = _attempt_of(job)
    ranking = _rank(attempt, states.team_state(job.release, attempt.entrant))
    return lambda log, _: results.record_ranking(log, attempt, ranking)


def compare(job: Job) -> Recorder:
    """Sort the rows of a release's boards into bands."""
    release, answers = job.release, []
    for kind in LeaderboardRow.Kind if release.is_closed else [LeaderboardRow.Kind.BOARD]:
        lineup, closed = board.lineup_of(release, kind), kind == LeaderboardRow.Kind.TEST
        if lineup.attempts:
            comparison = held(release).compare(
                lineup.attempts, looks=lineup.looks, closed=closed, baseline=lineup.baseline
            )
            answers.append((kind, lineup, lineup.attempts, comparison))

    def record(log: Log, release: Release) -> None:
        for answer in answers:
            board.record_comparison(release, *answer)

    return record


def _attempt_of(job: Job) -> Attempt:
    assert job.attempt is not None
    job.attempt.release = job.release
    return job.attempt


def _verdicts(rows: Sequence[Any]) -> list[tuple[int, AttemptJudged]]:
    """Return each judged attempt's number, with the custodian's verdict as it was logged."""
    judged = (row for row in rows if row.judged_entry_id)
    found = ((row.number, entries.decode(bytes(row.judged_entry__data)).event) for row in judged)
    return [(number, event) for number, event in found if isinstance(event, AttemptJudged)]


def _rank(attempt: Attempt, state: rules.TeamState) -> Signed[AttemptRanked]:
    """Rank an attempt. For one that is ranked already, as after a merge, restate its team's row."""
    uid = str(attempt.uid)
    looks = list(dict.fromkeys([*(each.id for each in state.ranked()), uid]))
    return held(attempt.release).rank(str(attempt.entrant.uid), uid, looks)


def _catch_up(custodian: HeldRelease, release: Release) -> None:
    """Add to this process's collusion check the judged attempts that it has not yet seen."""
    monitor = custodian.monitor
    new = release.attempts.filter(judged_entry__gt=monitor.seen_until).exclude(sketch=b"")
    columns = "judged_entry", "entrant__uid", "uid", "sketch", "created_at", "disclosed"
    for position, team, uid, sketch, at, shown in new.order_by("judged_entry").values_list(
        *columns
    ):
        figure = from_json(shown, Figure) if shown else None
        monitor.watch(position, str(team), str(uid), bytes(sketch), at, figure)


def score_reserve(job: Job) -> Recorder:
    """Score each team's final entry. A lost upload holds up no other team."""
    if job.attempt:
        return _score_restored(job.release, job.attempt)
    custodian, chosen, finals, lost = held(job.release), final_entries(job.release), [], []
    for done, (team, attempts) in enumerate(chosen.items(), 1):
        try:
            finals.append(custodian.score_final(team, *attempts))
        except LostUpload as error:
            lost.append(error.attempt)
        if tell := progress.get():
            tell(done, len(chosen))
    closed = custodian.sign(ReleaseClosed(str(job.release.uid), len(finals), tuple(lost)))
    return lambda log, release: record_closing(log, release, finals, closed)


def _score_restored(release: Release, attempt: Attempt) -> Recorder:
    """Score a final entry that was lost at close, now that its upload is back."""
    entrant = attempt.entrant
    was_lost = attempts_of(release, entrant).filter(uid__in=lost_finals(release)).exists()
    is_scored = release.rows.filter(entrant=entrant, kind=LeaderboardRow.Kind.TEST).exists()
    entries = rules.entries_to_run(release.state, states.team_state(release, entrant))
    if is_scored or not (was_lost and entries):
        return lambda *_: None
    final = held(release).score_final(str(entrant.uid), *entries)
    return lambda log, release: record_finals(log, release, [final])


def correct_scores(job: Job) -> Recorder:
    """Score one team again, on the labels of the release's last correction."""
    release, entrant = job.release, job.entrant
    assert entrant is not None
    number, seal = latest_labels(release)
    custodian, team = embedded().hold(seal), str(entrant.uid)
    if release.is_closed:
        final = Board(release).rows.get(entrant=entrant).attempt_uid
        signed = score_final(custodian, number, team, final)
    else:
        signed = score_team(custodian, number, team, states.team_state(release, entrant))
    return lambda log, release: record_scores(log, release, signed)


def rescore_row(job: Job) -> Recorder:
    with writing_to(job.release) as (_, release):
        assert job.entrant is not None
        if (claim := _claim(release, job.entrant)) is None:
            # Its row is gone, so there is nothing to check.
            unanswered(release, job.entrant).delete()
            return lambda *_: None
    [signed] = rescore(embedded(), release.seal, [claim])
    return lambda log, release: record_rescore(log, release, signed)


def _claim(release: Release, entrant: Entrant) -> Claim | None:
    if (row := Board(release).rows.filter(entrant=entrant).first()) is None:
        return None
    logged = row.entry.event
    statement = logged.row if isinstance(logged, ScoresCorrected) else logged
    assert isinstance(statement, AttemptRanked | FinalScored)
    own = attempts_of(release, entrant)
    if isinstance(statement, FinalScored):
        attempts = own.filter(uid=statement.attempt)
    else:
        attempts = own.exclude(ranked_entry=None).order_by("ranked_entry")
    events = (each.accepted_entry.event for each in attempts.select_related("accepted_entry"))
    uploads = [event for event in events if isinstance(event, AttemptAccepted)]
    signed = statement.figure if isinstance(statement, FinalScored) else statement.board
    # A row stores its score twice. Report the copy that differs from the signed one, if any.
    due, figure = signed.score if signed else None, row.figure
    copies = (figure.score if figure else None, row.score)
    score = next((each for each in copies if each != due), due)
    shown = ShownRow(score, figure.interval if figure else None, row.ship)
    return Claim(str(entrant.uid), shown, row.entry.index, statement, uploads)


HANDLERS: Mapping[str, Callable[[Job], Recorder]] = {
    Job.Kind.JUDGE: judge,
    Job.Kind.RANK: rank,
    Job.Kind.COMPARE: compare,
    Job.Kind.CLOSE: score_reserve,
    Job.Kind.RESCORE: rescore_row,
    Job.Kind.CORRECT: correct_scores,
}
