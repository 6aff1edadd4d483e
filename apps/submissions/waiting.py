"""Why an attempt or a release is waiting: for its turn, or for the co-steward's machine."""

from datetime import UTC, timedelta

from django.utils import timezone

from apps.benchmarks.models import Custody, Release, Stage
from apps.submissions import queue
from apps.submissions.models import Attempt

SILENCE = timedelta(minutes=2)  # a running worker reports four times in this


def silence(release: Release) -> str | None:
    """Return a message if the co-steward's machine has not called lately, or else None."""
    if (seen := release.custodian_seen_at) is None:
        return "The co-steward's machine has not been heard from yet."
    if timezone.now() - seen > SILENCE:
        return (
            f"The co-steward's machine was last heard from at {seen.astimezone(UTC):%Y-%m-%d %H:%M}"
            " UTC. Whatever waits for it is kept, and answered in order when it is back."
        )
    return None


def why_pending(attempt: Attempt) -> str:
    """Explain why an attempt waits. Return "" for predictions that the server scores itself."""
    if attempt.release.custody != Custody.STEWARD:
        return _place_in_line(attempt) if attempt.release.takes_models else ""
    reasons = filter(None, [attempt.detail, silence(attempt.release)])
    return " ".join(reasons) or "It waits for the co-steward's machine, which holds the labels."


def _place_in_line(attempt: Attempt) -> str:
    match queue.places(attempt.release).get(attempt.pk):
        case None:
            return ""
        case 0:
            return "It is running now."
        case place:
            return f"It is number {place:,} in the queue."


def waiting_reason(release: Release) -> str | None:
    """Return what the release is waiting for from its co-steward, or None."""
    if release.custody != Custody.STEWARD or release.is_closed:
        return None
    if release.stage == Stage.DRAFT:
        return "This release waits for the co-steward to seal it, with `emma steward start`."
    if away := silence(release):
        return away
    unconfirmed = release.registrations.filter(
        sign_off__approved=True, sign_off__confirmed=False, withdrawn_at=None
    )
    if release.stage == Stage.OPENING and unconfirmed.exists():
        return "Opening waits until the co-steward confirms the sign-offs on their own machine."
    return None
