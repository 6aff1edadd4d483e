"""Turns log entries into sentences, with names in place of the ids that the log holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.audit.wording import REASONS, WORDS, wording_for
from apps.benchmarks.models import Admission, Benchmark, Entrant
from apps.benchmarks.templatetags.figures import score
from apps.preregistration.models import PreRegistration
from apps.submissions.models import Attempt
from emma.ledger.events import Event
from emma.ledger.events.attempts import AttemptRanked
from emma.ledger.events.corrections import LabelsCorrected, ScoresCorrected
from emma.ledger.events.governance import TeamRenamed

_YES_OR_NO = {
    "allowed": ("on", "off"),
    "approved": ("signed off", "returned"),
    "confirmed": ("confirmed", "declined"),
    "opened": ("had published its inputs", "had not opened"),
    "upheld": ("upheld", "rejected"),
    "matches": ("matches", "does not match"),
}


@dataclass(frozen=True)
class NarratedEntry:
    entry: Entry
    sentence: str


def narrate(benchmark: Benchmark, entries: Sequence[Entry]) -> list[NarratedEntry]:
    """Give each entry a sentence, with the names and numbers that held when it was written."""
    events = [entry.event for entry in entries]
    subjects = _Subjects(benchmark, events)
    return [
        NarratedEntry(entry, _sentence(entry, event, subjects))
        for entry, event in zip(entries, events, strict=True)
    ]


class _Subjects:
    """What the ids in some events stand for. The log itself holds no names."""

    def __init__(self, benchmark: Benchmark, events: Sequence[Event]) -> None:
        holders = [*events, *(each.row for each in events if isinstance(each, ScoresCorrected))]

        def find(rows: QuerySet[Any], *fields: str) -> dict[str, Any]:
            ids = {getattr(each, field, None) for each in holders for field in fields} - {None}
            return {str(each.uid): each for each in rows.filter(uid__in=ids)}

        attempts = Attempt.objects.select_related("entrant", "sent_as").defer("sketch")
        registrations = PreRegistration.objects.select_related("entrant", "filed_as")
        self.found = (
            find(benchmark.releases.defer("sealed"), "release", "by")
            | find(benchmark.entrants.all(), "team", "into")
            | find(registrations, "registration")
            | find(attempts, "attempt", "best")
        )
        self.wording = wording_for(benchmark)
        self.reasons: dict[int, str] = {}  # by entry
        if any(isinstance(event, LabelsCorrected) for event in events):
            made = benchmark.releases.values_list("corrections__entry", "corrections__reason")
            self.reasons = dict(made)
        if benchmark.kind.has_one_team:  # a board does not publish who is in a team
            self.found |= find(User.objects.all(), "member")

    def name(self, uid: str, time: datetime) -> str:
        match self.found.get(uid):
            case None:
                return uid
            case Entrant() as team:
                return f"“{team.name_at(time)}”"
            case PreRegistration() as record:
                return f"“{record.team_name}”"
            case Attempt() as attempt:
                return f"Attempt {attempt.first_number} by “{attempt.team_name}”"
            case other:
                return str(other)


def _sentence(entry: Entry, event: Event, subjects: _Subjects) -> str:
    if entry.type not in WORDS:
        return f"{entry.type.replace('.', ' ').replace('_', ' ').capitalize()}."
    fields = msgspec.structs.asdict(event)
    ids = (value for value in fields.values() if isinstance(value, str) and value in subjects.found)
    names = {uid: subjects.name(uid, entry.time) for uid in ids}
    words = {name: _word(name, value, names) for name, value in fields.items()}
    words.setdefault("team", words.get("registration"))
    if isinstance(event, TeamRenamed):
        words["former"] = subjects.name(event.team, entry.time - timedelta.resolution)
    if isinstance(event, LabelsCorrected) and (why := subjects.reasons.get(entry.pk)):
        words["change"] += f" (“{why}”)"
    if isinstance(event, AttemptRanked):
        # The row rests on the team's best attempt, which need not be the one just ranked.
        is_other = event.best not in (None, event.attempt)
        words["source"] = f", from the team's best: {words['best']}" if is_other else ""
    if isinstance(event, ScoresCorrected):
        row, words["source"] = event.row, ""
        if row and row.best:
            best = subjects.name(row.best, entry.time)
            words["source"] = f" The board score is {score(row.board)}, from {best}."
    return subjects.wording[entry.type][1].format_map(words | _phrases(fields))


def _word(name: str, value: Any, names: dict[str, str]) -> Any:
    match name:
        case "per_day" | "budget":
            return "any number" if value is None else f"{value:,}"
        case "deadline":
            when = value and f"{value.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
            return f"the deadline {when}" if when else "no deadline"
        case "fields":
            named = ("admission_rules" if each.startswith("admit") else each for each in value)
            return ", ".join(dict.fromkeys(named)).replace("_", " ")
        case "release" | "by" if value and value not in names:
            return "A discarded release"
        case "attempt" | "registration" if value and value not in names:
            return "An attempt since discarded" if name == "attempt" else "A team"
        case "terms":
            return " The organiser chose the split." * value.split.by_column
        case "member":
            return names.get(value, "A member")
        case "late":
            return " after close, for a validation score only" * value
        case "ground":
            return Admission(value).label
        case "reason":
            return REASONS.get(value, value)
        case "role" | "custody":
            return value.replace("steward", "co-steward")
        case "change":
            return value.summary
        case "board":
            return score(value) if value else "undefined"
        case _ if name in _YES_OR_NO:
            return _YES_OR_NO[name][not value]
    return names.get(value, value) if isinstance(value, str) else value


def _phrases(fields: dict[str, Any]) -> dict[str, str]:
    """Return the parts of an entry's sentence that depend on several of its fields."""
    figure, refusal, ship = (fields.get(name) for name in ("figure", "refusal", "ship"))
    verdict = f"got the validation score {score(figure)}" if figure else "is held until close"
    standing = " as the operator's team" if fields.get("operator_team") else ""
    outcome = f": {score(figure)}" if figure else ""
    if refusal:
        verdict = f"was refused: {REASONS.get(refusal.reason, refusal.reason)}"
    if ship is not None:
        outcome += f". The verdict is to {'ship' if ship else 'stop'}"
    failed = fields.get("failed", ())
    tested = "was scored on the reserve"
    if failed and fields["attempt"] in failed:
        tested = "failed on the reserve, and no other entry could take its place"
    elif failed:
        tested += " in place of code that failed there"
    return {
        "tested": tested,
        "verdict": verdict,
        "standing": " as a baseline" if fields.get("baseline") else standing,
        "outcome": outcome,
    }
