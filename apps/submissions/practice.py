"""The free check of a model or of code. Code runs while its sender waits, so runs are rationed."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.cache import cache
from django_ratelimit.core import is_ratelimited

from apps.accounts.models import User
from apps.benchmarks.custody import files, public_name
from apps.benchmarks.models import Release
from apps.benchmarks.rules import may_fetch_data
from emma.errors import Reason, Refusal
from emma.models.checking import check_upload
from emma.models.code import Practice

RUNS_AN_HOUR = 30  # for each person
RUNS_AT_ONCE = 3  # in each web process, and one of them for each person
_WAIT_SECONDS = 10
_REMEMBERED_SECONDS = 3600
_OTHER_WAYS = "You can use `emma check` at home, or submit without a practice run."

_running: set[int | None] = set()
_room = threading.Condition()


def practise(release: Release, file: bytes, sender: User | None) -> Practice | Refusal:
    """May raise `BadInput` or `RunnerUnavailable`."""
    if not release.takes_code:
        return _check(release, file)
    if sender and not may_fetch_data(sender, release.benchmark):
        return Refusal(Reason.STATUS, "A practice run shows data that is for invited teams.")
    person = sender.pk if sender else None
    # So that code that has just passed is not run again when it is submitted, or sent twice.
    key = f"practice {release.uid} {release.files} {person} {hashlib.sha256(file).hexdigest()}"
    with _turn(person) as has_turn:
        if isinstance(passed := cache.get(key), Practice):
            return passed
        if not has_turn:
            detail = "Other practice runs are under way. Try again in a minute."
            return Refusal(Reason.RATE_LIMIT, f"{detail} {_OTHER_WAYS}")
        if _has_had_enough(person):
            detail = f"You can have {RUNS_AN_HOUR} practice runs an hour."
            return Refusal(Reason.RATE_LIMIT, f"{detail} {_OTHER_WAYS}")
        if not (practice := _check(release, file)).is_withheld:
            cache.set(key, practice, _REMEMBERED_SECONDS)
        return practice


def _check(release: Release, file: bytes) -> Practice:
    def download(name: str) -> bytes | None:
        return files.read(public_name(release, name)) if name in release.files else None

    return check_upload(file, release.terms, release.seal.rows, download)


@contextmanager
def _turn(person: int | None) -> Iterator[bool]:
    with _room:
        has_turn = _room.wait_for(
            lambda: person not in _running and len(_running) < RUNS_AT_ONCE, _WAIT_SECONDS
        )
        _running.update([person] * has_turn)
    try:
        yield has_turn
    finally:
        with _room:
            _running.difference_update([person] * has_turn)
            _room.notify_all()


def _has_had_enough(person: int | None) -> bool:
    def key(*_: Any) -> str:
        return str(person)

    return bool(is_ratelimited(None, "practice", key=key, rate=f"{RUNS_AN_HOUR}/h", increment=True))
