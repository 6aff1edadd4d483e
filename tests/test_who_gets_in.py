"""Every address of the site, tried by every role."""

import inspect
import re
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from django.views.decorators.cache import never_cache
from rest_framework.decorators import api_view

from apps.accounts import access
from apps.accounts import services as accounts
from apps.benchmarks.models import Benchmark, Invite, Setup
from apps.benchmarks.services.publishing import add_download
from apps.benchmarks.services.releases import open_release
from tests import world
from tests.apps.benchmarks.test_wizard import start as start_wizard
from tests.two_factor import two_factor_client

pytestmark = pytest.mark.django_db

# The stranger is signed in, in no team, and a superuser, which must count for nothing.
ALL = {"visitor", "stranger", "rival", "member", "operator", "steward"}
SIGNED_IN = ALL - {"visitor"}
COMPETITORS = SIGNED_IN - {"steward"}
INSIDERS = SIGNED_IN - {"stranger"}
MEMBER, OPERATOR, STEWARD, NOBODY = {"member"}, {"operator"}, {"steward"}, set()

B, A, R = "benchmarks/<slug>/", "attempts/<attempt>/", "registrations/<registration>/"
RELEASE, API = f"{B}releases/<number>/", "api/v1/"
S = f"{API}submissions/<attempt>/"


def under(prefix, endings, who):
    return {prefix + ending.strip("."): who for ending in endings.split()}


# A dot stands for the prefix alone.
WHO_GETS_IN = {
    **under("", ". healthz readyz benchmarks/ docs/ docs/<page>/", ALL),
    **under("", "metrics setup/<key>/", NOBODY),  # each needs a secret of its own
    **under("account/", ". tokens/ data/ data/export/ data/erase/", SIGNED_IN),
    **under("account/", "tokens/<token>/revoke/", MEMBER),
    **under("account/", "outbox/", OPERATOR),
    **under("account/operators/", ". <user>/remove/", OPERATOR),
    **under("teams/", ". join/<secret>/", SIGNED_IN),
    **under("teams/", "<team>/ <team>/leave/ <team>/rename/ members/<membership>/remove/", MEMBER),
    **under("teams/", "invitations/<invitation>/", MEMBER),
    **under("invitations/", "<invite_key>/", MEMBER),
    **under("new/", ". <setup>/columns/ <setup>/review/ <setup>/cancel/", OPERATOR),
    **under(B, ". about/ embed/ teams/<entrant>/ log/ log/<index>/", ALL),
    **under(B, "registrations/ rescoring/ releases/ corrections/", ALL),
    **under(RELEASE, ". embed/ chart.json board.csv board.json files/<name>", ALL),
    **under(RELEASE, "before-and-after/ carried/ compare/", ALL),
    **under(B, "submit/ registrations/new/ start-team/", COMPETITORS),
    **under(B, "announcements/", ALL),
    **under(API + B, "announcements/", ALL),
    **under(B, "practice/", SIGNED_IN),
    **under(API + B, "practice/", SIGNED_IN),
    **under(f"{B}manage/", "phases/ releases/<number>/exports/<export>", OPERATOR),
    **under(API + RELEASE, "practice-set/ late-scoring/ exports/<export>", OPERATOR),
    **under(B, "flags/", OPERATOR | STEWARD),
    **under(B, "queue/ archive/ manage/appeals/", OPERATOR),
    **under(B, "roles/<steward>/remove/", STEWARD),
    **under(f"{B}desk/", ". registrations/ appeals/ corrections/ rescore/", STEWARD),
    **under(
        f"{B}manage/", ". text/ files/ labels/ change/ roles/ teams/ teams/<entrant>/", OPERATOR
    ),
    **under(f"{B}manage/", "releases/<number>/open/ releases/<number>/close/", OPERATOR),
    **under(f"{B}manage/", "admission/ invitations/<invite>/withdraw/", OPERATOR),
    **under(f"{B}manage/rotation/", ". <number>/end-window/ <number>/secret/", OPERATOR),
    **under(f"{B}looks/", ". <number>/ <number>/looks.csv <number>/memo/", INSIDERS),
    **under(f"{B}looks/<number>/", "import/ import/confirm/ import/correct/ decide/", OPERATOR),
    **under(A, ".", ALL),
    **under(A, "promote/ final/ carry-over/", MEMBER),
    **under(A, "decision/", INSIDERS),
    **under(R, ".", ALL),
    **under(R, "amend/ withdraw/ lift-embargo/", MEMBER),
    **under(API, ". schema/ benchmarks/", ALL),
    **under(API + B, ". leaderboard/ audit/export/ registrations/ rescorings/", ALL),
    **under(API + RELEASE, "files/<name>", ALL),
    **under(API + R, ". receipt/", ALL),
    **under(API + B, "check/ nominations/ verdict/", SIGNED_IN),
    **under(API + B, "submissions/ allowance/", MEMBER | {"rival"}),  # the rest have no team
    **under(API + B, "admissions/", OPERATOR),
    **under(f"{API}{B}steward/", "log/ answers/ presence/ published/", STEWARD),
    **under(f"{API}{B}steward/", "published/<number>/<download>", STEWARD),
    **under(f"{API}{B}steward/", "parcels/<attempt>/ subjects/<attempt>/", STEWARD),
    **under(S, ". restore/", MEMBER | OPERATOR | STEWARD),
    **under(A, "restore/", MEMBER | OPERATOR | STEWARD),
    **under(S, "promote/ final/ file/ receipt/ carry-over/", MEMBER),
}
HOLDOUT_ONLY = re.compile("/looks/|/decision/")


