"""The server, the verifier, the co-steward and `Holdout` accept exactly the same actions.

Each random action is put to the server. What it accepts must replay, and be scored by the
co-steward. What it refuses is logged anyway, as a dishonest operator would, and must then fail the
verifier and stop the co-steward. `Holdout` is asked the same, where it has the action.
"""

from collections import Counter
from datetime import timedelta
from random import Random
from uuid import uuid4

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.settings import set_deadline
from apps.dashboards.operator.merging import merge
from apps.dashboards.operator.services import disqualify, grant_slot
from apps.scoring.worker import work
from apps.stewardship.closing import close_release
from apps.submissions import appeals, services
from apps.submissions.admission import admit_teams
from apps.submissions.models import Appeal, Attempt, Failure, Status
from emma import Holdout, Policy
from emma.errors import BadInput, Refusal, Violation
from emma.ledger.events.attempts import AttemptAccepted, FinalChosen, PromotionRequested
from emma.ledger.events.governance import AdmissionGranted, TeamsMerged
from emma.ledger.events.oversight import AppealDecided
from emma.secret import secret_order
from emma.steward import actions
from emma.steward.log_follower import Stopped
from tests import world

POLICY = Policy(per_day=2, budget=4, ranking_looks=2)


class Game:
    def __init__(self, pair, custody, seed, monkeypatch, waiting=""):
        self.pair, self.has_steward, self.random = pair, custody == "steward", Random(seed)
        self.ahead, real_now = timedelta(), timezone.now
        monkeypatch.setattr(timezone, "now", lambda: real_now() + self.ahead)
        self.outcomes, self.last_scored, self.holdout = Counter(), {}, None
        limits = {"per_day": POLICY.per_day, "budget": POLICY.budget}
        terms = {"ranking_looks": POLICY.ranking_looks}
        if self.has_steward:
            pair.open(terms=terms, **limits)
        else:
            roles = {"operator": pair.operator, "steward": pair.user}
            pair.benchmark = world.opened(terms=terms, **limits, **roles).benchmark
        self.users = [world.person(team=name, admitted=name not in waiting) for name in "ABC"]
        self.entrants = [enter(user, pair.benchmark) for user in self.users]
        self.uid = str(pair.release.uid)

    def add_holdout(self, monkeypatch):
        """With the release's secret and order of rows, so that it shows the same figures."""
        secret = self.pair.do(lambda steward: steward.custodian.hold(self.release.seal).secret)
        monkeypatch.setattr("emma.holdout.new_secret", lambda: secret)
        self.order = secret_order(secret, "row order", world.ROWS)
        self.holdout = Holdout(
            world.TRUTH[self.order],
            classes=(0, 1),
            policy=POLICY,
            clock=timezone.now,
            admits_everyone=False,
        )

    @property
    def release(self):
        return self.pair.release

    def play(self, **counts):
        """Take each action this many times, in a random order."""
        steps = list(Counter(counts).elements())
        self.random.shuffle(steps)
        for step in steps:
            getattr(self, step)()

    def ask(self, name, act, event):
        """Put an action to the server, and its refusal to the others. True if it was accepted."""
        try:
            accepted = not isinstance(act(), Refusal)
        except (BadInput, PermissionDenied):
            accepted = False
        self.outcomes[name, accepted] += 1
        if not accepted:
            self.nobody_else_accepts(event)
        elif self.holdout:  # which has nothing pending, ever
            self.work()
        return accepted

    def nobody_else_accepts(self, event):
        with transaction.atomic():
            entry = self.pair.log(event)
            with pytest.raises(Violation) as caught:
                world.replay(self.pair.benchmark)
            assert caught.value.index == entry.index
            if self.has_steward:
                with pytest.raises(Stopped, match=f"Entry {entry.index}:"):
                    self.pair.work()
            transaction.set_rollback(True)
        if self.has_steward:
            self.pair.do(actions.resume)

    def some_attempt(self, **conditions):
        attempts = Attempt.objects.filter(**conditions).select_related("entrant").order_by("-pk")
        return self.random.choice(attempts[:6] or [None])

    def upload(self):
        user = self.random.choice(self.users)
        team = self.entrants[self.users.index(user)]
        team.refresh_from_db()
        team = team.merged_into or team
        guesses = world.guesses(self.random.random(), self.random.uniform(0.6, 0.9))
        is_probe = team.name in self.last_scored and self.random.random() < 0.3
        if is_probe:
            guesses = self.last_scored.pop(team.name)
            guesses[0] ^= 1
        file = world.as_csv("prediction", guesses)
        accepted = self.ask(
            "upload",
            lambda: world.submit(user, self.release, file, score=False),
            AttemptAccepted(self.uid, str(team.uid), str(uuid4()), "", ""),
        )
        if accepted and not is_probe:
            self.last_scored[team.name] = guesses.copy()
        if self.holdout:
            result = self.holdout.submit(guesses[self.order], team.name)
            assert accepted == (result.attempt is not None)
            if accepted and team.is_admitted:
                self.holdout.admit(team.name)
            if accepted:
                attempt = Attempt.objects.latest("pk")
                assert (attempt.number, attempt.score) == (result.attempt, result.score)

    def promote(self):
        if not (attempt := self.some_attempt(promoted=False)):
            return
        event = PromotionRequested(self.uid, str(attempt.uid))
        accepted = self.ask("promote", lambda: services.promote(attempt, None), event)
        if self.holdout:
            result = self.holdout.promote(attempt.number, attempt.entrant.name)
            attempt.refresh_from_db()
            assert (accepted, attempt.ranking_score) == (result.reason is None, result.score)

    def pick(self):
        if not (attempt := self.some_attempt(is_final=False)):
            return
        event = FinalChosen(self.uid, str(attempt.entrant.uid), str(attempt.uid))
        accepted = self.ask("pick", lambda: services.choose_final(attempt, None), event)
        if self.holdout and accepted:
            self.holdout.pick_final(attempt.number, attempt.entrant.name)
        elif self.holdout:
            with pytest.raises(BadInput):
                self.holdout.pick_final(attempt.number, attempt.entrant.name)

    def admit(self, name=None):
        team = self.pair.benchmark.entrants.get(name=name or self.random.choice("ABC"))
        event = AdmissionGranted(str(team.uid), "operator")

        def act():
            if not admit_teams(self.pair.benchmark, [team], self.pair.operator):
                raise BadInput("It was passed over.")

        if self.ask("admit", act, event) and self.holdout:
            self.holdout.admit(team.name)
            best = team.attempts.get(promoted=True).number
            assert self.holdout.standing(team.name).attempt == best

    def merge(self):
        team, into = self.random.sample(self.entrants, 2)
        event = TeamsMerged(str(team.uid), str(into.uid))
        if self.ask("merge", lambda: merge(team, into, self.pair.operator), event):
            self.work()  # the server also waits for the new row, which the log does not show

    def appeal(self):
        attempt = self.some_attempt(status=Status.REFUSED, appeal=None)
        if attempt and not (appeals.why_no_appeal(attempt) or attempt.entrant.disqualified_for):
            appeals.file_appeal(attempt, by=attempt.sender, text="It is honest.")

    def uphold(self):
        if appeal := Appeal.objects.filter(decision=Appeal.Decision.OPEN).first():
            self.ask(
                "uphold",
                lambda: appeals.decide_appeal(appeal, steward=self.pair.user, upheld=True),
                AppealDecided(self.uid, str(appeal.attempt.uid), upheld=True),
            )

    def oversee(self, act):
        competing = self.pair.benchmark.entrants.filter(merged_into=None, disqualified_for="")
        act(self.random.choice(competing.order_by("pk")))

    def grant(self):
        self.oversee(lambda team: grant_slot(self.release, team, self.pair.operator))

    def wait(self):
        self.ahead += timedelta(hours=13)

    def work(self):
        self.pair.answer_all(True) if self.has_steward else work()

    def finish(self):
        """Each team's tested attempt and test score, once everything accepted has been answered."""
        self.work()
        assert not Failure.objects.exists()
        world.replay(self.pair.benchmark)
        rows = self.release.rows.filter(kind="test")
        assert self.release.is_closed
        return {row.entrant.name: (row.attempt.number, row.score) for row in rows}

    def assert_both_outcomes_arose(self, *names):
        assert {(name, ok) for name in names for ok in (True, False)} <= self.outcomes.keys()


