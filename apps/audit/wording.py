"""The title and the sentence for each type of log entry. `narration` fills in the blanks."""

from apps.benchmarks.models import Benchmark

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


def wording_for(benchmark: Benchmark) -> dict[str, tuple[str, str]]:
    """Return the title and the sentence for each type of entry."""
    return WORDS | _ONE_TEAM_WORDS if benchmark.kind.has_one_team else WORDS
