from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.errors import Reason, Refusal, Violation
from emma.guard.cap import allowance
from emma.ledger.events import attempts, governance, oversight, releases
from emma.ledger.report import Pins
from emma.ledger.verifier import verify_export
from emma.rules import VERSION, AttemptStatus
from emma.terms import Policy
from tests.honest_log import HonestLog, assert_last_entry_breaks

AUDITED = Refusal(Reason.CONTEXT, "Too close to an earlier attempt.")


@pytest.fixture
def log():
    return HonestLog(per_day=2, budget=4).opened().admit("a", "b")


def test_the_daily_cap_rolls_and_the_budget_does_not(log):
    for limit in ("last 24 hours", "budget"):
        log.accept("a"), log.accept("a"), log.accept("b"), log.accept("a")
        assert_last_entry_breaks(log, limit)
        log.wait(days=1)


@given(st.lists(st.tuples(st.sampled_from("aaaag"), st.integers(0, 14)), max_size=25))
def test_the_replay_allows_exactly_what_the_cap_allows(steps):
    log, spent, granted = HonestLog(per_day=2, budget=6).opened().admit("a"), [], []
    for step, hours in steps:
        log.wait(hours=hours)
        if step == "g":
            log.add(governance.SlotGranted("r1", "a"))
            granted.append(log.now)
            continue
        log.accept("a")
        if allowance(Policy(2, 6), spent, log.now, granted).refusal():
            assert_last_entry_breaks(log, "last 24 hours|whole budget")
        else:
            spent.append(log.now)
    state = log.replay()
    assert state.team_state(state.release("r1"), "a").spent == spent


def test_only_a_free_refusal_or_a_failure_gives_the_slot_back(log):
    log.judge(log.accept("a"), refusal=AUDITED)
    log.add(attempts.AttemptFailed("r1", log.accept("a")))
    log.judge(log.accept("a"), refusal=Refusal(Reason.UNDEFINED, ""), spent=True)
    log.score("a")
    log.accept("a")
    assert_last_entry_breaks(log, "last 24 hours")


def test_a_changed_policy_applies_from_its_entry_on(log):
    log.accept("a"), log.accept("a")
    log.add(governance.PolicyChanged(None, None))
    log.accept("a")
    log.add(governance.PolicyChanged(3, None))
    log.accept("a")
    assert_last_entry_breaks(log, "last 24 hours")


def test_an_upheld_appeal_is_exempt_from_the_cap_but_holds_a_slot(log):
    refused = log.accept("a")
    log.judge(refused, refusal=AUDITED)
    log.score("a"), log.score("a")
    log.add(oversight.AppealFiled("r1", refused, "digest"))
    log.wait(hours=12)
    log.add(oversight.AppealDecided("r1", refused, upheld=True))
    log.judge(refused)
    log.wait(hours=13)
    log.add(governance.PolicyChanged(1, None))
    log.accept("a")
    assert_last_entry_breaks(log, "last 24 hours")
    attempt = log.replay().releases["r1"].attempts[refused]
    assert (attempt.status, attempt.appeal_upheld) == (AttemptStatus.SCORED, True)


def test_only_an_upheld_appeal_of_a_refusal_reopens_an_attempt(log):
    scored, refused = log.score("a"), log.accept("a")
    log.judge(refused, refusal=AUDITED)
    log.add(oversight.AppealFiled("r1", scored, "digest"))
    assert_last_entry_breaks(log, "only a refused attempt")
    log.add(oversight.AppealDecided("r1", refused, upheld=True))
    assert_last_entry_breaks(log, "no open appeal")
    log.add(oversight.AppealFiled("r1", refused, "digest"))
    log.add(oversight.AppealDecided("r1", refused, upheld=False))
    log.judge(refused)
    assert_last_entry_breaks(log, "already has an outcome")


def test_attempts_need_an_open_release():
    log = HonestLog().sealed().admit("a")
    log.accept("a")
    assert_last_entry_breaks(log, "has not opened")
    log.unseal()
    pending = log.accept("a")
    log.add(releases.ClosingRequested("r1"))
    log.judge(pending)
    log.accept("a")
    assert_last_entry_breaks(log, "has closed")


