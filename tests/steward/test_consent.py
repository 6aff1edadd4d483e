"""What gives out looks counts only once it is confirmed on the steward's own machine."""

import pytest

from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.settings import change_policy
from apps.dashboards.operator.services import add_baseline, grant_slot
from apps.preregistration.models import PreRegistration
from apps.stewardship.closing import close_release
from apps.submissions.admission import admit_teams
from apps.submissions.appeals import decide_appeal, file_appeal
from apps.submissions.waiting import waiting_reason
from tests import world


def set_cap(pair, per_day, budget=100):
    change_policy(pair.benchmark, per_day, budget, pair.operator)


def mint_a_slot(pair, user):
    pair.score(user, "first")
    grant_slot(pair.release, enter(user, pair.benchmark), pair.operator)
    return pair.score(user, "second")


def lift_the_cap(pair, user):
    pair.score(user, "first")
    set_cap(pair, None)
    return pair.score(user, "second")


def lift_the_cap_for_a_moment(pair, user):
    pair.score(user, "first")
    set_cap(pair, 2)
    attempt = pair.send(user, "second")
    set_cap(pair, 1)
    pair.work()
    return attempt


def mint_a_team(pair, user):
    pair.score(user, "first")
    return pair.score(world.person(team="Puppets"), "second")


@pytest.mark.parametrize("confirm", [True, False])
@pytest.mark.parametrize("act", [mint_a_slot, lift_the_cap, lift_the_cap_for_a_moment, mint_a_team])
def test_an_extra_look_waits_says_why_and_follows_the_stewards_word(pair, ada, act, confirm):
    pair.open(per_day=1, teams=1)
    attempt = act(pair, ada)
    attempt.refresh_from_db()
    assert attempt.status == "pending"
    assert "waits for the co-steward to confirm" in attempt.detail
    assert len(pair.matters()) == 1

    pair.answer_all(confirm)
    attempt.refresh_from_db()
    assert attempt.status == ("scored" if confirm else "failed")
    assert pair.status().releases[0].looks == 1 + confirm
    assert not pair.matters()
    world.replay(pair.benchmark)


def test_a_looser_budget_needs_confirming_and_a_return_to_the_agreed_limits_does_not(pair):
    pair.open()
    set_cap(pair, 2, 50)
    set_cap(pair, 5, 100)
    assert not pair.matters()
    set_cap(pair, 1, 101)
    assert [each.kind for each in pair.matters()] == ["policy"]


@pytest.mark.parametrize("confirm", [True, False])
def test_a_baseline_is_a_look_for_the_operator_only_on_the_stewards_word(pair, ada, confirm):
    pair.open(teams=2)
    baseline = add_baseline(pair.release, "Our net", world.predictions(0), {}, pair.operator)
    pair.work()
    baseline.refresh_from_db()
    assert (baseline.status, baseline.score) == ("pending", None)
    assert "the baseline “Our net”" in pair.matters()[0].summary
    pair.answer_all(confirm)
    baseline.refresh_from_db()
    assert baseline.status == ("scored" if confirm else "failed")


def test_the_number_of_teams_can_be_raised(pair, ada, bob):
    pair.open(teams=1)
    pair.score(bob, 2)
    attempt = pair.score(ada, 1)
    assert attempt.status == "pending"
    assert pair.emma("confirm", "--teams", 2).exit_code == 0
    pair.work()
    attempt.refresh_from_db()
    assert (attempt.status, attempt.detail) == ("scored", "")


def test_a_declined_team_gets_no_test_score(pair, ada, bob):
    pair.open(teams=1)
    pair.score(ada, 1)
    pair.send(bob, 2)
    close_release(pair.release)
    pair.work()
    assert pair.release.stage == "closing"
    pair.answer_all(False)
    assert [row.entrant.name for row in pair.release.rows.filter(kind="test")] == ["Ada's"]


