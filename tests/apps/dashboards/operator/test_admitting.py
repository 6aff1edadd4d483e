"""How an operator admits teams: from the queue, by a class list or by a rule."""

import csv
import json
from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.accounts.models import Membership, OutgoingEmail, User
from apps.accounts.services import join_team
from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.models import Benchmark, Invite
from apps.benchmarks.people import members_by_team, members_of
from apps.benchmarks.services.entrants import enter
from apps.benchmarks.services.invites import accept_place, invite
from apps.benchmarks.services.settings import set_deadline
from apps.commands import main
from apps.dashboards.operator.admission import change_rules
from apps.dashboards.operator.merging import merge
from apps.operations.personal.erasure import erase
from apps.scoring.worker import work
from apps.stewardship.opening import warnings_for
from apps.stewardship.rotation import NewRows, rotate
from apps.stewardship.selectors import open_flags
from apps.stewardship.tasks import keep_schedule
from apps.submissions.admission import admit_teams, waiting_teams
from tests import world

PAGE, API = "/benchmarks/pets/manage/admission/", "/api/v1/benchmarks/pets/"


@pytest.fixture
def operator(db):
    return world.person("operator")


@pytest.fixture
def release(operator):
    return world.opened(operator=operator)


@pytest.fixture
def post(operator, release):
    client = world.browser_of(operator)
    return lambda **data: client.post(PAGE, data, follow=True).text


def student(name, address=None, *, verified=True):
    user = world.person(name, team=f"Team {name}", admitted=False)
    if address:
        user.email = address
        user.save()
        EmailAddress.objects.create(user=user, email=address.lower(), verified=verified)
    return user


def admitted(release, *users):
    return [enter(user, world.fresh(release).benchmark).is_admitted for user in users]


def test_a_waiting_team_is_told_so_and_hears_when_it_is_admitted(
    release, operator, post, mailoutbox, django_capture_on_commit_callbacks
):
    ada = student("ada")
    attempt = world.submit(ada, release, world.predictions(0))
    for path in ("/", "/benchmarks/pets/submit/"):
        page = world.browser_of(ada).get(path).text
        assert "waiting for the operator to admit it" in page
        assert "No ranking look left" not in page
    assert "and has been admitted" in world.api().get("/benchmarks/pets/").text
    [sent] = world.api(ada).get(API + "submissions/").json()["results"]
    left = world.api(ada).get(API + "allowance/").json()
    assert (sent["admitted"], left["admitted"], left["ranking_looks_left"]) == (False, False, 0)
    assert "waiting for the operator" in sent["detail"]
    home = world.browser_of(operator).get("/").text
    assert "1 team waits for admission" in home
    assert "example.org, not verified" in home
    assert 'value="admit" data-confirm=' in home

    with django_capture_on_commit_callbacks(execute=True):
        assert "1 team is now admitted" in post(action="admit", team=attempt.entrant.uid)
        assert "wait no longer" in post(action="admit", team=attempt.entrant.uid)
    work()
    assert [each.to for each in mailoutbox if "was admitted" in each.subject] == [[ada.email]]
    assert release.rows.get().attempt == attempt
    assert "was admitted by the operator" in world.api().get("/benchmarks/pets/log/").text


def test_a_declined_team_leaves_the_queue_is_told_and_can_be_admitted_later(release, post):
    ada = student("ada")
    team = enter(ada, release.benchmark)
    assert "Show 1 declined team" in post(action="decline", team=team.uid)
    assert "declined to admit" in world.browser_of(ada).get("/benchmarks/pets/submit/").text
    post(action="rules", admits_everyone="on")
    assert admitted(release, ada) == [False]
    post(action="admit", team=team.uid)
    assert admitted(release, ada) == [True]


def test_the_queue_shows_copies_and_second_teams_in_a_fixed_number_of_queries(release, operator):
    first = world.submit(student("ada", "ada@uni.edu"), release, world.predictions(0))
    admit_teams(release.benchmark, [first.entrant], operator)
    world.submit(student("eve", "ada+2@uni.edu"), release, world.predictions(0))
    client = world.api(operator)
    with CaptureQueriesContext(connection) as few:
        [eve] = client.get(API + "admissions/").json()["results"]
    assert (eve["resembles"], eve["has_admitted_member"]) == (["Team ada"], True)
    expected = len(few)
    admitted(release, *map(student, "xyz"))
    with CaptureQueriesContext(connection) as more:
        client.get(API + "admissions/")
    assert len(more) == expected


