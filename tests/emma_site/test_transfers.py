"""The buffering layer, driven as a server drives it. `test_serving` has it behind real sockets."""

import asyncio
import io
from datetime import UTC, datetime, timedelta
from wsgiref.util import FileWrapper

import pytest
from django.utils import timezone

from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.services.settings import set_deadline
from emma_site.transfers import BLOCK_BYTES, CUT_SHORT, RECEIVED_AT, Buffered, Limits, Refusals
from tests import world

BLOCK = bytes(BLOCK_BYTES)


def echo(environ, start):
    status = environ.get(CUT_SHORT, 200)
    start(f"{status} Status", [])
    return io.BytesIO(environ["wsgi.input"].read() if status == 200 else b"")


async def call(site, blocks=(), *, length=None, pause=0, reads=True, headers=()):
    """Returns the status and the body. A client that has no more blocks goes silent."""
    left, sent = list(blocks), []
    length = sum(map(len, left)) if length is None else length

    async def receive():
        await asyncio.sleep(pause if left else 999)
        return {"type": "http.request", "body": left.pop(0), "more_body": True}

    async def send(message):
        sent.append(message)
        if not reads and message.get("more_body"):
            await asyncio.sleep(999)

    scope = {"method": "POST", "path": "/", "query_string": b"", "scheme": "http"}
    scope |= {"server": ("127.0.0.1", 1), "client": ("127.0.0.1", 2), "http_version": "1.1"}
    await site(scope | {"headers": [(b"content-length", b"%d" % length), *headers]}, receive, send)
    return sent[0]["status"], b"".join(each.get("body", b"") for each in sent)


@pytest.mark.parametrize(("block", "status"), [(b"x" * 100, 200), (b"x", 408)])
def test_a_slow_upload_may_outlast_the_timeout_but_a_trickle_may_not(block, status):
    site = Buffered(echo, Limits(silence=0.5))
    answer = asyncio.run(call(site, [block] * 16, pause=0.05))
    assert answer == (status, block * 16 if status == 200 else b"")


def test_stalled_transfers_hold_no_thread_and_time_out():
    async def run():
        site = Buffered(echo, Limits(silence=1, threads=1))
        uploads = [asyncio.create_task(call(site, [b"half"], length=8)) for _ in range(5)]
        downloads = [asyncio.create_task(call(site, [BLOCK] * 3, reads=False)) for _ in range(5)]
        assert await call(site, [b"hello"], pause=0.1) == (200, b"hello")
        assert not any(each.done() for each in uploads + downloads)
        assert await asyncio.gather(*uploads) == [(408, b"")] * 5
        assert await asyncio.gather(*downloads) == [(200, BLOCK)] * 5

    asyncio.run(run())


def test_an_oversized_body_is_not_waited_for():
    site = Buffered(echo, Limits(request_bytes=10))
    assert asyncio.run(call(site, [b"x"], length=11)) == (200, b"")


@pytest.mark.parametrize(
    ("blocks", "after", "expected"),
    [(3, 0.05, (200, 408)), (9, 0.05, (503, None)), (9, 0.7, (200, 408))],
    ids=["a smaller one gets room", "a larger one does not", "unless the first has stalled"],
)
def test_transfers_share_a_bounded_disk(blocks, after, expected):
    async def run():
        site = Buffered(echo, Limits(disk_bytes=10 * BLOCK_BYTES, silence=6))
        first = asyncio.create_task(call(site, [BLOCK] * 8, length=9 * BLOCK_BYTES))
        await asyncio.sleep(after)
        status, _ = await call(site, [BLOCK] * blocks)
        await asyncio.wait([first], timeout=0.2)
        return status, first.result()[0] if first.done() else None

    assert asyncio.run(run()) == expected


def test_unread_answers_count_against_the_disk_but_stored_files_do_not(tmp_path):
    (stored := tmp_path / "stored").write_bytes(BLOCK * 3)

    def second_status(opened):
        def download(environ, start):
            start("200 OK", [])
            return FileWrapper(opened())

        async def run():
            site = Buffered(download, Limits(disk_bytes=4 * BLOCK_BYTES))
            first = asyncio.create_task(call(site, reads=False))
            await asyncio.wait([first], timeout=0.2)
            return (await call(site))[0]

        return asyncio.run(run())

    assert second_status(lambda: stored.open("rb")) == 200
    assert second_status(lambda: io.BytesIO(BLOCK * 3)) == 503


def test_the_site_learns_when_the_last_byte_came_and_no_forged_header():
    seen = {}

    def site(environ, start):
        seen.update(environ)
        return echo(environ, start)

    headers = [(b"x-forwarded-for", b"192.0.2.1"), (b"x_forwarded_for", b"192.0.2.2")]
    headers += [(b"cookie", b"a=1"), (b"cookie", b"b=2")]
    began = datetime.now(UTC)
    asyncio.run(call(Buffered(site, Limits()), [b"a", b"b"], pause=0.05, headers=headers))
    assert (seen[RECEIVED_AT] - began).total_seconds() > 0.09
    assert (seen["HTTP_X_FORWARDED_FOR"], seen["HTTP_COOKIE"]) == ("192.0.2.1", "a=1; b=2")


@pytest.mark.parametrize(("seconds_late", "status"), [(-1, 202), (1, 409)])
def test_an_upload_that_waited_for_a_thread_is_judged_by_its_last_byte(
    db, monkeypatch, seconds_late, status
):
    deadline = timezone.now() + timedelta(hours=1)
    set_deadline(world.opened(), Deadline(deadline, "UTC"), None)
    client = world.api(world.person(team="Owls"))
    client.defaults[RECEIVED_AT] = deadline + timedelta(seconds=seconds_late)
    monkeypatch.setattr(timezone, "now", lambda: deadline + timedelta(seconds=5))
    assert world.upload(client, "pets", world.predictions(1)).status_code == status


def test_a_flood_of_refusals_slows_only_its_sender():
    def wait(token, status=422, now=0):
        environ = {"REQUEST_METHOD": "POST", "HTTP_AUTHORIZATION": token}
        return refusals.wait_after(environ, status, now)

    refusals = Refusals()
    waits = [wait("flood") for _ in range(100)]
    assert (waits[:12], waits[-1]) == ([0] * 10 + [1, 2], 5)
    assert (wait("other"), wait("flood", 202), wait("flood", now=6)) == (0, 0, 0)
