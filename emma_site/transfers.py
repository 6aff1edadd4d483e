"""Keeps slow clients away from the site's threads.

granian's event loop receives each request whole before a thread runs Django on it, and sends the
response after that thread has moved on. In between, a body waits in a temporary file. This module
sets how long it may wait, and how much disk all such files may take.

asgiref's `WsgiToAsgi` would not do: it runs every request on one thread, which waits for the client
to read the response, and it limits neither time nor disk.
"""

import asyncio
import json
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIApplication, WSGIEnvironment
from wsgiref.util import FileWrapper

from cachetools import LRUCache

from emma_site.threads import RequestThreads

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

BLOCK_BYTES = 2**17  # a body up to this size stays in memory
# Holds the status for a request whose body was not received. The site writes the error.
CUT_SHORT = "emma.cut_short"
RECEIVED_AT = "emma.received_at"  # holds the time of the request's last byte
NO_ROOM = "The server has no room for this transfer just now. Try again in a moment."


@dataclass(frozen=True)
class Limits:
    request_bytes: int = 502 * 10**6
    disk_bytes: int = 4 * request_bytes
    silence: float = 60  # seconds
    slowest_rate: float = 1000  # bytes a second
    # A thread may wait for the database's lock, so there are more threads than cores.
    threads: int = 16
    read_patience: float = 0  # seconds; see `RequestThreads`


class NoRoom(OSError):
    """The temporary files of other transfers take all the disk that they may."""


class Transfer:
    """One request and its response: the disk that they take, and how long the client has left."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._timeout: asyncio.Timeout | None = None
        self._deadline = 0.0
        self.disk_bytes = 0

    @asynccontextmanager
    async def waiting_for_client(self) -> AsyncIterator[None]:
        """Raise TimeoutError if the client is silent or too slow, or if `drop` is called."""
        self._deadline = time.monotonic() + self._limits.silence
        try:
            async with asyncio.timeout(self._limits.silence) as self._timeout:
                yield
        finally:
            self._timeout = None

    def moved(self, size: int) -> None:
        """Extend the client's deadline for `size` bytes moved, as Apache's mod_reqtimeout does.

        The deadline is never more than `Limits.silence` seconds away.
        """
        now = time.monotonic()
        earned = self._deadline + size / self._limits.slowest_rate
        self._deadline = min(earned, now + self._limits.silence)
        if self._timeout and self.can_be_dropped:
            self._timeout.reschedule(asyncio.get_running_loop().time() + self._deadline - now)

    @property
    def can_be_dropped(self) -> bool:
        return self._timeout is not None and not self._timeout.expired()

    @property
    def is_stalled(self) -> bool:
        return self._deadline - time.monotonic() < 0.9 * self._limits.silence

    def drop(self) -> None:
        assert self._timeout
        self._timeout.reschedule(0)
        self._timeout, self.disk_bytes = None, 0


class Refusals:
    """Slows a sender whose writes keep being refused, so that a flood takes little of a thread."""

    FREE, SECONDS_APART, LONGEST_WAIT = 10, 1, 5

    def __init__(self) -> None:
        self._next_at: LRUCache[int, float] = LRUCache(10_000)

    def wait_after(self, environ: WSGIEnvironment, status: int, now: float) -> float:
        """Return the seconds to delay this response, given its sender's recent refused writes."""
        sender = environ.get("HTTP_AUTHORIZATION") or environ.get("HTTP_COOKIE")
        if not sender or _is_read(environ) or status // 100 != 4:
            return 0
        earliest = now - self.FREE * self.SECONDS_APART
        at = max(self._next_at.get(hash(sender), earliest), earliest) + self.SECONDS_APART
        at = self._next_at[hash(sender)] = min(at, now + self.LONGEST_WAIT)
        return max(at - now, 0)


@dataclass
class _Response:
    status: int
    headers: list[tuple[str, str]]
    body: Iterable[bytes]
    temporary_bytes: int = 0


_NO_ROOM = _Response(
    503,
    [("Content-Type", "application/json"), ("Retry-After", "5")],
    [json.dumps({"reason": "unavailable", "detail": NO_ROOM}).encode()],
)


