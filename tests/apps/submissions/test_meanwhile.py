"""What happens while an upload is read or scored counts, though neither step holds the lock."""

import pytest

from apps.benchmarks.models import Entrant
from apps.benchmarks.services.settings import change_details, change_policy
from apps.dashboards.operator.services import disqualify
from apps.scoring import handlers, worker
from apps.stewardship.closing import close_release
from apps.submissions import queue, services
from apps.submissions.validation import SubmissionValidator
from tests import world
from tests.world import opened, person, predictions, submit

pytestmark = pytest.mark.django_db


@pytest.fixture
def while_reading(monkeypatch):
    """Have the given step taken once the next upload has been read, before it is accepted."""
    validate, steps = SubmissionValidator.validate, []

    def interrupted(*args, **options):
        valid = validate(*args, **options)
        if steps:
            steps.pop()()
        return valid

    monkeypatch.setattr(SubmissionValidator, "validate", interrupted)
    return steps.append


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda release, _: close_release(release), "closed"),
        (lambda release, _: change_policy(release.benchmark, 1, 100, None), "rate_limit"),
        (lambda release, user: submit(user, release, predictions(3)), "rate_limit"),
    ],
    ids=["it closes", "the cap falls", "a team-mate takes the last slot"],
)
def test_an_upload_is_held_to_the_rules_as_they_are_once_it_is_read(while_reading, step, reason):
    release, user = opened(per_day=2), person(team="Owls")
    submit(user, release, predictions(1))
    while_reading(lambda: step(release, user))
    assert world.upload(world.api(user), "pets", predictions(2)).json()["reason"] == reason
    world.replay(release.benchmark)


def test_a_new_team_cannot_enter_a_benchmark_that_became_private_meanwhile(while_reading):
    benchmark = opened().benchmark
    while_reading(lambda: change_details(benchmark, {"access": "private"}, None))
    assert world.upload(world.api(person(team="Owls")), "pets", predictions(1)).status_code == 403
    assert not Entrant.objects.exists()


def judged_around(step):
    job = queue.claim()
    record = handlers.judge(job)
    step()
    worker._finish(job, record)
    worker.work()


def test_a_promotion_and_a_pick_made_during_scoring_stand():
    release, user = opened(), person(team="Owls")
    submit(user, release, predictions(1))
    attempt = submit(user, release, predictions(2, 0.9), score=False)
    judged_around(lambda: (services.promote(attempt, user), services.choose_final(attempt, user)))
    attempt.refresh_from_db()
    assert attempt.is_final
    assert release.rows.get().attempt == attempt
    world.replay(release.benchmark)


def test_a_team_that_is_disqualified_during_scoring_gets_no_rank():
    release = opened()
    attempt = submit(person(team="Owls"), release, predictions(1), score=False)
    judged_around(lambda: disqualify(attempt.entrant, "It copied.", None))
    assert not release.rows.filter(unranked=False).exists()
    world.replay(release.benchmark)
