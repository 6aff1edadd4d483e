import pytest

from emma.ledger.events.governance import RoleGranted, RoleRemoved
from tests.honest_log import HonestLog, assert_last_entry_breaks

ROLES = {"olga": "operator", "otto": "operator", "sam": "steward", "sue": "steward"}


@pytest.fixture
def log():
    log = HonestLog()
    for holder, role in ROLES.items():
        log.add(RoleGranted(role, holder), "olga")
    return log.sealed().admit("owls")


@pytest.mark.parametrize(
    ("holder", "actor", "cause"),
    [
        ("sam", "olga", "steps down"),
        ("sam", "sue", "there before them"),
        ("otto", "sam", "only an operator"),
        ("otto", "stranger", "only an operator"),
    ],
)
def test_a_removal_by_the_wrong_person_is_caught(log, holder, actor, cause):
    log.add(RoleRemoved(ROLES[holder], holder), actor)
    assert_last_entry_breaks(log, cause)


def test_a_co_steward_cannot_be_removed_as_an_operator(log):
    log.add(RoleRemoved("operator", "sam"), "olga")
    assert_last_entry_breaks(log, "does not have that role")


def test_the_last_operator_stays(log):
    log.add(RoleRemoved("operator", "olga"), "otto")
    log.add(RoleRemoved("operator", "otto"))
    assert_last_entry_breaks(log, "keeps an operator")


def test_someone_who_was_removed_can_neither_sign_off_invite_nor_change_sides(log):
    log.add(RoleRemoved("steward", "sue"), "sam")
    log.add(RoleRemoved("operator", "otto"), "otto")
    log.approve(log.register("owls"), actor="sue")
    assert_last_entry_breaks(log, "role had ended")
    log.add(RoleGranted("operator", "puppet"), "otto")
    assert_last_entry_breaks(log, "role had ended")
    log.add(RoleGranted("steward", "otto"), "olga")
    assert_last_entry_breaks(log, "even in turn")
