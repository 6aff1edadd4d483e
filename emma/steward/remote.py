"""The co-steward's requests to the benchmark's API. It makes no other connection."""

from collections.abc import Iterator
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from emma.client.connection import connect
from emma.formats.limits import MAX_UPLOAD_BYTES
from emma.steward.messages import MEDIA_TYPE, Batch, LogPage, Outcome, Presence, Subject

T = TypeVar("T")

_MOST_BYTES = MAX_UPLOAD_BYTES + 2**20  # an upload is the largest thing that a server sends


class ServerUnavailable(Exception):
    """The server cannot be reached just now, or did not take an answer. Try again later."""


class AccessDenied(Exception):
    """The server refuses this token, so trying again cannot help."""


class Remote:
    def __init__(self, url: str, slug: str, token: str) -> None:
        self._slug = slug
        self._client = connect(url, token, f"benchmarks/{quote(slug, safe='')}/")

    def close(self) -> None:
        self._client.close()

    def log(self, start: int) -> LogPage:
        return self._decode(self._call("GET", f"steward/log/?start={start}"), LogPage)

    def upload(self, attempt: str) -> bytes:
        """Fetch an attempt's encrypted upload. It is empty if the server has lost it."""
        return self._call("GET", f"steward/parcels/{attempt}/")

    def published(self) -> Iterator[tuple[str, bytes]]:
        """The name and content of each release's inputs and downloads, fetched one at a time."""
        listed = self._decode(self._call("GET", "steward/published/"), list[tuple[int, str]])
        for number, name in listed:
            content = self._call("GET", f"steward/published/{number}/{quote(name, safe='')}")
            yield f"release {number}/{name}", content

    def subject(self, uid: str) -> Subject:
        return self._decode(self._call("GET", f"steward/subjects/{uid}/"), Subject)

    def answer(self, batch: Batch) -> Outcome:
        outcome = self._decode(self._call("POST", "steward/answers/", batch), Outcome)
        if len(outcome.refusals) != len(batch.answers):
            raise ServerUnavailable("The server did not say what became of each answer.")
        return outcome

    def report(self, presence: Presence) -> None:
        self._call("POST", "steward/presence/", presence)

    def public_page(self, path: str, kind: type[T]) -> T:
        """Fetch a page as a signed-out visitor sees it. Only a private board gets the token."""
        try:
            content = self._call("GET", path, anonymous=True)
        except AccessDenied:
            content = self._call("GET", path)
        return self._decode(content, kind, msgspec.json)

    def _call(
        self, method: str, path: str, message: object = None, *, anonymous: bool = False
    ) -> bytes:
        request = self._client.build_request(
            method,
            path,
            content=None if message is None else msgspec.msgpack.encode(message),
            headers=None if message is None else {"Content-Type": MEDIA_TYPE},
        )
        if anonymous:
            del request.headers["Authorization"]
        try:
            reply = self._client.send(request, stream=True)
            content = _read(reply)
        except httpx.HTTPError as error:
            raise ServerUnavailable(
                f"{request.url.netloc.decode()} cannot be reached: {error}"
            ) from error
        match reply.status_code:
            case 401:
                raise AccessDenied(
                    "The server does not know this token: it may have expired. Make a new one on "
                    "your account page, and give it to `emma steward init`."
                )
            case 403:
                raise AccessDenied(f"This token's account is not the co-steward of {self._slug}.")
            case 404 if reply.headers.get("Content-Type") == "application/json":
                raise AccessDenied(f"The server shows this account nothing at {request.url}.")
            case status if not reply.is_success:
                raise ServerUnavailable(f"{request.url} answered {status}: {content[:200]!r}")
        return content

    def _decode(self, content: bytes, kind: type[T], codec: Any = msgspec.msgpack) -> T:
        try:
            message: T = codec.decode(content, type=kind)
        except (ValueError, RecursionError) as error:
            raise ServerUnavailable(f"The server's answer cannot be read: {error}") from error
        return message


def _read(reply: httpx.Response) -> bytes:
    content = bytearray()
    try:
        for chunk in reply.iter_bytes():
            content += chunk
            if len(content) > _MOST_BYTES:
                raise ServerUnavailable(f"The server's answer is over {_MOST_BYTES // 10**6} MB.")
    finally:
        reply.close()
    return bytes(content)
