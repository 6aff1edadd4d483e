"""A jump of the clock is refused, and time that really passed is not."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.audit import clock
from apps.scoring.worker import work
from apps.stewardship.tasks import keep_schedule
from emma_site.celery import app
from tests import world

pytestmark = pytest.mark.django_db
MONTH = timedelta(days=30)


class Machine:
    jumped = passed = timedelta()


@pytest.fixture
def machine(settings, monkeypatch, tmp_path, own_keys):
    settings.EMMA_CLOCK_WAIT, machine, now, uptime = 600, Machine(), timezone.now, clock.uptime
    monkeypatch.setattr(clock, "watch", clock.Watch())
    monkeypatch.setattr(timezone, "now", lambda: now() + machine.jumped + machine.passed)
    monkeypatch.setattr(clock, "uptime", lambda: uptime() + machine.passed.total_seconds())
    return machine


@pytest.fixture
def release(machine):
    release = world.opened()
    release.deadline = timezone.now() + timedelta(days=7)
    release.save(update_fields=["deadline"])
    return release


def test_a_jump_changes_nothing_and_closes_no_release(machine, release, monkeypatch):
    owl = world.person(team="Owls")
    client, waiting = world.api(owl), world.submit(owl, release, world.predictions(0), score=False)
    machine.jumped = MONTH
    answer = world.upload(client, "pets", world.predictions(1))
    assert (answer.status_code, "clock" in answer.json()["detail"]) == (503, True)
    monkeypatch.setattr(clock, "watch", clock.Watch())  # as a new process would have
    keep_schedule(), work()
    with pytest.raises(clock.ClockJumped):
        world.close(release)
    assert client.get("/api/v1/benchmarks/pets/leaderboard/").status_code == 200

    machine.jumped, machine.passed = timedelta(), timedelta(minutes=1)
    assert world.submit(owl, release, world.predictions(1)).status == "scored"
    waiting.refresh_from_db()
    assert waiting.status == "scored"
    assert world.fresh(release).benchmark.log.last_time <= timezone.now()


@pytest.mark.parametrize("how", ["idle", "switched off", "corrected"])
def test_a_month_that_really_passed_closes_the_release(machine, release, how):
    if how == "idle":
        machine.passed = MONTH
    elif how == "switched off":
        machine.jumped, clock.watch._boot, clock.watch._known = MONTH, "the next boot", None
    else:
        machine.jumped = MONTH
        assert clock.has_jumped()
        machine.passed = timedelta(minutes=10)
    keep_schedule(), work()
    assert world.fresh(release).is_closed


def test_timed_tasks_do_not_go_by_the_clock(monkeypatch):
    for tick in app.conf.beat_schedule.values():
        with monkeypatch.context() as patch:
            patch.setattr(app, "now", lambda: timezone.now() + MONTH)
            ran_at = tick["schedule"].now()
        assert 0 < tick["schedule"].is_due(ran_at).next <= tick["schedule"].seconds
