from itertools import product

import pytest
from django.db import connection
from django.utils import timezone

from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.services.entrants import enter
from apps.scoring import handlers, worker
from apps.submissions import queue
from apps.submissions.models import Failure, Job
from emma.custody.held import HeldRelease
from tests import world
from tests.world import opened, person, predictions, submit

pytestmark = pytest.mark.django_db


def lapse():
    Job.objects.update(available_at=timezone.now())


def test_a_teams_attempts_are_claimed_in_order_while_other_teams_go_on():
    release, owl, fox = opened(), person(team="Owls"), person(team="Foxes")
    first, _, other = (
        submit(user, release, predictions(seed), score=False)
        for seed, user in enumerate([owl, owl, fox])
    )
    assert [queue.claim().attempt, queue.claim().attempt, queue.claim()] == [first, other, None]


def test_benchmarks_take_turns_and_so_do_their_teams():
    pets, birds = opened(), opened("birds")
    owl, fox, cat = (person(team=name) for name in ("Owls", "Foxes", "Cats"))
    sent = [(owl, pets), (owl, pets), (owl, pets), (fox, pets), (cat, birds), (cat, birds)]
    attempts = [submit(*each, predictions(n), score=False) for n, each in enumerate(sent)]
    assert [queue.places(pets)[each.pk] for each in attempts[:4]] == [1, 3, 4, 2]

    order = []
    queue._recently_served[:] = [birds.pk]
    while job := queue.claim():
        assert queue.places(job.release)[job.attempt_id] == 0
        order.append(attempts.index(job.attempt))
        queue.complete(job)
    assert order == [0, 4, 3, 5, 1, 2]


def test_models_and_a_busy_benchmark_leave_a_thread_for_the_others(monkeypatch):
    releases = [opened(slug) for slug in ("slow", "slower", "busy")]
    monkeypatch.setattr(
        Release, "takes_models", property(lambda self: self.benchmark.slug != "busy")
    )
    for release, team in product(releases, "ABC"):
        entrant = enter(person(team=f"{team} {release.pk}"), release.benchmark)
        Job.objects.create(kind=Job.Kind.JUDGE, release=release, entrant=entrant)
    running = worker.RunningJobs()
    running.most = 2
    started = [job.release.benchmark.slug for job in iter(running.claim, None)]
    assert sorted(started) == ["busy", "busy", "slow", "slower"]


def test_a_dead_workers_job_is_taken_over_and_recorded_once():
    release = opened()
    submit(person(team="Owls"), release, predictions(0), score=False)
    stalled = queue.claim()
    late_answer = handlers.judge(stalled)
    lapse()
    worker.work()
    worker._finish(stalled, late_answer)
    assert release.benchmark.log.entries.filter(type="attempt.judged").count() == 1
    assert release.rows.get().looks == 1


def test_a_job_that_keeps_failing_is_refunded_and_logs_no_label(monkeypatch, caplog):
    release, user = opened(per_day=1), person(team="Owls")
    label = "-".join(["secret", "label"])

    def fail(*args, **kwargs):
        raise KeyError(label)

    with monkeypatch.context() as patch:
        patch.setattr(HeldRelease, "judge", fail)
        attempt = submit(user, release, predictions(0))
        for _ in range(worker.MOST_TRIES):
            lapse()
            worker.work()
    attempt.refresh_from_db()
    assert (attempt.status, attempt.reason) == ("failed", "server")
    assert Failure.objects.get().error == "KeyError"
    assert "KeyError" in caplog.text
    assert label not in caplog.text
    assert submit(user, release, predictions(0)).status == "scored"
    world.replay(release.benchmark)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="it counts SQLite's own steps")
def test_taking_a_job_costs_no_more_than_one_pass_over_those_that_wait(db):
    release = opened()

    def steps(more):
        teams = [Entrant(benchmark=release.benchmark, name=f"{more} {n}") for n in range(more)]
        Entrant.objects.bulk_create(teams)
        queue.enqueue_for_teams(Job.Kind.CORRECT, release, [team.pk for team in teams])
        taken = []
        connection.connection.set_progress_handler(lambda: taken.append(1), 10)
        assert queue.claim()
        connection.connection.set_progress_handler(None, 0)
        return len(taken)

    few = steps(20)
    assert steps(180) <= 10 * few