def test_the_api_and_the_command_admit_by_name_all_or_nothing(release, operator, monkeypatch):
    users, client = [student(name) for name in "abc"], world.api(operator)
    admitted(release, *users)
    for names in (["Team a", "Nobody"], "Team a"):
        reply = client.post(API + "admissions/", {"teams": names}, format="json")
        assert reply.status_code in (400, 422)
    assert admitted(release, *users) == [False] * 3
    reply = client.post(API + "admissions/", {"teams": ["team A"]}, format="json")
    assert reply.json() == {"teams": ["Team a"]}
    monkeypatch.setattr("apps.operations.boot.ready", lambda: None)
    result = CliRunner().invoke(main, ["admit", "pets", "Team a", "Team b", "--json"])
    assert json.loads(result.stdout) == {
        "slug": "pets",
        "admitted": ["Team b"],
        "waiting": ["Team c"],
    }


def test_a_domain_admits_one_team_for_each_verified_mailbox(release, post, settings):
    assert "no address can be verified" in post(action="rules", admitted_domains="uni.edu")
    settings.EMAIL_URL = "smtp://mail.example.org"
    assert "any number of addresses" in post(action="rules", admitted_domains="gmail.com")
    ada = student("ada", "Ada@uni.edu")
    assert admitted(release, ada) == [False]
    assert "1 team is now admitted" in post(action="rules", admitted_domains="@UNI.edu; x.org")
    erase(ada)
    others = [
        student("again", "ada@uni.edu"),
        student("plus", "ada+2@uni.edu"),
        student("lookalike", "eve@uni.edu.example.org"),
        student("bob", "bob@uni.edu", verified=False),
        student("cy", "cy@uni.edu"),
    ]
    assert admitted(release, *others) == [False, False, False, False, True]
    EmailAddress.objects.update(verified=True)
    keep_schedule()
    assert admitted(release, *others) == [False, False, False, True, True]
    world.replay(release.benchmark)


def test_one_person_with_many_teams_has_one_admitted_by_single_sign_on(release):
    change_rules(release.benchmark, {"admits_single_sign_on": True}, None)
    ada = student("ada")
    SocialAccount.objects.create(user=ada, provider="sso", uid="42")
    assert admitted(release, ada, student("bob")) == [True, False]
    ada.memberships.all().delete()
    world.create_team("Second", ada)
    assert admitted(release, ada) == [False]


def test_a_class_list_is_read_as_people_paste_it(release, post):
    users = [student("ada", "ada@uni.edu"), student("bob"), student("cy"), student("dee")]
    claims = student("eve", "fay@uni.edu", verified=False)
    admitted(release, users[0], claims)
    text = (
        '\ufeffName\tEmail\r\n"Lovelace, Ada"\t<ADA@uni.edu>\r\n\r\nBob\r\nteam cy,\r\nfay@uni.edu'
    )
    page = post(action="list", text=text)
    assert "The class list has 4 entries. 1 team is now admitted." in page
    assert "(1): “Name\tEmail”" in page
    assert "claims an address on the class list" in page
    assert admitted(release, *users, claims) == [True, True, True, False, False]
    assert "No line has an email address" in post(action="list", text="%PDF-1.4")
    assert "has 0 entries" in post(action="clear")


@pytest.mark.parametrize(
    ("reusable", "rule", "expected"),
    [(False, False, True), (True, False, False), (True, True, True)],
)
def test_a_link_for_many_teams_admits_only_by_a_rule(release, operator, reusable, rule, expected):
    change_rules(release.benchmark, {"admits_by_link": rule}, operator)
    invite(release.benchmark, Invite.Kind.TEAM, "", by=operator, reusable=reusable)
    assert accept_place(Invite.objects.get(), world.person(), "Owls").is_admitted == expected


def test_having_admitted_everyone_cannot_be_hidden_afterwards(release, post):
    post(action="rules", admits_everyone="on")
    assert admitted(release, student("ada")) == [True]
    post(action="rules")
    assert admitted(release, student("bob")) == [False]
    assert world.fresh(release).benchmark.has_open_admission


