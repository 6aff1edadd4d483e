"""Checks custodians' signatures, which is most of the work of replaying a log."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from emma.errors import Unverified, Violation
from emma.ledger.signing import signed_json

_BATCH = 500


class SignedEvent(NamedTuple):
    entry: int
    key: str
    event: bytes
    signature: str


def check_signature(signed: SignedEvent) -> None:
    if not signed_json(signed.key, signed.event, signed.signature):
        raise Violation(signed.entry, "the statement is not signed by the release's custodian.")


def _check_batch(batch: list[SignedEvent]) -> None:
    for signed in batch:
        check_signature(signed)


@contextmanager
def on_all_cores() -> Iterator[Callable[[SignedEvent], None]]:
    """Yield a `check_signature` that works in threads.

    A bad signature raises later: in a following call, or at the latest when the block ends.
    """
    workers = min(os.cpu_count() or 1, 8)
    batch: list[SignedEvent] = []
    running: deque[Future[None]] = deque()

    def check(signed: SignedEvent) -> None:
        batch.append(signed)
        if len(batch) == _BATCH:
            running.append(pool.submit(_check_batch, batch.copy()))
            batch.clear()
            if len(running) > 2 * workers:
                running[0].result()
                running.popleft()

    def finish() -> None:
        for future in running:
            future.result()
        _check_batch(batch)

    with ThreadPoolExecutor(workers) as pool:
        try:
            yield check
        except Unverified:
            finish()  # a bad signature further up is the first fault, and the one to name
            raise
        finish()
