import hmac

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.benchmarks.services.releases import open_release
from apps.dashboards.operator.services import add_baseline
from apps.preregistration.services import withdraw
from apps.scoring.worker import work
from apps.stewardship import selectors
from apps.stewardship.models import Declaration, Schedule
from apps.stewardship.rescoring import start_round
from apps.submissions.appeals import file_appeal
from apps.submissions.models import Flag
from tests import world
from tests.two_factor import two_factor_client

pytestmark = pytest.mark.django_db

HERE, API = "/benchmarks/pets/", "/api/v1/benchmarks/pets/"
DESK = ["desk/", "desk/registrations/", "desk/appeals/", "flags/"]
PUBLIC = ["rescoring/", "releases/", "releases/1/carried/"]
MARKUP = '<script>alert(1)</script><a href="//x">=1+1'


@pytest.fixture
def release(operator, steward):
    return world.opened(operator=operator, steward=steward)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def appealing_team(release, name):
    member = world.person(team=name)
    world.submit(member, release, world.predictions(name))
    return file_appeal(world.submit(member, release, world.probe(name)), by=member, text=MARKUP)


def test_the_desk_opens_only_to_the_steward_with_a_second_factor(release, operator, steward):
    member = appealing_team(release, "Owls").attempt.sender
    for page in [*DESK, "desk/rescore/"]:
        for method in (Client.get, Client.post):
            assert "2fa" in method(signed_in(steward), HERE + page).url
            assert "login" in method(Client(), HERE + page).url
            assert method(signed_in(member), HERE + page).status_code == 403
        assert signed_in(operator).get(HERE + page).status_code == (
            200 if page == "flags/" else 403
        )
    for page in ("", "1/end-window/", "1/secret/"):
        for user in (member, steward):
            assert signed_in(user).post(f"{HERE}manage/rotation/{page}").status_code == 403


def test_a_private_benchmark_is_not_there_for_an_outsider(operator, steward):
    world.opened(operator=operator, steward=steward, access="private")
    outsider = world.person()
    for page in [*DESK, *PUBLIC, "manage/rotation/"]:
        assert {c.get(HERE + page).status_code for c in (Client(), signed_in(outsider))} == {404}
    assert world.api(outsider).get(API + "rescorings/").status_code == 404
    assert world.api(outsider).post(API + "nominations/", {"team": "x"}).status_code == 404


def test_a_statement_is_public_and_opens_its_log_entry(release, steward):
    desk = two_factor_client(steward)
    for text in ("None.", "None.", "I advise\r\nthe Owls."):
        desk.post(HERE + "desk/", {"text": text})
    page = Client().get(HERE + "rescoring/").text
    assert Declaration.objects.count() == 2
    for each in Declaration.objects.all():
        salt = bytes(each.salt)
        assert each.text in page
        assert salt.hex() in page
        assert hmac.digest(salt, each.text.encode(), "sha256").hex() == each.entry.event.digest


def test_the_desk_lists_a_withdrawn_registration_but_does_not_wait_for_it(steward):
    release, ada = world.sealed(steward=steward), world.person(team="Owls")
    withdraw(world.register(ada, release, model_name="Abandoned"), ada)
    kept = world.register(ada, release)
    assert "Abandoned" in two_factor_client(steward).get(HERE + "desk/registrations/").text
    assert list(selectors.waiting_registrations(release.benchmark)) == [kept]


def test_the_operator_and_the_co_steward_count_the_same_registrations(steward, operator):
    release, ada = world.sealed(steward=steward, operator=operator), world.person(team="Owls")
    world.register(ada, release, previous=world.register(ada, release))
    assert two_factor_client(steward).get(HERE + "desk/").context["registrations"] == 2
    assert "2 waiting" in world.browser_of(operator).get(HERE + "manage/").text


def test_a_ruling_needs_reasons_and_an_upheld_attempt_is_scored(release, steward):
    appeal, desk = appealing_team(release, "Owls"), two_factor_client(steward)
    ruling = {"case": appeal.pk, "decision": "uphold"}
    assert "required" in desk.post(HERE + "desk/appeals/", ruling).text
    for case in ("", "²", "9" * 40):
        assert desk.post(HERE + "desk/appeals/", ruling | {"case": case}).status_code == 404
    desk.post(HERE + "desk/appeals/", ruling | {"ruling": "A real change."})
    work()
    assert release.attempts.get(pk=appeal.attempt_id).status == "scored"
    assert not selectors.open_appeals(release.benchmark)
    world.replay(release.benchmark)