class Buffered:
    """An ASGI application that runs a WSGI one."""

    def __init__(self, site: WSGIApplication, limits: Limits) -> None:
        self._site, self._limits = site, limits
        self._threads = RequestThreads(limits.threads, limits.read_patience)
        self._on_disk: set[Transfer] = set()
        self._refusals = Refusals()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        transfer, environ = Transfer(self._limits), _environ(scope)
        with ExitStack() as files:
            files.callback(self._on_disk.discard, transfer)
            with SpooledTemporaryFile(BLOCK_BYTES) as environ["wsgi.input"]:
                try:
                    await self._receive(transfer, environ, receive)
                except TimeoutError:
                    environ[CUT_SHORT] = 408
                except ConnectionError:
                    return
                except OSError:
                    environ[CUT_SHORT] = 503
                if CUT_SHORT in environ:
                    environ["wsgi.input"].close()
                    transfer.disk_bytes = 0
                environ[RECEIVED_AT] = datetime.now(UTC)
                respond = partial(self._respond, environ, files)
                response = await self._threads.run(respond, is_read=_is_read(environ))
            transfer.disk_bytes = 0
            if wait := self._refusals.wait_after(environ, response.status, time.monotonic()):
                await asyncio.sleep(wait)
            with suppress(TimeoutError):
                await self._send(transfer, response, send)

    async def _receive(
        self, transfer: Transfer, environ: WSGIEnvironment, receive: Receive
    ) -> None:
        length = int(environ.get("CONTENT_LENGTH", 0))
        if not 0 < length <= self._limits.request_bytes:
            return  # the site refuses an oversized body, or one of no stated length, unread
        body = environ["wsgi.input"]
        async with transfer.waiting_for_client():
            while body.tell() < length:
                message = await receive()
                block = message.get("body", b"")
                received = body.tell() + len(block)
                if received < length and not message.get("more_body"):
                    raise ConnectionError
                transfer.moved(len(block))
                self._take_disk(transfer, received, of=length)
                body.write(block)
        body.seek(0)

    def _respond(self, environ: WSGIEnvironment, files: ExitStack) -> _Response:
        """Run the site, on a thread. Afterwards the body needs no database and little memory."""
        response = _Response(500, [], [])

        def start(status: str, headers: list[tuple[str, str]], error: Any = None) -> Any:
            response.status, response.headers = int(status[:3]), headers

        content: Any = self._site(environ, start)
        with closing(content):  # which ends the request for Django, and closes its file
            if isinstance(content, FileWrapper) and (handle := _stored_file(content.filelike)):
                file: IO[bytes] = files.enter_context(os.fdopen(os.dup(handle), "rb"))
            else:
                file = files.enter_context(SpooledTemporaryFile(BLOCK_BYTES))  # noqa: SIM115
                try:
                    for block in content:
                        file.write(block)
                    response.temporary_bytes = file.tell()
                    file.seek(0)
                except OSError:
                    return _NO_ROOM
        response.body = FileWrapper(file, BLOCK_BYTES)
        return response

    async def _send(self, transfer: Transfer, response: _Response, send: Send) -> None:
        size = response.temporary_bytes
        try:
            self._take_disk(transfer, size, of=size)
        except NoRoom:
            size, response = 0, _NO_ROOM
        encoded = [(n.encode(), v.strip().encode("latin-1")) for n, v in response.headers]
        if size > BLOCK_BYTES and not any(name.lower() == b"content-length" for name, _ in encoded):
            encoded.append((b"content-length", b"%d" % size))  # so that a cut is noticed
        await send({"type": "http.response.start", "status": response.status, "headers": encoded})
        if 0 < size <= BLOCK_BYTES:
            await send({"type": "http.response.body", "body": b"".join(response.body)})
            return
        async with transfer.waiting_for_client():
            for block in response.body:
                await send({"type": "http.response.body", "body": block, "more_body": True})
                transfer.moved(len(block))
            await send({"type": "http.response.body"})

    def _take_disk(self, transfer: Transfer, size: int, *, of: int) -> None:
        """Reserve `size` bytes of disk for a transfer whose full size is `of`, or raise `NoRoom`.

        If the disk limit is reached, drop stalled transfers first, and then ones larger than this.
        """
        if size <= BLOCK_BYTES:
            return
        self._on_disk.discard(transfer)
        while (taken := sum(each.disk_bytes for each in self._on_disk)) and (
            taken + size > self._limits.disk_bytes
        ):
            droppable = [
                each
                for each in self._on_disk
                if each.can_be_dropped and (each.is_stalled or each.disk_bytes > of)
            ]
            if not droppable:
                raise NoRoom
            max(droppable, key=lambda each: (each.is_stalled, each.disk_bytes)).drop()
        transfer.disk_bytes = size
        self._on_disk.add(transfer)


def _is_read(environ: WSGIEnvironment) -> bool:
    return environ["REQUEST_METHOD"] in ("GET", "HEAD")


def _stored_file(file: Any) -> int | None:
    """The descriptor of a file that is on disk anyway: not a temporary one, nor one in a bucket."""
    name = getattr(file, "name", None)
    return file.fileno() if isinstance(name, str) and Path(name).is_absolute() else None


def _environ(scope: Message) -> WSGIEnvironment:
    """Translate as the ASGI specification's "WSGI Compatibility" says."""
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.version": (1, 0),
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.file_wrapper": FileWrapper,
    }
    for name, value in scope["headers"]:
        if b"_" in name:  # or X_Forwarded_For could pass for X-Forwarded-For
            continue
        key, text = name.decode().upper().replace("-", "_"), value.decode("latin-1")
        if key in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[key] = text
        else:
            key, between = f"HTTP_{key}", "; " if name == b"cookie" else ","
            environ[key] = f"{environ[key]}{between}{text}" if key in environ else text
    return environ
