import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.writing import record, writing, writing_to
from emma.ledger.events.governance import PolicyChanged
from tests import world


@pytest.mark.django_db(transaction=True)
def test_a_writer_that_waited_for_the_lock_sees_what_was_written_meanwhile():
    release = world.opened()

    def wait_and_read():
        try:
            with writing_to(release) as (log, now):
                return log.size, now.benchmark.per_day, now.deadline_zone
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with writing(release.benchmark) as log:
            waiter = pool.submit(wait_and_read)
            time.sleep(0.3)
            # Had the waiter locked either row before the log, these would deadlock.
            Release.objects.update(deadline_zone="AoE")
            Benchmark.objects.update(per_day=9)
            record(log, PolicyChanged(9, 100))
        assert waiter.result() == (log.size, 9, "AoE")