def test_the_operator_resolves_flags_except_those_on_its_own_team(operator, steward):
    release = world.sealed(operator=operator, steward=steward)
    cited = world.register(operator, release)
    world.approve(cited, steward)
    release = open_release(release)
    for file in (world.predictions(0), world.probe(0)):
        world.submit(operator, release, file, pre_registration_id=str(cited.uid))
    appealing_team(release, "Owls")
    own, other = Flag.objects.order_by("pk")
    for flag in (own, other):
        signed_in(operator).post(HERE + "flags/", {"case": flag.pk, "resolution": "Harmless"})
    assert list(selectors.open_flags(release.benchmark, steward)) == [own]
    desk = two_factor_client(steward)
    page = desk.post(HERE + "flags/", {"case": own.pk, "resolution": "Warned"}, follow=True).text
    assert "Resolved by the operator" in page
    assert "Resolved by the co-steward" in page
    log = world.api().get(API + "audit/export/").getvalue()
    assert (log.count(b"flag.resolved"), b"Harmless" in log) == (2, False)


def test_anyone_signed_in_nominates_and_the_api_lists_the_result(release, steward):
    appealing_team(release, "Owls")
    reader = world.person()
    assert "login" in Client().post(HERE + "rescoring/", {"team": "Owls"}).url
    assert "No team called" in signed_in(reader).post(HERE + "rescoring/", {"team": "Bats"}).text
    assert world.api(reader).post(API + "nominations/", {"team": "owls"}).status_code == 202
    two_factor_client(steward).post(HERE + "desk/rescore/")
    [waiting] = world.api().get(API + "rescorings/").json()["results"]
    work()
    [done] = world.api().get(API + "rescorings/").json()["results"]
    assert (waiting["matches"], waiting["entry"], waiting["cause"]) == (None, None, "nominated")
    assert (done["matches"], done["score"]) == (True, release.rows.get().score)
    page = Client().get(HERE + "rescoring/").text
    assert "The operator's server computes these results" in page
    assert reader.username not in page


def test_the_operator_schedules_and_rotates_on_the_page(release, operator):
    client, page = signed_in(operator), HERE + "manage/rotation/"

    def bring(content):
        file = SimpleUploadedFile("rows.csv", content)
        return client.post(page, {"action": "rotate", "labels": file, "cause": "bug", "window": 3})

    client.post(page, {"action": "schedule", "every_days": 30, "window_days": 3})
    assert Schedule.objects.get().every_days == 30
    assert "800 of the 800 rows were used" in bring(world.labels_file()).text
    assert bring(world.labels_file().replace(b"row-", b"new-")).status_code == 302
    assert "Release 2 is on its way" in client.get(page).text
    assert "To fix a bug" in Client().get(HERE + "releases/").text
    client.post(page + "2/end-window/")
    assert world.fresh(release).stage == "closing"
    client.post(page, {"action": "unschedule"})
    assert not Schedule.objects.exists()
    assert "schedule of rotation" in Client().get(HERE + "log/").text


def test_text_stays_text_and_more_teams_cost_no_more_queries(release, steward):
    desk = two_factor_client(steward)
    desk.post(HERE + "desk/", {"text": MARKUP})

    def grow(names):
        for name in names:
            appealing_team(release, f"{name}{MARKUP}")
        start_round(release, steward)
        work()
        counts = {}
        for page in [*(HERE + each for each in DESK + PUBLIC), API + "rescorings/"]:
            with CaptureQueriesContext(connection) as queries:
                response = desk.get(page)
            assert response.status_code == 200
            assert page.startswith(API) or "<script>alert" not in response.text
            counts[page] = len(queries)
        return counts

    assert grow("a") == grow("bcd")


@pytest.mark.parametrize("as_baseline", [False, True])
def test_the_operator_never_sees_a_flag_on_its_own_upload(
    operator, steward, as_baseline, mailoutbox, django_capture_on_commit_callbacks
):
    release = world.sealed(operator=operator, steward=steward)
    world.approve(cited := world.register(operator, release), steward)
    release, file = open_release(release), world.predictions(0)
    world.submit(world.person(team="Owls"), release, file)
    with django_capture_on_commit_callbacks(execute=True):
        if as_baseline:
            add_baseline(release, "Plain", file, {}, operator)
            work()
        else:
            world.submit(operator, release, file, pre_registration_id=str(cited.uid))
    flag, browser = Flag.objects.get(), signed_in(operator)
    assert [each.to for each in mailoutbox if "flag" in each.subject] == [[steward.email]]
    assert "Near copy" in two_factor_client(steward).get(HERE + "flags/").text
    assert "Near copy" not in browser.get(HERE + "flags/").text
    assert browser.get(HERE + "manage/").context["flags"] == 0
    assert "to look at" not in browser.get("/").text
    assert browser.post(HERE + "flags/", {"case": flag.pk, "resolution": "No"}).status_code == 404
