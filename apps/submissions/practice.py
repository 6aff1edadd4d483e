"""Practice runs, which are free. Code runs while its sender waits, so runs are rate-limited."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.core.cache import cache
from django_ratelimit.core import is_ratelimited

from apps.accounts.models import User
from apps.benchmarks.custody import files, public_name
from apps.benchmarks.downloads import published_signature
from apps.benchmarks.models import Release
from apps.benchmarks.rules import may_fetch_data
from apps.benchmarks.services.practice_sets import practice_key, practice_set
from apps.submissions import limits
from emma.errors import Reason, Refusal
from emma.formats.predictions import read_prediction_file, room_for
from emma.models.checking import check_upload
from emma.models.code import Practice
from emma.practice import run, scored

RUNS_AN_HOUR = 30  # for each person
RUNS_AT_ONCE = 3  # in each web process, and one of them for each person
_WAIT_SECONDS = 10
_REMEMBERED_SECONDS = 3600
_OTHER_WAYS = "You can use `emma check` at home, or submit without a practice run."

_running: set[int | None] = set()
_waiting: set[int | None] = set()
_room = threading.Condition()


def try_on_practice_set(
    release: Release, file: IO[bytes], column: str, sender: User
) -> Practice | Refusal:
    """Score any kind of entry, at any stage after sealing. Nothing is logged or kept."""
    if not release.has_practice:
        return Refusal(Reason.STATUS, f"{release} has no practice set.")
    if not may_fetch_data(sender, release.benchmark):
        return Refusal(Reason.STATUS, "The practice set is for invited teams.")
    rows = practice_set(release)
    if rows is None and not release.opened_at:
        return Refusal(Reason.STATUS, "Until the release opens, practice needs a practice set.")
    if rows is None or release.takes_code:
        return practise(release, file.read(), sender)
    if release.takes_models:
        return _rationed(release, file.read(), sender)
    read = limits.read_within(
        room_for(rows.spec, len(rows.ids)),
        file,
        lambda: read_prediction_file(file, rows.spec, rows.ids, column),
    )
    return scored(Practice(read.read_as, predictions=read.predictions), rows)


def practise(release: Release, file: bytes, sender: User | None) -> Practice | Refusal:
    """The free check of a model or of code. May raise `BadInput` or `RunnerUnavailable`."""
    if not release.takes_code:
        return _check(release, file)
    if sender and not may_fetch_data(sender, release.benchmark):
        return Refusal(Reason.STATUS, "A practice run shows data that is for invited teams.")
    return _rationed(release, file, sender)


def _rationed(release: Release, file: bytes, sender: User | None) -> Practice | Refusal:
    person = sender.pk if sender else None
    # So that code that has just passed is not run again when it is submitted, or sent twice.
    digest = hashlib.sha256(f"{practice_key(release)} {release.files} {person} ".encode() + file)
    key = f"practice-{digest.hexdigest()}"
    with _turn(person) as has_turn:
        if isinstance(passed := cache.get(key), Practice):
            return passed
        if not has_turn:
            detail = "Other practice runs are under way. Try again in a minute."
            return Refusal(Reason.RATE_LIMIT, f"{detail} {_OTHER_WAYS}")
        if _has_had_enough(person):
            detail = f"You can have {RUNS_AN_HOUR} practice runs an hour."
            return Refusal(Reason.RATE_LIMIT, f"{detail} {_OTHER_WAYS}")
        if not (practice := _run(release, file)).is_withheld:
            cache.set(key, practice, _REMEMBERED_SECONDS)
        return practice


def _run(release: Release, file: bytes) -> Practice:
    if (rows := practice_set(release)) is None:
        return _check(release, file)
    signature = published_signature(release) if release.opened_at else None
    return run(file, rows, release.terms, signature)


def _check(release: Release, file: bytes) -> Practice:
    def download(name: str) -> bytes | None:
        return files.read(public_name(release, name)) if name in release.files else None

    return check_upload(file, release.terms, release.seal.rows, download)


@contextmanager
def _turn(person: int | None) -> Iterator[bool]:
    """Wait briefly for a turn to run, and yield whether this person got one.

    Waiting takes a web thread too, so no more may wait than may run.
    """

    def has_room(among: set[int | None]) -> bool:
        return person not in among and len(among) < RUNS_AT_ONCE

    with _room:
        if not (has_turn := has_room(_running)) and has_room(_waiting):
            _waiting.add(person)
            has_turn = _room.wait_for(lambda: has_room(_running), _WAIT_SECONDS)
            _waiting.remove(person)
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
