"""The co-steward's journey, as docs/steward.md tells it."""

from playwright.sync_api import expect

from apps.benchmarks.models import Invite
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.releases import open_release
from apps.submissions.appeals import file_appeal
from tests import world
from tests.two_factor import PASSWORD, code

MARKUP = '<a href="/x">=1+1</a><script>alert(1)</script>'

expect.set_options(timeout=30_000)


def test_from_the_invitation_to_a_disputed_row(page, log_in, assert_accessible):
    def follow(*names):
        for name in names:
            page.get_by_role("link", name=name).first.click()

    def press(name):
        page.get_by_role("button", name=name).first.click()

    def see(text):
        expect(page.get_by_text(text).first).to_be_visible()

    operator, steward = world.person(team="House"), world.person("sam")
    release, ada = world.sealed(operator=operator), world.person(team=MARKUP)
    invite(release.benchmark, Invite.Kind.STEWARD, steward, by=operator)
    cited = world.register(operator, release, model_name="Backbone")

    log_in(page, steward, PASSWORD)
    follow("Read the invitation")
    press("Accept")
    follow("Benchmarks", "Pets", "Steward's desk")
    page.get_by_label("Password").last.fill(PASSWORD)
    press("Confirm")
    secret = page.get_by_label("Authenticator secret").input_value()
    page.get_by_label("Authenticator code").fill(code(secret))
    press("Activate")
    follow("go back to where you were")
    page.get_by_label("Your interests").fill(f"I once taught {MARKUP}")
    press("Publish the statement")
    see("You last stated this")
    assert_accessible(page)

    follow("Sign-offs", "Backbone")
    press("Sign off")
    see("Signed off before the release opened")
    release = open_release(release)
    world.submit(operator, release, world.predictions(0), pre_registration_id=str(cited.uid))
    world.submit(ada, release, world.predictions(1))
    appeal = file_appeal(world.submit(ada, release, world.probe(1)), by=ada, text=MARKUP)
    house = release.rows.filter(entrant__name="House")
    house.update(score=0.99, disclosed=house.get().disclosed | {"score": 0.99})

    follow("Steward's desk", "Flags")
    see("Refused by the query audit")
    assert_accessible(page)
    page.get_by_label("What you found").fill("One row differs.")
    press("Resolve")
    see("Resolved by the co-steward")
    follow("Appeals")
    page.get_by_label("Your reasons").fill("A real fix.")
    press("Uphold")
    see("You upheld the appeal")
    assert release.attempts.get(pk=appeal.attempt_id).status == "scored"

    follow("Overview")
    press("Re-score release 1")
    expect(page.get_by_role("row", name="House")).to_contain_text("did not show what was signed")
    expect(page.get_by_role("row", name=MARKUP)).to_contain_text("matches")
    see(f"I once taught {MARKUP}")
    assert_accessible(page)
    page.get_by_label("Benchmark", exact=True).get_by_role("link", name="Board").click()
    expect(page.get_by_role("row", name="House")).to_contain_text("disputed")
    world.replay(release.benchmark)
