"""The right attempt gets the test score, whoever holds the labels."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.services.settings import set_deadline
from apps.scoring.worker import MOST_TRIES, work
from apps.stewardship.closing import close_release
from apps.stewardship.tasks import keep_schedule
from apps.submissions.models import Arrival, Job
from apps.submissions.services import choose_final, promote
from apps.submissions.validation import SubmissionValidator
from emma import rules
from emma.custody.held import HeldRelease
from emma.errors import BadInput
from tests import world


class Challenge:
    """An open release whose deadline is an hour away, and one team's calls to its API."""

    def __init__(self, pair, custody, user):
        if custody == "steward":
            pair.open()
        self.work = pair.work if custody == "steward" else work
        release = pair.release if custody == "steward" else world.opened()
        deadline = Deadline(timezone.now() + timedelta(hours=1), "UTC")
        self.release, self.api = set_deadline(release, deadline, None), world.api(user)

    def upload(self, accuracy):
        return world.upload(self.api, "pets", world.predictions(accuracy, accuracy))

    def send(self, accuracy, *, score=True):
        attempt = self.release.attempts.get(uid=self.upload(accuracy).json()["id"])
        if score:
            self.work()
        return attempt

    def ask(self, attempt, action):
        return self.api.post(f"/api/v1/submissions/{attempt.uid}/{action}/")

    def finish(self):
        """The rows by kind, once the schedule has closed the release and its log has replayed."""
        keep_schedule()
        self.work()
        assert world.fresh(self.release).stage == "closed"
        world.replay(self.release.benchmark)
        return {row.kind: row for row in self.release.rows.all()}


@pytest.fixture(params=["operator", "steward"])
def challenge(request, pair, ada):
    return Challenge(pair, request.param, ada)


def while_reading(monkeypatch, happening):
    read = SubmissionValidator.validate

    def slow(*arguments, **options):
        happening()
        return read(*arguments, **options)

    monkeypatch.setattr(SubmissionValidator, "validate", slow)


def test_a_team_that_presses_nothing_is_tested_on_its_best_attempt(challenge, travel):
    first, best, _ = map(challenge.send, [0.7, 0.95, 0.8])
    allowance = challenge.api.get("/api/v1/benchmarks/pets/allowance/").json()
    assert allowance["final_entry"] == str(best.uid)
    travel(hours=2)
    rows = challenge.finish()
    assert (rows["board"].attempt, rows["test"].attempt) == (first, best)
    assert rows["test"].score == pytest.approx(0.95, abs=0.04)


def test_a_pick_and_a_promotion_made_while_pending_stand_past_the_deadline(challenge, travel):
    challenge.send(0.8)
    picked, promoted = challenge.send(0.6, score=False), challenge.send(0.95, score=False)
    assert challenge.ask(picked, "final").json()["final"]
    answer = challenge.ask(promoted, "promote")
    assert (answer.status_code, answer.json()["status"]) == (202, "pending")
    travel(hours=2)
    assert challenge.ask(promoted, "final").json()["reason"] == "closed"
    assert challenge.ask(picked, "final").status_code == 200  # a retry learns that it stands
    rows = challenge.finish()
    assert (rows["board"].attempt, rows["board"].ranking_looks) == (promoted, 2)
    assert rows["test"].attempt == picked
    assert rows["test"].score == pytest.approx(0.6, abs=0.08)


def test_a_pending_attempt_that_is_then_refused_gives_its_ranking_look_back(challenge):
    challenge.send(0.75)
    sent = world.upload(challenge.api, "pets", world.probe(0.75)).json()
    probe = challenge.release.attempts.get(uid=sent["id"])
    assert challenge.ask(probe, "promote").status_code == 202
    challenge.work()
    probe.refresh_from_db()
    assert (probe.status, probe.promoted) == ("refused", False)
    allowance = challenge.api.get("/api/v1/benchmarks/pets/allowance/").json()
    assert allowance["ranking_looks_left"] == 4
    world.replay(challenge.release.benchmark)


def test_an_upload_that_arrived_in_time_counts_though_reading_it_outlasts_the_deadline(
    challenge, travel, monkeypatch
):
    def the_deadline_passes():
        travel(minutes=3)
        keep_schedule()
        with pytest.raises(BadInput, match="still being read"):
            close_release(challenge.release)

    challenge.send(0.7)
    travel(minutes=59)
    with monkeypatch.context() as patch:
        while_reading(patch, the_deadline_passes)
        last = challenge.send(0.95, score=False)
    assert last.accepted_entry.event.received_at < challenge.release.deadline < last.created_at
    assert challenge.upload(0.99).json()["reason"] == "closed"
    assert challenge.finish()["test"].attempt == last


def test_an_upload_left_half_read_by_a_dead_process_does_not_hold_the_release_open(
    pair, ada, travel
):
    challenge = Challenge(pair, "operator", ada)
    Arrival.objects.create(release=challenge.release, received_at=challenge.release.deadline)
    travel(hours=1, seconds=rules.GRACE.total_seconds())
    assert challenge.finish() == {}


def test_a_promotion_that_comes_while_the_attempt_is_being_scored_is_ranked_before_close(
    pair, ada, travel, monkeypatch
):
    challenge, judge = Challenge(pair, "operator", ada), HeldRelease.judge
    challenge.send(0.7)
    better = challenge.send(0.95, score=False)

    def slow(*arguments, **options):
        assert promote(better, ada) is None
        travel(hours=2)
        keep_schedule()
        return judge(*arguments, **options)

    monkeypatch.setattr(HeldRelease, "judge", slow)
    work()
    assert challenge.finish()["board"].attempt == better


def test_a_picked_attempt_that_fails_gives_way_to_the_default(pair, ada, travel):
    challenge = Challenge(pair, "operator", ada)
    scored, lost = challenge.send(0.7), challenge.send(0.95, score=False)
    assert (choose_final(lost, ada), promote(lost, ada)) == (None, None)
    Job.objects.update(tries=MOST_TRIES)
    work()
    lost.refresh_from_db()
    assert (lost.status, lost.is_final, lost.promoted) == ("failed", False, False)
    travel(hours=2)
    assert challenge.finish()["test"].attempt == scored