def test_all_four_agree_on_the_actions_that_holdout_has(pair, monkeypatch):
    game = Game(pair, "steward", 1, monkeypatch, waiting="BC")
    game.add_holdout(monkeypatch)
    game.play(upload=6)
    game.admit("B")
    game.play(upload=9, promote=5, pick=1, wait=3)
    close_release(game.release)
    game.admit("C")
    tested = {team: (each.attempt, each.score) for team, each in game.holdout.close().items()}
    assert game.finish() == tested
    assert tested.keys() == {"A", "B"}
    game.play(upload=1, promote=1, pick=1)
    game.assert_both_outcomes_arose("upload", "promote", "pick", "admit")


@pytest.mark.parametrize(("custody", "seed"), [("operator", 6), ("steward", 7)])
def test_all_but_holdout_agree_with_work_pending_and_a_deadline(pair, monkeypatch, custody, seed):
    game = Game(pair, custody, seed, monkeypatch, waiting="C")
    game.play(upload=8, promote=2, pick=1, work=1, wait=2)
    game.admit("C")
    game.play(upload=6, promote=3, pick=2, merge=2, appeal=4, uphold=2, work=3, wait=1, grant=1)
    if game.random.random() < 0.5:
        game.oversee(lambda team: disqualify(team, "Copied.", pair.operator))
    game.play(upload=2, promote=1, pick=1, merge=1, appeal=2)
    set_deadline(game.release, Deadline(timezone.now() + timedelta(hours=1), "UTC"), None)
    game.wait()
    game.play(upload=1, promote=1, pick=1, merge=1, uphold=1)
    close_release(game.release)
    game.play(upload=1, pick=1, merge=1, uphold=1)
    game.admit("C")
    assert game.finish()
    game.assert_both_outcomes_arose("upload", "promote", "pick", "merge", "uphold", "admit")