def test_the_operator_is_reminded_as_the_deadline_nears(
    release, operator, mailoutbox, monkeypatch, django_capture_on_commit_callbacks
):
    deadline, counts = timezone.now() + timedelta(days=5), []
    set_deadline(release, Deadline(deadline, "UTC"), None)
    admitted(release, student("ada"))
    for hours in (72, 47, 30, 5, 4, 0.5, 0.1):
        monkeypatch.setattr(timezone, "now", lambda left=hours: deadline - timedelta(hours=left))
        with django_capture_on_commit_callbacks(execute=True):
            keep_schedule()
        counts.append(len(mailoutbox))
    assert counts == [0, 1, 1, 2, 2, 3, 3]
    assert mailoutbox[0].to == [operator.email]
    assert "1 team waits for admission" in mailoutbox[0].subject


def test_a_class_that_joins_together_leaves_no_flag_about_new_teams(release, operator):
    for number in range(12):
        world.submit(student(f"s{number}"), release, world.predictions(number, 0.4))
    assert [flag.kind for flag in open_flags(release.benchmark, operator)] == ["burst"]
    admit_teams(release.benchmark, list(waiting_teams(release.benchmark)), operator)
    assert not open_flags(release.benchmark, operator)


def test_a_class_that_sends_its_starter_file_raises_one_flag_and_one_email(release, operator):
    for number in range(9):
        world.submit(student(f"s{number}"), release, world.predictions("starter"))
    [flag] = open_flags(release.benchmark, operator)
    assert (flag.kind, flag.others.count()) == ("near_copy", 8)
    assert OutgoingEmail.objects.filter(address=operator.email).count() == 1
    for name in ("s0", "s1"):  # a later copy between two of them is news
        world.submit(User.objects.get(username=name), release, world.predictions("own", 0.9))
    assert open_flags(release.benchmark, operator).count() == 2


@pytest.mark.parametrize("way", ["joins", "is merged", "verifies later"])
def test_a_later_member_of_an_admitted_team_gets_no_team_by_signing_up_again(release, way):
    ada, bob = student("ada"), student("bob", "bob@uni.edu", verified=way != "verifies later")
    [team] = admit_teams(release.benchmark, [enter(ada, release.benchmark)], None)
    if way == "is merged":
        merge(enter(bob, release.benchmark), team, None)
    else:
        join_team(team.team, bob)
    if way == "verifies later":
        EmailAddress.objects.update(verified=True)
        erase(bob)
    change_rules(release.benchmark, {"admitted_domains": ["uni.edu"]}, None)
    others = student("again", "bob+2@uni.edu"), student("cy", "cy@uni.edu")
    assert admitted(release, *others) == [False, True]


def test_the_site_s_operators_hear_of_teams_that_wait_where_there_is_no_operator(operator):
    User.objects.filter(pk=operator.pk).update(is_operator=True)
    release, ada = world.opened(), student("ada")
    release.benchmark.roles.all().delete()
    admitted(release, ada)
    home = world.browser_of(operator).get("/").text
    assert "has no operator, and 1 team waits" in home
    assert "emma role add pets operator operator" in home
    assert "has no operator" not in world.browser_of(ada).get("/").text
    set_deadline(release, Deadline(timezone.now() + timedelta(days=1), "UTC"), None)
    keep_schedule()
    assert OutgoingEmail.objects.filter(address=operator.email).count() == 1
    Benchmark.objects.update(access="private")
    assert "has no operator" not in world.browser_of(operator).get("/").text


def test_an_operator_who_cannot_compete_is_shown_how_to_try_a_file(release, operator):
    world.create_team("Mine", operator)
    assert "add it as a baseline" in world.browser_of(operator).get("/benchmarks/pets/submit/").text


def test_a_class_list_puts_no_warning_on_the_board(release, post):
    assert "has 1 entry" in post(action="list", text="ada@uni.edu")
    assert "The rules changed" not in world.api().get("/benchmarks/pets/").text


