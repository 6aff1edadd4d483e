import pytest
from click.testing import CliRunner
from django.core.exceptions import PermissionDenied

from apps.accounts.services import create_team, join_team
from apps.benchmarks.models import Invite, Role
from apps.benchmarks.rules import role_of
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.services.roles import grant_role, remove_role
from apps.commands import main
from apps.operations.personal.erasure import erase
from apps.stewardship.oversight import resolve_flag
from emma.errors import BadInput
from tests import world
from tests.two_factor import two_factor_client

pytestmark = pytest.mark.django_db

OPERATOR, STEWARD = Role.Kind.OPERATOR, Role.Kind.STEWARD


@pytest.fixture
def olga():
    return world.person("olga", team="House")


@pytest.fixture
def sam():
    return world.person("sam")


@pytest.fixture
def release(olga, sam):
    return world.sealed(operator=olga, steward=sam)


def appoint(release, kind):
    grant_role(release.benchmark, user := world.person(), kind)
    return user


def remove(client, user):
    return client.post(f"/benchmarks/pets/roles/{user.uid}/remove/", follow=True)


def test_a_removed_operator_loses_access_and_every_way_back(
    release, olga, mailoutbox, django_capture_on_commit_callbacks
):
    otto, benchmark = appoint(release, OPERATOR), release.benchmark
    link, his = invite(benchmark, Invite.Kind.OPERATOR, "", by=otto), world.browser_of(otto)
    with django_capture_on_commit_callbacks(execute=True):
        assert "is no longer operator" in remove(world.browser_of(olga), otto).text
    assert {each.to[0] for each in mailoutbox} == {otto.email, olga.email, "sam@example.org"}
    assert his.get("/benchmarks/pets/manage/").status_code == 403
    assert his.post(link).status_code == 404
    assert "Former operator" in his.get("/benchmarks/pets/about/").text
    assert world.replay(benchmark).former_roles == {str(otto.uid): "operator"}
    grant_role(benchmark, otto, OPERATOR, olga)
    assert not world.replay(benchmark).former_roles


def test_the_last_operator_stays(release, olga):
    assert "the only operator" in remove(world.browser_of(olga), olga).text
    assert CliRunner().invoke(main, ["role", "remove", "pets", "olga"]).exit_code == 2
    appoint(release, OPERATOR)
    assert "You are no longer operator" in remove(world.browser_of(olga), olga).text
    world.replay(release.benchmark)


def test_an_operator_sheds_no_co_steward_even_through_one_that_they_invite(release, olga, sam):
    puppet = appoint(release, STEWARD)
    assert remove(world.browser_of(olga), sam).status_code == 403
    assert remove(two_factor_client(puppet), sam).status_code == 403
    with pytest.raises(PermissionDenied):
        remove_role(release.benchmark, sam, olga)
    assert "is no longer co-steward" in remove(two_factor_client(sam), puppet).text
    assert list(world.replay(release.benchmark).roles) == [str(olga.uid), str(sam.uid)]


def test_stepping_down_as_co_steward_takes_the_second_factor(release, sam):
    remove(world.browser_of(sam), sam)
    assert role_of(sam, release.benchmark) == STEWARD
    assert "You are no longer co-steward" in remove(two_factor_client(sam), sam).text
    assert world.api(sam).get("/api/v1/benchmarks/pets/steward/log/").status_code == 403


def test_a_co_stewards_going_frees_the_operator_of_no_check(release, olga, sam):
    cited = {"pre_registration_id": str((record := world.register(olga, release)).uid)}
    world.approve(record, sam)
    unsigned = world.register(olga, release)
    assert CliRunner().invoke(main, ["role", "remove", "pets", "sam"]).exit_code == 0
    with pytest.raises(PermissionDenied):
        world.approve(unsigned, sam)
    erase(sam)
    open_release(release)
    assert world.submit(olga, release, world.predictions(0)).reason == "pre_registration"
    assert world.submit(olga, release, world.predictions(0), **cited).score
    world.submit(olga, release, world.probe(0), **cited)
    with pytest.raises(BadInput, match="for the co-steward"):
        resolve_flag(release.flags.get(), "Nothing to see", olga)
    assert world.replay(release.benchmark).stewards_removed_by_server == 1


def test_what_a_role_taught_binds_after_it_ends(release, olga, sam):
    otto, benchmark = appoint(release, OPERATOR), release.benchmark
    remove_role(benchmark, otto, olga)
    remove_role(benchmark, sam, sam)
    for user, other_side in (otto, STEWARD), (sam, OPERATOR):
        with pytest.raises(BadInput, match="different people"):
            grant_role(benchmark, user, other_side)
    open_release(release)
    ada = world.person(team="Owls")
    assert world.submit(ada, release, world.predictions(0)).score
    for user in otto, sam:
        with pytest.raises(BadInput, match="competes"):
            join_team(ada.teams.get(), user)
        create_team(f"{user} alone", user)
    assert world.submit(otto, release, world.predictions(1)).reason == "pre_registration"
    assert world.upload(world.api(sam), "pets", world.predictions(1)).status_code == 403
    world.replay(benchmark)


def test_erasing_an_account_logs_the_end_of_its_role(release, olga):
    otto = appoint(release, OPERATOR)
    erase(olga)
    assert str(olga.uid) not in world.replay(release.benchmark).roles
    world.close(open_release(release))
    erase(otto)
    assert list(world.replay(release.benchmark).roles.values()) == ["steward"]