def routes(patterns=None, prefix=""):
    """All but allauth's, which guards its own pages."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        elif not route.startswith("accounts/"):
            yield route, pattern.callback


def shape(route):
    return re.sub("<[^>]+>", "*", route)


def is_guarded(view):
    """Whether `allow` or `allow_api` is among the view's decorators."""
    if view.__code__.co_filename == access.__file__:
        return True
    if inner := getattr(view, "__wrapped__", None):
        return is_guarded(inner)
    # DRF's `api_view` makes a class, each of whose methods calls the function that it was given.
    methods = [vars(getattr(view, "cls", object)).get(name) for name in ("get", "post")]
    given = [inspect.getclosurevars(each).nonlocals.get("func") for each in methods if each]
    return any(given) and all(map(is_guarded, given))


def test_a_view_without_a_rule_is_noticed():
    def page(request): ...

    assert not any(map(is_guarded, [page, never_cache(page), api_view(["GET"])(page)]))


def test_every_address_declares_a_rule_and_is_in_the_table():
    assert [route for route, view in routes() if not is_guarded(view)] == []
    assert {shape(route) for route, _ in routes()} == set(map(shape, WHO_GETS_IN))


def numbers(column, seed, telltale):
    """Values whose last digits give them away wherever they turn up."""
    whole = np.random.default_rng(0).integers(10, 90, 400) + np.random.default_rng(seed).integers(
        0, 9, 400
    )
    return f"id,{column}\n" + "".join(f"r{i},{n}.{telltale}\n" for i, n in enumerate(whole))


LABEL_DIGITS, PREDICTION_DIGITS = "1357924", "8642975"