@pytest.mark.parametrize("command", ["close pets", "rotate pets --labels new.csv --window 0"])
def test_no_command_closes_over_waiting_teams_unless_told_to(
    release, command, monkeypatch, tmp_path
):
    monkeypatch.setattr("apps.operations.boot.ready", lambda: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.csv").write_bytes(world.labels_file().replace(b"row-", b"new-"))
    world.submit(student("ada"), release, world.predictions(0))
    refused = CliRunner().invoke(main, command)
    assert (refused.exit_code, world.fresh(release).stage) == (2, "open")
    assert "emma admit pets --all" in refused.stderr
    assert CliRunner().invoke(main, f"{command} --yes").exit_code == 0
    work()
    assert world.fresh(release).is_closed


def test_the_form_for_rotating_names_teams_that_wait(release, operator):
    browser, page = world.browser_of(operator), "/benchmarks/pets/manage/rotation/"
    assert "wait for admission" not in browser.get(page).text
    world.submit(student("ada"), release, world.predictions(0))
    assert "wait for admission (1) get no test score" in browser.get(page).text


def test_a_rotation_warns_of_teams_that_wait(release):
    rows = NewRows(world.labels_file().replace(b"row-", b"new-"))
    following = rotate(release.benchmark, rows)
    assert not warnings_for(world.fresh(following))
    admitted(release, student("ada"))
    assert "(1) get no test score on release 1" in warnings_for(world.fresh(following))[0]


@pytest.mark.django_db(transaction=True)
def test_printed_email_stays_out_of_a_command_s_json(release, settings, monkeypatch):
    monkeypatch.setattr("apps.operations.boot.ready", lambda: None)
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    admitted(release, student("ada"))
    result = CliRunner().invoke(main, ["admit", "pets", "--all", "--json"])
    assert json.loads(result.stdout)["admitted"] == ["Team ada"]
    assert "was admitted" in result.stderr


def test_everyone_on_the_class_list_has_a_row_in_the_grade_sheet(release, operator, post):
    ada, gone = student("ada", "ada+ml@uni.edu"), student("gone", "gone@uni.edu")
    bob, cy = student("bob", "bob@uni.edu", verified=False), student("cy")
    post(action="list", text="Ada@uni.edu\nbob@uni.edu\ncy\ndee@uni.edu\ngone@uni.edu")
    for number, user in enumerate((ada, bob, cy)):
        world.submit(user, world.fresh(release), world.predictions(number))
    erase(gone)
    world.close(release)
    sheet = world.api(operator).get(f"{API}releases/1/exports/roster.csv").text
    rows = csv.DictReader(sheet.splitlines())
    assert [(r["listed_as"], r["membership"], bool(r["test_score"])) for r in rows] == [
        ("Ada@uni.edu", "member", True),
        ("", "member", False),
        ("cy", "member", True),
        ("bob@uni.edu", "address not verified", False),
        ("dee@uni.edu", "not entered", False),
    ]
    with connection.cursor() as cursor:
        cursor.execute("SELECT listed_as FROM benchmarks_identity")
        assert "@" not in str(cursor.fetchall())


def test_admitting_more_teams_takes_no_more_queries(release, operator):
    def queries(names):
        teams = [world.submit(student(n), release, world.predictions(n)).entrant for n in names]
        with CaptureQueriesContext(connection) as made:
            admit_teams(release.benchmark, teams, operator)
        return len(made)

    assert queries("a") >= queries("bcd")
    assert release.jobs.filter(kind="rank").exists()
    assert (
        OutgoingEmail.objects.filter(address__in=[f"{n}@example.org" for n in "abcd"]).count() == 4
    )


def test_the_members_of_many_teams_are_those_of_each(release, operator):
    users = [student(name) for name in "abcd"]
    a, b, c, d = (world.submit(u, release, world.predictions(u.pk)).entrant for u in users)
    join_team(a.team, world.person())
    Membership.objects.create(team=a.team, user=users[2])  # who competes in another team
    merge(b, a, operator)
    release.benchmark.seats.filter(entrant=d).update(removed=True)
    found = members_by_team(release.benchmark, [a, c, d])
    assert [set(found[team.pk]) for team in (a, c, d)] == [set(members_of(t)) for t in (a, c, d)]
    assert [len(set(members)) for members in found.values()] == [3, 1, 0]
