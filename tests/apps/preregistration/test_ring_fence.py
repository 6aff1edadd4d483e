import pytest
from django.core.exceptions import PermissionDenied

from apps.accounts.services import join_team
from apps.benchmarks.models import Role
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.roles import grant_role
from apps.dashboards.operator.merging import merge
from apps.operations.personal.erasure import erase
from apps.preregistration.services import decide
from emma.errors import BadInput
from tests import world
from tests.holdouts import Holdout
from tests.world import approve, person, predictions, register, sealed, submit

pytestmark = pytest.mark.django_db


@pytest.fixture
def operator():
    return person(team="House")


@pytest.fixture
def steward():
    return person()


@pytest.fixture
def release(operator, steward):
    return sealed(operator=operator, steward=steward)


def cite(user, release, record):
    return submit(user, release, predictions(0), pre_registration_id=str(record.uid))


def test_operators_team_needs_a_registration_approved_before_the_opening(
    release, operator, steward
):
    early, late, unread = (register(operator, release) for _ in range(3))
    approve(early, steward)
    open_release(release)
    approve(late, steward)
    assert submit(operator, release, predictions(0)).reason == "pre_registration"
    assert "only after" in cite(operator, release, late).detail
    assert "not been signed off" in cite(operator, release, unread).detail
    assert cite(operator, release, early).status == "scored"
    row = release.rows.get()
    assert (row.pre_registered, row.unranked) == (True, True)  # the operator holds these labels
    world.replay(release.benchmark)


def test_another_teams_or_releases_registration_does_not_count(release, operator, steward):
    theirs = register(person(team="Owls"), release)
    elsewhere = register(operator, sealed("other", operator=operator, steward=steward))
    for record in (theirs, elsewhere):
        approve(record, steward)
    open_release(release)
    assert cite(operator, release, theirs).reason == "pre_registration"
    assert cite(operator, release, elsewhere).reason == "pre_registration"


def test_only_the_steward_decides_and_only_on_what_was_read(release, operator, steward):
    record = register(operator, release)
    for outsider in (operator, person(is_superuser=True)):
        with pytest.raises(PermissionDenied):
            approve(record, outsider)
    with pytest.raises(BadInput, match="not the content that you read"):
        decide(record, steward=steward, seen_hash="0" * 64, approve=True)
    release.registrations.update(training="Edited in the database")
    with pytest.raises(BadInput, match="not the content that you read"):
        approve(record, steward)


def test_a_change_is_a_new_linked_version(release, operator):
    first = register(operator, release)
    second = register(operator, release, previous=first, training="Adam")
    assert (second.version, second.entry.event.previous) == (2, str(first.uid))
    with pytest.raises(BadInput, match="amended already"):
        register(operator, release, previous=first)
    open_release(release)
    with pytest.raises(BadInput, match="too late"):
        register(operator, release, previous=second)


@pytest.mark.parametrize("loses_its_seats", ["by erasure", "by a merge"])
def test_a_team_that_competed_as_an_outsider_gains_no_operator(operator, loses_its_seats):
    release = world.opened("birds", operator=operator)
    founder, newcomer = world.person(team="Owls"), world.person()
    team = founder.teams.get()
    sent = world.submit(founder, release, world.predictions(0))
    join_team(team, newcomer)
    if loses_its_seats == "by erasure":
        erase(founder)
    else:
        merge(sent.entrant, world.enter(world.person(team="Bats"), release.benchmark), None)
    with pytest.raises(BadInput, match="competes"):
        grant_role(release.benchmark, newcomer, Role.Kind.OPERATOR)
    with pytest.raises(BadInput, match="as an outsider"):
        join_team(team, operator)


def test_an_engineer_made_lead_of_a_hold_out_does_not_fence_it_in(db):
    holdout = Holdout()
    grant_role(holdout.benchmark, holdout.engineer, Role.Kind.OPERATOR)
    assert holdout.look(0).status == "scored"