@pytest.fixture
def site():
    people = {
        "operator": world.person(is_operator=True),
        "steward": world.person(),
        "member": world.person(team="Owls"),
        "rival": world.person(team="Foxes"),
        "stranger": world.person(is_superuser=True, is_staff=True),
    }
    member, operator = people["member"], people["operator"]
    labels = numbers("label", 1, LABEL_DIGITS).encode()
    release = world.sealed(
        "hidden-gem", labels=labels, metric="mae", operator=operator, steward=people["steward"]
    )
    registration = world.register(member, release)
    add_download(release, "notes.txt", b"Read me")
    open_release(release)
    attempt, _ = (
        world.submit(people[role], release, numbers("prediction", seed, PREDICTION_DIGITS).encode())
        for role, seed in (("member", 2), ("rival", 3))
    )
    world.close(release)
    team, secret = member.teams.get(), accounts.invite(member.teams.get(), by=member)
    accounts.issue_token(member, "script")
    accounts.join_team(team, colleague := world.person(is_operator=True))
    invite = Invite.objects.create(
        benchmark=release.benchmark,
        kind="team",
        invited_by=operator,
        user=member,
        key="for-the-member",
        expires_at=timezone.now() + timedelta(days=1),
    )
    values = {
        "slug": "hidden-gem",
        "number": 1,
        "index": 3,
        "page": "tutorial",
        "name": "sample.csv",
        "download": "notes.txt",
        "export": "roster.csv",
        "key": "a-guess",
        "secret": secret.rstrip("/").rpartition("/")[2],
        "attempt": attempt.uid,
        "entrant": attempt.entrant.uid,
        "registration": registration.uid,
        "team": team.uid,
        "user": colleague.uid,
        "steward": people["steward"].uid,
        "token": member.tokens.get().pk,
        "membership": colleague.memberships.get().pk,
        "invitation": team.invitations.get().pk,
        "invite": invite.pk,
        "invite_key": invite.key,
    }
    clients = {role: world.browser_of(user) for role, user in people.items()}
    clients |= {"visitor": Client(), "steward": two_factor_client(people["steward"])}
    start_wizard(clients["operator"], labels)
    values["setup"] = Setup.objects.get().uid
    return SimpleNamespace(values=values, clients=clients)


def knock(client, route, values):
    """Whether the role gets in, and what it is shown. Whatever it changes is undone."""
    path = "/" + re.sub("<([^>]+)>", lambda name: str(values[name[1]]), route)
    with transaction.atomic():
        response = client.get(path)
        if response.status_code == 405:
            response = client.post(path)
        body = b"".join(response).decode(errors="replace")
        transaction.set_rollback(True)
    to_login = response.get("Location", "").startswith("/accounts/login/")
    assert response.status_code < 500, path
    return response.status_code not in (401, 403, 404) and not to_login, response.status_code, body


def test_each_role_gets_in_where_it_should_and_nobody_is_shown_a_label(site):
    wrong = {}
    for route, allowed in WHO_GETS_IN.items():
        Benchmark.objects.update(is_holdout=bool(HOLDOUT_ONLY.search(route)))
        answers = {role: knock(client, route, site.values) for role, client in site.clients.items()}
        if (got_in := {role for role, (inside, *_) in answers.items() if inside}) != allowed:
            wrong[route] = got_in
        for role, (*_, body) in answers.items():
            own_file = role == "member" and route == f"{S}file/"
            assert LABEL_DIGITS not in body, (route, role)
            assert (PREDICTION_DIGITS in body) == own_file, (route, role)
    assert wrong == {}


def test_to_an_outsider_a_private_benchmark_is_one_that_does_not_exist(site):
    Benchmark.objects.update(access="private")
    nothing = "00000000-0000-4000-8000-000000000000"
    absent = site.values | {"slug": "no-such-gem", "attempt": nothing, "registration": nothing}
    for role in ("visitor", "stranger"):
        client = site.clients[role]
        for route in WHO_GETS_IN:
            _, status, body = knock(client, route, site.values)
            if re.search("<(slug|attempt|registration)>", route):
                _, same_status, same_body = knock(client, route, absent)
                assert status == same_status in (401, 404), (route, role)
                # A page may repeat the address that was asked for, and nothing more.
                assert body.count("hidden-gem") == same_body.count("no-such-gem"), (route, role)
            else:
                assert "hidden-gem" not in body.lower(), (route, role)
