import pytest
from django.utils import timezone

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
