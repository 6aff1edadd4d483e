from playwright.sync_api import expect

from apps.benchmarks.models import Role
from apps.benchmarks.services.roles import grant_role
from tests import world
from tests.two_factor import log_in_with_two_factor


def test_an_operator_is_removed_and_a_co_steward_steps_down(page, log_in, assert_accessible):
    olga, sam = world.person("olga"), world.person("sam")
    benchmark = world.opened(operator=olga, steward=sam).benchmark
    grant_role(benchmark, world.person("otto"), Role.Kind.OPERATOR)

    log_in(page, olga)
    page.goto("/benchmarks/pets/manage/roles/")
    assert_accessible(page)
    page.get_by_role("button", name="Remove otto").click()
    expect(page.get_by_text("otto is no longer operator.")).to_be_visible()
    expect(page.get_by_label("Roles", exact=True).get_by_role("button")).to_have_count(0)

    log_in_with_two_factor(page, sam)
    page.goto("/benchmarks/pets/desk/")
    page.get_by_role("button", name="Step down").click()
    expect(page.get_by_text("You are no longer co-steward of Pets.")).to_be_visible()
    assert list(world.replay(benchmark).roles) == [str(olga.uid)]
