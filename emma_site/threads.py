"""Chooses the thread on which a request runs.

Python runs one thread at a time, and changes thread around every call to SQLite. Eight quick reads
therefore take a third longer on eight threads than one after another. So reads queue for one thread
while it keeps up, and move to the others when it does not.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class RequestThreads:
    """Runs reads on one thread while it keeps up, and other requests on a pool of threads.

    Call it from the event loop only. If `patience` is 0, reads use the pool too.
    """

    def __init__(self, threads: int, patience: float) -> None:
        self._reader = ThreadPoolExecutor(1, "read")
        self._others = ThreadPoolExecutor(threads, "request")
        self._patience = patience  # the seconds for which a read may wait for the one thread
        self._slow_read: Future[Any] | None = None

    async def run(self, respond: Callable[[], T], *, is_read: bool) -> T:
        is_held_up = self._slow_read and not self._slow_read.done()
        if is_read and self._patience and not is_held_up:
            queued = self._reader.submit(respond)
            answer = asyncio.wrap_future(queued)
            await asyncio.wait([answer], timeout=self._patience)
            if not queued.cancel():  # it has started
                if not queued.done():
                    self._slow_read = queued
                return await answer
        return await asyncio.wrap_future(self._others.submit(respond))