@pytest.mark.parametrize("confirm", [True, False])
def test_an_upheld_appeal_skips_the_audit_only_on_the_stewards_word(pair, ada, confirm):
    pair.open()
    pair.score(ada, 1)
    attempt = world.submit(ada, pair.release, world.probe(1), score=False)
    pair.work()
    attempt.refresh_from_db()
    appeal = file_appeal(attempt, by=ada, text="It is another model.")
    decide_appeal(appeal, steward=pair.user, upheld=True, ruling="So it is.")
    pair.work()
    attempt.refresh_from_db()
    assert (attempt.status, attempt.score) == ("pending", None)
    pair.answer_all(confirm)
    attempt.refresh_from_db()
    assert attempt.status == ("scored" if confirm else "failed")


@pytest.mark.parametrize("confirm", [True, False])
def test_a_sign_off_made_on_the_server_counts_only_if_confirmed_before_the_opening(pair, confirm):
    pair.seal()
    record = world.register(pair.operator, pair.release, architecture="Three\x1b[2K layers\n1  x")
    world.approve(record, pair.user)  # the operator could do this in the steward's name
    open_release(pair.release)
    pair.work()
    assert pair.release.stage == "opening"
    assert "confirms the sign-offs" in waiting_reason(pair.release)
    shown = pair.emma("review", color=True).stdout
    assert "Three\\x1b[2K layers\n      | 1  x" in shown
    assert "matches the log" in shown

    pair.answer_all(confirm)
    assert pair.release.stage == "open"
    outcome = pair.send(pair.operator, 1, pre_registration_id=str(record.uid))
    assert outcome.reason == ("" if confirm else "pre_registration")
    state = world.replay(pair.benchmark)
    assert state.pre_registered(state.registrations[str(record.uid)]) == confirm


def test_a_changed_registration_cannot_be_confirmed(pair):
    pair.seal()
    world.approve(world.register(pair.operator, pair.release), pair.user)
    PreRegistration.objects.update(architecture="Whatever wins")
    (matter,) = pair.matters()
    assert not matter.details
    result = pair.emma("confirm", matter.entry)
    assert (result.exit_code, "has been changed" in result.stderr) == (1, True)
    pair.work()
    assert not pair.benchmark.log.entries.filter(type="preregistration.confirmed").exists()


def test_junk_and_teams_that_wait_use_none_of_the_teams_allowed(pair, ada, bob):
    pair.open(teams=1)
    world.submit(bob, pair.release, b"junk")
    waits = pair.score(world.person(team="Waits", admitted=False), 1)
    assert (waits.status, pair.score(ada, 2).promoted) == ("scored", True)
    assert not pair.matters()

    # Its attempt is older than Ada's, but its admission is one more than was allowed.
    admit_teams(pair.benchmark, [waits.entrant], pair.operator)
    close_release(pair.release)
    pair.work()
    assert (pair.release.stage, pair.release.rows.count()) == ("closing", 1)
    assert "“Waits”" in pair.matters()[0].summary
    pair.answer_all(False)
    assert pair.release.is_closed
    assert {row.entrant.name for row in pair.release.rows.all()} == {"Ada's"}
    world.replay(pair.benchmark)


def test_attempts_by_teams_that_wait_have_a_cap_of_their_own(pair, ada):
    pair.open()
    assert pair.emma("confirm", "--unadmitted-attempts", 1).exit_code == 0
    one, two, three = (pair.score(world.person(team=t, admitted=False), t) for t in "ABC")
    assert (one.status, two.status, pair.score(ada, 1).status) == ("scored", "pending", "scored")
    assert "until your team is admitted" in two.detail
    admit_teams(pair.benchmark, [two.entrant], pair.operator)
    close_release(pair.release)
    pair.work()
    three.refresh_from_db()
    assert (three.status, pair.release.is_closed) == ("failed", True)
    assert {row.entrant.name for row in pair.release.rows.filter(kind="test")} == {"Ada's", "B"}
