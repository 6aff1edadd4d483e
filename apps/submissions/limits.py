"""Bounds on what one team's uploads can take of the server's memory, its storage and the log."""

import io
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import IO, TypeVar

from django.conf import settings

from apps.benchmarks.models import Entrant, Release
from apps.submissions import states
from apps.submissions.models import RefusalCount, Status
from emma.errors import Reason, Refusal, TooLarge
from emma.formats import limits
from emma.guard.cap import allowance
from emma.terms import Policy

T = TypeVar("T")

LARGE_READ = 16 * 10**6  # bytes, once unpacked
LARGE_READS_AT_ONCE = 2
LARGE_READS_WAITING = 6  # each holds one of the site's threads
# The query audit's refusals cost no attempt, but their predictions are kept for an appeal.
FREE_REFUSALS = Policy(per_day=20, budget=200)
LOGGED_REFUSALS = 20  # for each team, release and reason

_reading = threading.Semaphore(LARGE_READS_AT_ONCE)
_in_line = threading.Semaphore(LARGE_READS_AT_ONCE + LARGE_READS_WAITING)


class Busy(Exception):
    """Too many large files are waiting to be read."""


def read_within(room: int, file: IO[bytes], read: Callable[[], T]) -> T:
    """Call `read`, with the reader's limits narrowed to `room` bytes.

    Only reading shows how large a compressed file is. So a small file is first read under a low
    limit. A large one, or one that exceeds that limit, waits its turn among the large reads.
    """
    with limits.narrowed(room):
        limits.check_size(size := file.seek(0, io.SEEK_END))
        if size <= LARGE_READ:
            try:
                with limits.narrowed(LARGE_READ):
                    return read()
            except TooLarge:
                pass
        with _turn_to_read():
            return read()


@contextmanager
def _turn_to_read() -> Iterator[None]:
    if not _in_line.acquire(blocking=False):
        raise Busy
    try:
        with _reading:
            yield
    finally:
        _in_line.release()


def refuse_over_quota(
    release: Release, entrant: Entrant, earlier: Sequence[states.Sent], size: int, now: datetime
) -> Refusal | None:
    """Refuse an upload that takes `size` bytes in storage, given the team's earlier attempts."""
    most_mb = settings.EMMA_TEAM_STORAGE_MB
    if sum(row.stored_bytes for row in earlier) + size > most_mb * 10**6:
        return Refusal(
            Reason.BUDGET,
            f"Your team's uploads to this release would take more than {most_mb:,} MB. "
            "Ask the operator, whose host can raise EMMA_TEAM_STORAGE_MB.",
        )
    free = [row.created_at for row in earlier if row.status == Status.REFUSED and not row.spent_at]
    if not allowance(FREE_REFUSALS, free, now).refusal():
        return None
    left = allowance(FREE_REFUSALS, free, now, states.granted(release, entrant))
    if not (refusal := left.refusal()):
        return None
    detail = (
        f"The query audit has refused too many of your team's files: {FREE_REFUSALS.per_day} in "
        f"24 hours, or {FREE_REFUSALS.budget} on one release. "
        + ("Try again later." if refusal.retry_at else "Ask the operator for an extra slot.")
    )
    return Refusal(refusal.reason, detail, refusal.retry_at)


def is_past_logging(release: Release, entrant: Entrant, reason: Reason) -> bool:
    """Return whether the log already holds the most refusals allowed for this team and reason.

    The count only grows, so this needs no lock.
    """
    counts = RefusalCount.objects.filter(release=release, entrant=entrant, reason=reason)
    return counts.filter(logged__gte=LOGGED_REFUSALS).exists()


def count_refusal(release: Release, entrant: Entrant, reason: Reason) -> bool:
    """Count a refusal, under the benchmark's lock. Return whether it is one of those to log."""
    row, _ = RefusalCount.objects.get_or_create(release=release, entrant=entrant, reason=reason)
    if row.logged >= LOGGED_REFUSALS:
        return False
    row.logged += 1
    row.save(update_fields=["logged"])
    return True
