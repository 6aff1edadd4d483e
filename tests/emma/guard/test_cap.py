from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from emma.guard import AntiOverfit
from emma.guard.cap import allowance
from emma.terms import Policy

NOW = datetime(2030, 1, 10, 12, tzinfo=UTC)


def ago(*hours):
    return [NOW - timedelta(hours=hour) for hour in hours]


def test_sixth_attempt_in_a_day_waits_for_the_oldest_to_leave_the_window():
    assert AntiOverfit.check_limits(Policy(), spent=ago(23, 4, 3, 2), now=NOW) is None
    refusal = AntiOverfit.check_limits(Policy(), spent=ago(23, 4, 3, 2, 1), now=NOW)
    assert (refusal.reason, refusal.retry_at) == ("rate_limit", NOW + timedelta(hours=1))
    assert "2030-01-10 13:00:00 UTC" in refusal.detail


def test_an_attempt_frees_its_slot_after_exactly_a_day():
    assert allowance(Policy(per_day=1), ago(24), NOW).slots_left == 1


def test_a_spent_budget_is_named_before_the_cap_and_has_no_retry():
    refusal = allowance(Policy(per_day=2, budget=2), ago(2, 1), NOW).refusal()
    assert (refusal.reason, refusal.retry_at) == ("budget", None)


def test_a_grant_adds_a_slot_for_a_day_and_to_the_budget_for_good():
    policy = Policy(per_day=1, budget=5)
    fresh, stale = (allowance(policy, ago(1), NOW, ago(hours)) for hours in (2, 30))
    assert (fresh.slots_left, stale.slots_left) == (1, 0)
    assert fresh.budget_left == stale.budget_left == 5


def test_lifted_limits_never_refuse():
    assert allowance(Policy(None, None), ago(*[1] * 500), NOW).refusal() is None


hours = st.lists(st.integers(0, 40), max_size=12)


@given(hours, hours.map(lambda grants: grants[:3]), st.integers(1, 5))
def test_retry_time_is_the_first_hour_with_a_free_slot(spent, granted, per_day):
    def is_free(wait):
        used, extra = (sum(age + wait < 24 for age in ages) for ages in (spent, granted))
        return used < per_day + extra

    refusal = allowance(Policy(per_day, None), ago(*spent), NOW, ago(*granted)).refusal()
    wait = (refusal.retry_at - NOW) / timedelta(hours=1) if refusal else 0
    assert wait == next(filter(is_free, range(25)))
