"""Records further decisions that were based on a hold-out's look, after its original note."""

from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.writing import next_digest, record
from apps.submissions.models import Attempt
from emma.ledger.events.oversight import DecisionRecorded


def record_decision(log: Log, attempt: Attempt, text: str, by: User | None) -> None:
    """Add a decision, unless it repeats this person's latest or, if none, the attempt's note.

    Earlier ones stay, so that hindsight cannot rewrite them.
    """
    latest = attempt.decisions.filter(by=by).values_list("text", flat=True).last()
    if text and text != (latest or attempt.note):
        release = str(attempt.release.uid)
        event = DecisionRecorded(release, str(attempt.uid), next_digest(log, text))
        attempt.decisions.create(text=text, by=by, entry=record(log, event, by))