def test_no_attempt_counts_after_the_deadline(log):
    log.add(governance.DeadlineSet("r1", log.now + timedelta(hours=1)))
    log.accept("a")
    log.wait(hours=1)
    log.accept("a")
    assert_last_entry_breaks(log, "deadline")


@pytest.mark.parametrize(
    ("adopted", "arrived", "logged", "counts"),
    [
        (True, 0, 300, True),
        (True, -60, 240, True),
        (True, -60, 241, False),
        (True, 1, 5, False),
        (True, None, 1, False),
        (False, -1, 1, False),
    ],
)
def test_an_upload_that_arrived_in_time_may_be_logged_a_little_later(
    log, adopted, arrived, logged, counts
):
    """The times are in seconds from the deadline."""
    if adopted:
        log.add(releases.RulesAdopted("r1", 2))
    deadline = log.now + timedelta(hours=1)
    log.add(governance.DeadlineSet("r1", deadline))
    log.now = deadline + timedelta(seconds=logged - 1)
    log.accept("a")
    if arrived is not None:
        log.edit(-1, received_at=deadline + timedelta(seconds=arrived))
    if counts:
        notices = verify_export(log.export().splitlines(), Pins()).notices
        assert any("logged just after its deadline" in notice for notice in notices)
    else:
        assert_last_entry_breaks(log, "deadline has passed")


def test_rules_only_move_forward_and_not_once_closing_has_begun(log):
    for version, cause in ((1, "only later rules"), (VERSION + 1, "upgrade it")):
        log.add(releases.RulesAdopted("r1", version))
        assert_last_entry_breaks(log, cause)
    log.add(releases.ClosingRequested("r1"))
    log.add(releases.RulesAdopted("r1", 2))
    assert_last_entry_breaks(log, "before it starts to close")


def test_only_a_team_in_good_standing_may_attempt(log):
    log.admit("c").add(governance.TeamDisqualified("a", "digest"))
    log.add(governance.TeamsMerged("b", "c"))
    for team, cause in (("a", "disqualified"), ("b", "merged"), ("nobody", "never entered")):
        log.accept(team)
        assert_last_entry_breaks(log, cause)
    log.admit("a")
    assert_last_entry_breaks(log, "has entered already")


def test_merged_teams_share_their_slots_and_grants(log):
    log.score("a"), log.score("b")
    log.add(governance.SlotGranted("r1", "a"))
    log.add(governance.TeamsMerged("a", "b"))
    log.accept("b"), log.accept("b")
    assert_last_entry_breaks(log, "last 24 hours")


def test_a_new_release_has_its_own_counts(log):
    log.score("a")
    log.close(a=log.score("a"))
    log.opened().add(releases.ReleaseSuperseded("r1", "r2"))
    log.score("a")
    assert [each.teams["a"].looks for each in log.replay().releases.values()] == [2, 1]


def test_a_result_is_for_one_logged_attempt_and_its_predictions(log):
    log.judge("unlogged")
    assert_last_entry_breaks(log, "never accepted")
    attempt = log.accept("a")
    log.add(attempts.AttemptJudged("r1", attempt, "another digest", "1", spent=True))
    assert_last_entry_breaks(log, "not those that were accepted")
    log.judge(attempt, spent=False)
    assert_last_entry_breaks(log, "always spent")
    log.judge(attempt)
    log.judge(attempt)
    assert_last_entry_breaks(log, "already has an outcome")
    log.add(attempts.AttemptFailed("r1", attempt))
    assert_last_entry_breaks(log, "already has an outcome")


def test_a_forbidden_entry_leaves_the_state_as_it_was(log):
    log.accept("a"), log.accept("a")
    state = log.replay()
    log.accept("a")
    with pytest.raises(Violation):
        state.feed(log.stored()[-1])
    log.records.pop()
    log.accept("b")
    state.feed(log.stored()[-1])
    assert state.releases == log.replay().releases
    assert state.tree.root() == log.replay().tree.root()
