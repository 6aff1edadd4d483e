"""The log's entries in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.benchmarks.models import Admission, Benchmark, Entrant
from apps.benchmarks.templatetags.figures import score
from apps.preregistration.models import PreRegistration
from apps.submissions.models import Attempt
from emma.ledger.events import Event
from emma.ledger.events.attempts import AttemptRanked
from emma.ledger.events.corrections import LabelsCorrected, ScoresCorrected
from emma.ledger.events.governance import TeamRenamed

REASONS = {
    "rate_limit": "the daily cap was reached",
    "budget": "the budget was spent",
    "closed": "the release was not open",
    "too_large": "the file was too large",
    "schema": "the file was not in the right form",
    "provenance": "provenance was missing",
    "pre_registration": "it had no valid pre-registration",
    "context": "the query audit stopped it",
    "undefined": "the metric is undefined for it",
    "model": "the model gave no valid predictions",
}

# By type of entry: what to call it in the filter, and its sentence.
WORDS = {
    "benchmark.created": ("Benchmark created", "The benchmark was created."),
    "benchmark.changed": ("Benchmark changed", "The benchmark's {fields} changed."),
    "log_key.replaced": ("Log key replaced", "The log's key {old} handed over to {new}."),
    "policy.changed": ("Caps set", "The caps were set: {per_day} a day, {budget} in all."),
    "deadline.set": ("Deadline set", "{release} now has {deadline}."),
    "role.granted": ("Role granted", "Someone was made {role}."),
    "role.removed": ("Role ended", "Someone is no longer {role}."),
    "steward.declared": ("Interests declared", "A co-steward declared their interests."),
    "team.admitted": ("Team entered", "{team} entered{standing}."),
    "admission.granted": ("Team admitted", "{team} was admitted {ground}."),
    "team.marked": ("Team marked", "{team} became the operator's team."),
    "team.renamed": ("Team renamed", "{former} was renamed {team}."),
    "member.joined": ("Member joined", "{member} joined {team}."),
    "member.left": ("Member left", "{member} left {team}."),
    "member.removed": ("Member removed", "{member} of {team} was removed from the benchmark."),
    "team.merged": ("Teams merged", "{team} was merged into {into}. Their looks add up."),
    "team.disqualified": ("Team disqualified", "{team} was disqualified."),
    "slot.granted": ("Extra slot granted", "{team} was granted an extra slot."),
    "release.drafted": ("Release drafted", "{release} was drafted, for {custody} custody."),
    "release.sealed": (
        "Release sealed",
        "{release} was sealed: its {rows:,} rows cannot change.{terms}",
    ),
    "late_scoring.set": ("Scoring after close", "Scoring after close is {allowed} for {release}."),
    "release.opening": ("Opening requested", "The custodian was asked to open {release}."),
    "release.opened": ("Release opened", "{release} opened, and takes attempts."),
    "release.closing": ("Closing requested", "{release} stopped taking attempts."),
    "release.closed": ("Release closed", "{release} closed. Final entries: {entries:,}."),
    "release.superseded": ("Release superseded", "{release} was superseded by {by}."),
    "release.revealed": ("Secret published", "The secret of {release} was published."),
    "rules.adopted": (
        "Rules adopted",
        "From here on, {release} follows version {version} of the rules.",
    ),
    "upload.refused": ("Upload refused", "An upload by {team} was refused: {reason}."),
    "upload.restored": ("Upload restored", "The lost upload of {attempt} was restored."),
    "attempt.accepted": ("Attempt accepted", "{attempt} was accepted{late}."),
    "attempt.judged": ("Attempt judged", "{attempt} {verdict}."),
    "attempt.failed": ("Attempt failed", "{attempt} failed on the server, and was refunded."),
    "attempt.promoted": ("Attempt promoted", "{attempt} was promoted, spending a ranking look."),
    "promotion.failed": ("Promotion failed", "{attempt} could not be ranked, and was refunded."),
    "attempt.ranked": (
        "Attempt ranked",
        "{attempt} was ranked. The board score is {board}{source}.",
    ),
    "final.chosen": ("Final entry chosen", "{attempt} was picked as the team's final entry."),
    "final.scored": ("Final entry scored", "{attempt} {tested}{outcome}."),
    "preregistration.filed": ("Pre-registration filed", "{team} filed a pre-registration."),
    "preregistration.decided": (
        "Pre-registration decided",
        "A pre-registration by {team} was {approved}.",
    ),
    "preregistration.confirmed": (
        "Sign-off confirmed",
        "The co-steward's own machine confirmed a sign-off for {team}.",
    ),
    "preregistration.withdrawn": (
        "Pre-registration withdrawn",
        "{team} withdrew a pre-registration.",
    ),
    "preregistration.published": ("Embargo lifted", "{team} published a pre-registration."),
    "rotation.scheduled": ("Rotation schedule", "The schedule of rotation was changed."),
    "release.reused": ("Rows used again", "{release} has {rows} rows of earlier releases."),
    "decision.recorded": ("Decision recorded", "{attempt}: a decision that it informed was added."),
    "looks.imported": (
        "Earlier looks imported",
        "{release} is a validation set from here on. Self-reported looks added: {looks:,}.",
    ),
    "looks.withdrawn": (
        "Earlier looks withdrawn",
        "The import of entry {imported} was corrected. Self-reported looks withdrawn: {looks:,}. "
        "{release} stays a validation set.",
    ),
    "correction.proposed": (
        "Correction proposed",
        "A corrected file was checked against {release}, with {change}.",
    ),
    "correction.decided": (
        "Correction decided",
        "The co-steward {confirmed} a correction to {release}, with {change}.",
    ),
    "labels.corrected": ("Labels corrected", "The labels of {release} were corrected: {change}."),
    "scores.corrected": (
        "Scores corrected",
        "{team} was scored again, on the corrected labels.{source}",
    ),
    "baseline.withdrawn": ("Baseline withdrawn", "The baseline {team} was withdrawn."),
    "slot.taken_back": ("Extra slot taken back", "An unused extra slot of {team} was taken back."),
    "release.discarded": (
        "Release discarded",
        "Release {number} was discarded before any team had submitted. It {opened}. "
        "Pre-registrations filed on it: {registrations:,}.",
    ),
    "benchmark.started_again": (
        "Started again",
        "This benchmark follows {origin}, which was deleted. That one {opened}. "
        "Pre-registrations filed on it: {registrations:,}.",
    ),
    "benchmark.deleted": ("Benchmark deleted", "The benchmark was deleted."),
    "flag.resolved": ("Flag resolved", "A flag was resolved. What it said is not public."),
    "appeal.filed": ("Appeal filed", "{attempt} was appealed."),
    "appeal.decided": ("Appeal decided", "{attempt}: its appeal was {upheld}."),
    "rescore.requested": ("Re-scoring requested", "The row of {team} was sent for re-scoring."),
    "rescore.done": ("Re-scored", "The row of {team} was re-scored, and {matches}."),
}
_ONE_TEAM_WORDS = {
    "admission.granted": ("Access given", "{team} was given access."),
    "team.merged": ("Team joined", "{team} joined {into}, who share one budget."),
    "release.discarded": ("Release discarded", "Release {number} was discarded. It {opened}."),
    "benchmark.started_again": (
        "Started again",
        "This hold-out follows {origin}, which was deleted. That one {opened}.",
    ),
}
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


def wording_for(benchmark: Benchmark) -> dict[str, tuple[str, str]]:
    """Return the title and the sentence for each type of entry."""
    return WORDS | _ONE_TEAM_WORDS if benchmark.kind.has_one_team else WORDS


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
