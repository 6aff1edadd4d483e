from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.errors import Reason, Refusal
from emma.guard.cap import allowance
from emma.ledger.events import attempts, governance, oversight, releases
from emma.ledger.replay import Status, Violation
from emma.terms import Policy
from tests.honest_log import HonestLog, assert_last_entry_breaks

AUDITED = Refusal(Reason.CONTEXT, "Too close to an earlier attempt.")


@pytest.fixture
def log():
    return HonestLog(per_day=2, budget=4).opened().admit("a", "b")


def test_the_daily_cap_rolls_and_the_budget_does_not(log):
    for limit in ("daily cap", "budget"):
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
            assert_last_entry_breaks(log, "is over its")
        else:
            spent.append(log.now)
    assert log.replay().releases["r1"].accounts["a"].slots == spent


def test_only_a_free_refusal_or_a_failure_gives_the_slot_back(log):
    log.judge(log.accept("a"), refusal=AUDITED)
    log.add(attempts.AttemptFailed("r1", log.accept("a")))
    log.judge(log.accept("a"), refusal=Refusal(Reason.UNDEFINED, ""), spent=True)
    log.score("a")
    log.accept("a")
    assert_last_entry_breaks(log, "daily cap")


def test_a_changed_policy_applies_from_its_entry_on(log):
    log.accept("a"), log.accept("a")
    log.add(governance.PolicyChanged(None, None))
    log.accept("a")
    log.add(governance.PolicyChanged(3, None))
    log.accept("a")
    assert_last_entry_breaks(log, "daily cap")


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
    assert_last_entry_breaks(log, "daily cap")
    attempt = log.replay().releases["r1"].attempts[refused]
    assert (attempt.status, attempt.appeal_upheld) == (Status.SCORED, True)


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
    assert_last_entry_breaks(log, "is sealed, not open")
    log.unseal()
    pending = log.accept("a")
    log.add(releases.ClosingRequested("r1"))
    log.judge(pending)
    log.accept("a")
    assert_last_entry_breaks(log, "is closing, not open")


def test_no_attempt_counts_after_the_deadline(log):
    log.add(governance.DeadlineSet("r1", log.now + timedelta(hours=1)))
    log.accept("a")
    log.wait(hours=1)
    log.accept("a")
    assert_last_entry_breaks(log, "deadline")


def test_only_a_team_in_good_standing_may_attempt(log):
    log.admit("c").add(governance.TeamDisqualified("a", "digest"))
    log.add(governance.TeamsMerged("b", "c"))
    for team, cause in (("a", "disqualified"), ("b", "merged"), ("nobody", "never admitted")):
        log.accept(team)
        assert_last_entry_breaks(log, cause)
    log.admit("a")
    assert_last_entry_breaks(log, "already admitted")


def test_merged_teams_share_their_slots_and_grants(log):
    log.accept("a"), log.accept("b")
    log.add(governance.SlotGranted("r1", "a"))
    log.add(governance.TeamsMerged("a", "b"))
    log.accept("b"), log.accept("b")
    assert_last_entry_breaks(log, "daily cap")


def test_a_new_release_has_its_own_counts(log):
    log.score("a")
    log.close(a=log.score("a"))
    log.opened().add(releases.ReleaseSuperseded("r1", "r2"))
    log.score("a")
    assert [each.accounts["a"].looks for each in log.replay().releases.values()] == [2, 1]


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
