"""Which thread a request gets."""

import asyncio
from threading import Event, current_thread

import pytest

from emma_site.threads import RequestThreads


@pytest.mark.parametrize(
    ("patience", "is_read", "name"),
    [(60, True, "read"), (60, False, "request"), (0, True, "request")],
)
def test_only_reads_queue_for_the_one_thread(patience, is_read, name):
    async def run():
        threads = RequestThreads(4, patience)
        return await asyncio.gather(*(threads.run(current_thread, is_read=is_read) for _ in "abcd"))

    assert {each.name.partition("_")[0] for each in asyncio.run(run())} == {name}


def test_a_slow_read_holds_up_no_other_and_each_runs_once():
    done, ran = Event(), []

    async def run():
        threads = RequestThreads(1, patience=0.05)
        slow = asyncio.create_task(threads.run(lambda: done.wait(30), is_read=True))
        await asyncio.sleep(0)
        for number in range(3):
            await threads.run(lambda number=number: ran.append(number), is_read=True)
        assert not slow.done()
        done.set()
        assert await slow
        return await threads.run(current_thread, is_read=True)

    assert asyncio.run(run()).name.startswith("read")
    assert ran == [0, 1, 2]


def test_a_reads_error_reaches_its_caller():
    with pytest.raises(ZeroDivisionError):
        asyncio.run(RequestThreads(1, 60).run(lambda: 1 / 0, is_read=True))
