"""Tasks on the web process's own threads. `test_holding_up` has them in a real server."""

from threading import Event

from emma_site.background import TaskThreads
from tests.installations import eventually


class Counted:
    def __init__(self, name, work=lambda: None):
        self.name, self._work, self.started = name, work, []

    def __call__(self):
        self.started.append(True)
        self._work()


def test_a_slow_or_failing_task_holds_up_no_other(caplog):
    threads, done = TaskThreads(2), Event()
    slow, failing, quick = Counted("a", done.wait), Counted("b", lambda: 1 / 0), Counted("c")
    for task in slow, failing, quick:
        threads.start(task)
    try:
        eventually(lambda: quick.started, 10)
    finally:
        done.set()
    assert "The task b failed" in caplog.text


def test_a_task_does_not_pile_up_while_every_thread_is_busy():
    threads, done = TaskThreads(1), Event()
    slow, tick, last = Counted("slow", done.wait), Counted("tick"), Counted("last")
    for task in [slow, *[tick] * 100, last]:
        threads.start(task)
    done.set()
    eventually(lambda: last.started, 10)
    assert len(tick.started) == 1

    threads.start(tick)
    eventually(lambda: len(tick.started) == 2, 10)
