"""Attempts as the pages show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from apps.benchmarks.models import Entrant, Release
from apps.submissions.finals import final_of
from apps.submissions.models import Attempt, Status
from apps.submissions.selectors import look_numbers, ranking_looks_left
from apps.submissions.server import refuse_if_closed
from apps.submissions.waiting import why_pending
from emma.ledger.events.attempts import AttemptJudged, may_be_final


@dataclass(frozen=True)
class Shown:
    attempt: Attempt
    look: int | None

    @property
    def is_being_ranked(self) -> bool:
        return self.attempt.promoted and self.attempt.ranked_entry_id is None

    @property
    def awaits_answer(self) -> bool:
        return self.attempt.status == Status.PENDING or self.is_being_ranked

    @property
    def waiting(self) -> str:
        return why_pending(self.attempt) if self.awaits_answer else ""

    @property
    def may_be_final(self) -> bool:
        entry = self.attempt.judged_entry
        if entry is None or self.attempt.status not in (Status.SCORED, Status.REFUSED):
            return False
        verdict = entry.event
        return isinstance(verdict, AttemptJudged) and may_be_final(verdict)


def shown(attempts: Sequence[Attempt]) -> list[Shown]:
    looks = look_numbers(attempts)
    return [Shown(attempt, looks.get(attempt.pk)) for attempt in attempts]


def awaited(rows: Sequence[Shown]) -> str:
    """Not empty while an answer is owed. The page's script looks again until it changes."""
    return " ".join(
        f"{row.attempt.number}:{row.attempt.status}:{row.waiting}"
        for row in rows
        if row.awaits_answer
    )


def choices_of(release: Release, entrant: Entrant | None) -> dict[str, Any]:
    """What the buttons beside a team's attempts need."""
    barred = bool(entrant and entrant.disqualified_for)
    return {
        "may_act": not barred and refuse_if_closed(release, timezone.now()) is None,
        "ranking_left": ranking_looks_left(release, entrant),
        "final": final_of(release, entrant),
    }
