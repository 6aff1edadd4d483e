"""Ordinary actions, in any order and with work pending, leave a log and a board that verify."""

import itertools
from contextlib import suppress
from datetime import timedelta

import pytest
from django.core.cache import caches
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from apps.benchmarks.selectors import benchmark_named, current_release
from apps.benchmarks.services.entrants import enter
from apps.dashboards.operator.merging import merge
from apps.dashboards.operator.services import add_baseline, disqualify, grant_slot
from apps.leaderboard.models import LeaderboardRow
from apps.scoring.worker import MOST_TRIES, work
from apps.stewardship.closing import close_release
from apps.stewardship.models import ReScoringLog
from apps.stewardship.rescoring import start_round
from apps.stewardship.rotation import NewRows, rotate
from apps.stewardship.tasks import keep_schedule
from apps.submissions import appeals, services, states
from apps.submissions.models import Appeal, Attempt, Job, Status
from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.ledger.report import Pins
from emma.ledger.verifier import verify_export
from emma.steward import actions
from emma.terms import Terms
from tests import world

BUDGET, TERMS = 4, {"ranking_looks": 2}
choice = st.integers(0, 11)


def pick(among, number):
    among = list(among)
    return among[number % len(among)]


def refusable():
    return suppress(BadInput, PermissionDenied)


class Benchmark(RuleBasedStateMachine):
    """Under operator custody."""

    def __init__(self, pair, travel):
        super().__init__()
        self.pair, self.travel, self.seeds = pair, travel, itertools.count()
        self.users = [world.person(team=name) for name in "ABCD"]
        self.open()

    def open(self):
        roles = {"operator": self.pair.operator, "steward": self.pair.user}
        world.opened(per_day=3, budget=BUDGET, terms=TERMS, **roles)

    def finish_work(self):
        work()

    def next_release(self):
        rotate(self.benchmark, NewRows(world.labels_file(), allow_overlap=True), window_days=0)

    @property
    def benchmark(self):
        return benchmark_named("pets")

    @property
    def release(self):
        return current_release(self.benchmark)

    def team(self, number):
        return enter(pick(self.users, number), self.benchmark)

    @initialize()
    def some_have_scores_and_refusals(self):
        for user in self.users[:2]:
            seed = next(self.seeds)
            for file in (world.predictions(seed), world.probe(seed)):
                world.submit(user, self.release, file, score=False)
        self.finish_work()

    @rule(who=choice, files=st.integers(1, 3), probing=st.booleans(), wait=st.booleans())
    def submit(self, who, files, probing, wait):
        seeds = list(itertools.islice(self.seeds, files))
        for file in [*map(world.predictions, seeds), *[world.probe(seeds[0])] * probing]:
            with refusable():
                world.submit(pick(self.users, who), self.release, file, score=False)
        if wait:
            self.finish_work()

    @rule(which=choice, act=st.sampled_from([services.promote, services.choose_final]))
    def promote_or_pick(self, which, act):
        with refusable():
            act(pick(Attempt.objects.order_by("-pk"), which), None)

    @rule(which=choice, upheld=st.sampled_from([True, True, False, None]))
    def appeal(self, which, upheld):
        attempt = pick(Attempt.objects.filter(flags__kind="context").order_by("-pk"), which)
        sender = attempt.sender or self.pair.operator
        with refusable():
            appeal = Appeal.objects.filter(attempt=attempt).first()
            appeal = appeal or appeals.file_appeal(attempt, by=sender, text="It is honest.")
            if upheld is not None:
                appeals.decide_appeal(appeal, steward=self.pair.user, upheld=upheld)

    @rule(one=choice, step=st.integers(1, 3))
    def merge(self, one, step):
        with refusable():
            merge(self.team(one), self.team(one + step), self.pair.operator)

    @rule(who=choice, act=st.sampled_from(["grant", "baseline", "disqualify", "rescore"]))
    def oversee(self, who, act):
        operator = self.pair.operator
        with refusable():
            if act == "grant":
                grant_slot(self.release, self.team(who), operator)
            elif act == "baseline":
                add_baseline(self.release, "Plain", world.predictions("plain"), {}, operator)
            elif act == "disqualify":
                disqualify(self.team(who), "Copied.", operator)
            else:
                start_round(pick(self.benchmark.releases.all(), who), self.pair.user)

    @rule(act=st.sampled_from(["a day", "a day", "close", "rotate"]))
    def move_on(self, act):
        with refusable():
            if act == "a day":
                self.travel(timedelta(days=1))
            elif act == "close":
                close_release(self.release)
            else:
                self.next_release()
        keep_schedule()

    @rule(how=st.sampled_from(["all", "one", "fail"]))
    def work(self, how):
        if how == "fail":
            Job.objects.filter(kind__in=[Job.Kind.JUDGE, Job.Kind.RANK]).update(tries=MOST_TRIES)
        work(seconds=float("inf") if how == "all" else 0)

    @invariant()
    def the_export_verifies(self):
        export = world.api().get("/api/v1/benchmarks/pets/audit/export/").getvalue()
        verify_export(export.splitlines(), Pins())

    def teardown(self):
        self.finish_work()
        self.the_export_verifies()
        self.nothing_is_left_undone()
        self.the_database_counts_as_the_log_does()

    def nothing_is_left_undone(self):
        assert not list(Job.objects.values_list("kind", "error"))
        assert not Attempt.objects.filter(status=Status.PENDING)
        assert not self.benchmark.releases.filter(stage="closing")
        assert not LeaderboardRow.objects.filter(unranked=False, band=None)
        assert set(ReScoringLog.objects.values_list("matches", flat=True)) <= {True}

    def the_database_counts_as_the_log_does(self):
        state = world.replay(self.benchmark)
        for release in self.benchmark.releases.all():
            for uid, account in state.releases[str(release.uid)].teams.items():
                team = self.benchmark.entrants.get(uid=uid)
                spent, granted = (
                    states.team_state(release, team).spent,
                    states.granted(release, team),
                )
                assert (sorted(spent), len(granted)) == (account.spent, len(account.grants))
                assert len(spent) <= BUDGET * (1 + account.merges) + len(granted)
                promoted = release.attempts.filter(entrant=team, promoted=True).count()
                assert promoted == account.ranking_looks
                assert promoted <= TERMS["ranking_looks"] * (1 + account.merges)


