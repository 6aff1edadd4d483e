import pytest

from emma.ledger.events import governance, registrations, releases
from tests.honest_log import OPERATOR_KEY, HonestLog, assert_last_entry_breaks, digest

NOT_IN_TIME = "not signed off before the opening"


@pytest.fixture
def log():
    return HonestLog().sealed().admit("house", operator_team=True).admit("a", "b")


def test_the_operators_team_needs_its_own_registration(log):
    own, other = log.signed_off("house"), log.signed_off("a")
    log.unseal().accept("house", own)
    for cited, cause in ((None, "needs a"), (other, "another team"), ("x", "never filed")):
        log.accept("house", cited)
        assert_last_entry_breaks(log, cause)
    log.opened().accept("house", own)
    assert_last_entry_breaks(log, "another team or release")


def test_an_approval_after_the_opening_was_requested_does_not_count(log):
    late = log.register("house")
    log.add(releases.OpeningRequested("r1"))
    log.approve(late), log.confirm(late)
    log.add(releases.ReleaseOpened("r1"))
    log.accept("house", late)
    assert_last_entry_breaks(log, NOT_IN_TIME)


def test_the_steward_must_confirm_before_it_opens_the_release(log):
    prompt, late = log.register("house"), log.register("house")
    log.approve(prompt), log.approve(late)
    log.add(releases.OpeningRequested("r1"))
    log.confirm(late, key=OPERATOR_KEY)
    assert_last_entry_breaks(log, "not signed by the release's custodian")
    log.confirm(prompt)
    log.add(releases.ReleaseOpened("r1"))
    log.confirm(late)
    log.accept("house", prompt), log.accept("house", late)
    assert_last_entry_breaks(log, NOT_IN_TIME)


def test_under_operator_custody_an_approval_is_enough():
    log = HonestLog().sealed("operator").admit("house", operator_team=True)
    approved, undecided = log.register("house"), log.register("house")
    log.approve(approved)
    log.unseal().accept("house", approved), log.accept("house", undecided)
    assert_last_entry_breaks(log, NOT_IN_TIME)


def test_a_withdrawn_or_returned_registration_does_not_count(log):
    withdrawn, returned = log.signed_off("house"), log.register("house")
    log.add(registrations.RegistrationWithdrawn(withdrawn))
    log.add(registrations.RegistrationDecided(returned, digest(returned), False), "steward")
    log.confirm(returned)
    log.unseal()
    for name in (withdrawn, returned):
        log.accept("house", name)
        assert_last_entry_breaks(log, NOT_IN_TIME)


def test_a_decision_is_by_someone_else_on_the_content_that_was_filed(log):
    name = log.register("house")
    for actor in ("author", None):
        log.approve(name, actor)
        assert_last_entry_breaks(log, "other than its author")
    log.add(registrations.RegistrationDecided(name, "another hash", True), "steward")
    assert_last_entry_breaks(log, "not the content that was filed")
    log.add(registrations.Registered(name, "r1", "house", "another hash"), "author")
    assert_last_entry_breaks(log, "frozen")


def test_a_team_becomes_the_operators_by_a_mark_or_a_merge(log):
    log.unseal().add(governance.TeamMarked("a"))
    log.add(governance.TeamsMerged("house", "b"))
    for team in "ab":
        log.accept(team)
        assert_last_entry_breaks(log, "needs a registration")


def test_others_may_cite_a_late_registration_and_baselines_need_none(log):
    log.unseal().admit("constant", operator_team=True, baseline=True)
    late = log.signed_off("a")
    log.score("a", registration=late), log.score("constant")
    state = log.replay()
    assert not state.pre_registered(state.registrations[late])
