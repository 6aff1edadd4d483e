"""Scoring a model of a past release on the current one, with no new upload."""

from apps.accounts.access import require
from apps.accounts.models import User
from apps.benchmarks.downloads import published_signature
from apps.benchmarks.models import Provenance, Release
from apps.benchmarks.selectors import current_release
from apps.benchmarks.writing import writing_to
from apps.stewardship.models import CarryOver
from apps.submissions.models import Attempt, Status
from apps.submissions.rules import owns
from apps.submissions.server import Accepted, ScoringServer
from emma.errors import Reason, Refusal


def why_no_carry_over(earlier: Attempt, current: Release) -> Refusal | None:
    """Return why a model cannot be carried over, or None.

    The server cannot read the model, so it checks that both releases have equal inputs and tasks.
    """
    old = earlier.release
    if not (old.takes_models and current.takes_models):
        return Refusal(Reason.STATUS, "Only a model can be carried over. Predictions cannot.")
    if old.pk == current.pk:
        return Refusal(Reason.CLOSED, "A model can be carried over once the next release opens.")
    if earlier.status != Status.SCORED:
        return Refusal(Reason.STATUS, f"{earlier} was not scored, so it cannot be carried over.")
    if old.seal.encryption_key != current.seal.encryption_key:
        return Refusal(Reason.STATUS, f"{current} has another custodian. Upload the model again.")
    if _interface(old) != _interface(current):
        return Refusal(Reason.SCHEMA, f"{current} has other inputs or outputs. Upload a model.")
    for name in current.benchmark.required_provenance:
        if not getattr(earlier, name):
            lacking = f"{earlier} has no {Provenance(name).label.lower()}, which is now required."
            return Refusal(Reason.PROVENANCE, f"{lacking} Upload the model again.")
    return None


def carry_over(earlier: Attempt, by: User, registration: str = "") -> Accepted | Refusal:
    """Submit an earlier model to the current release, under the same rules as an upload."""
    require(owns, by, earlier)
    current = current_release(earlier.release.benchmark)
    if refusal := why_no_carry_over(earlier, current):
        return refusal
    with writing_to(current):
        outcome = ScoringServer(current).carry_over(earlier, registration, by)
        if isinstance(outcome, Accepted):
            CarryOver.objects.get_or_create(attempt=outcome.attempt, defaults={"earlier": earlier})
    return outcome


def _interface(release: Release) -> object:
    signature = published_signature(release)
    columns = [(feature.name, feature.type) for feature in signature.features]
    return release.terms.track, signature.spec.tasks, columns, signature.files
