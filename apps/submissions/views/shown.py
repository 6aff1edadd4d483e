"""Attempts as the pages show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from apps.benchmarks.models import Entrant, Release, Stage
from apps.submissions.admission import why_unranked
from apps.submissions.models import Attempt, Status
from apps.submissions.selectors import look_numbers
from apps.submissions.states import attempt_state, final_of, ranking_looks_left
from apps.submissions.waiting import why_pending
from emma import rules


@dataclass(frozen=True)
class AttemptRow:
    attempt: Attempt
    look: int | None
    awaits_verdict: bool

    @property
    def is_being_ranked(self) -> bool:
        return attempt_state(self.attempt).awaits_ranking

    @property
    def awaits_answer(self) -> bool:
        return self._is_queued or self.awaits_verdict

    @property
    def _is_queued(self) -> bool:
        return self.attempt.status == Status.PENDING or self.is_being_ranked

    @property
    def waiting(self) -> str:
        return why_pending(self.attempt) if self._is_queued else ""

    @property
    def may_be_promoted(self) -> bool:
        """Whether to offer the button, if the team may act at all and has a ranking look left."""
        return not self.attempt.promoted and self.attempt.status in (Status.SCORED, Status.PENDING)

    @property
    def may_be_final(self) -> bool:
        attempt = self.attempt
        if attempt.status == Status.REFUSED:
            return attempt_state(attempt).has_predictions
        return attempt.status != Status.FAILED


def shown(attempts: Sequence[Attempt]) -> list[AttemptRow]:
    """Return a row for each of these attempts, which are all on one release."""
    looks = look_numbers(attempts)
    is_deciding = bool(attempts) and _awaits_verdict(attempts[0].release)
    return [AttemptRow(attempt, looks.get(attempt.pk), is_deciding) for attempt in attempts]


def _awaits_verdict(release: Release) -> bool:
    if not release.benchmark.kind.gives_verdict:
        return False
    if release.stage == Stage.OPEN:
        # The page read the release before its attempts, and the only look may have closed it since.
        return not Release.objects.filter(pk=release.pk, stage=Stage.OPEN).exists()
    return release.stage == Stage.CLOSING


def awaited(rows: Sequence[AttemptRow]) -> str:
    """Describe the attempts that await a result. The page polls until this text changes."""
    return " ".join(
        f"{row.attempt.number}:{row.attempt.status}:{row.waiting}"
        for row in rows
        if row.awaits_answer
    )


def choices_of(release: Release, entrant: Entrant | None) -> dict[str, Any]:
    """Return the template context for the buttons beside a team's attempts."""
    barred = bool(entrant and entrant.disqualified_for)
    return {
        "may_act": not barred and rules.refuse_if_closed(release.state, timezone.now()) is None,
        "ranking_left": ranking_looks_left(release, entrant),
        "unadmitted": why_unranked(entrant),
        "final": final_of(release, entrant),
    }