class StewardsBenchmark(Benchmark):
    homes = itertools.count()

    def open(self):
        self.pair.home = self.pair.home.with_name(f"steward-{next(self.homes)}")
        self.pair.open(per_day=3, budget=BUDGET, terms=TERMS)

    def finish_work(self):
        self.pair.answer_all(True)

    def next_release(self):
        rotate(self.benchmark, window_days=0)
        dataset = read_labels(world.labels_file(), LabelPlan((TaskPlan(None, "accuracy"),)))
        self.pair.do(actions.seal, dataset, Terms(dataset.spec, **TERMS), allow_overlap=True)

    @rule(confirm=st.sampled_from([None, True, False]))
    def work(self, confirm):
        self.pair.work() if confirm is None else self.pair.answer_all(confirm)


@pytest.mark.parametrize(("machine", "runs"), [(Benchmark, 6), (StewardsBenchmark, 3)])
def test_any_order_of_actions_leaves_a_record_that_verifies(pair, monkeypatch, machine, runs):
    ahead, now, start = [], timezone.now, transaction.savepoint()
    monkeypatch.setattr(timezone, "now", lambda: now() + sum(ahead, timedelta()))

    def afresh():
        transaction.savepoint_rollback(start)
        caches["rates"].clear()
        ahead.clear()
        return machine(pair, ahead.append)

    quick = settings(max_examples=runs, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(afresh, settings=quick)
