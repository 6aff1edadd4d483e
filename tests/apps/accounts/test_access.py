from types import SimpleNamespace

import pytest
from django.http import Http404, HttpResponse
from django.urls import path, reverse
from django.utils import timezone
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response

from apps.accounts import selectors, services
from apps.accounts.access import allow, allow_api, anyone, signed_in
from apps.accounts.models import ApiToken
from apps.accounts.rest import Pages
from emma.errors import BadInput, TooLarge
from emma_site import urls


def thing(user, name):
    if name == "hidden":
        raise Http404("The hidden thing")
    return SimpleNamespace(owner=name)


def owns(user, thing):
    return user.username == thing.owner


@allow(owns, on=thing)
def page(request, thing):
    return HttpResponse(thing.owner)


@extend_schema(request=None, responses={201: str})
@allow_api(["GET", "POST"], owns, on=thing)
def api(request, thing):
    if error := {"bad": BadInput, "large": TooLarge}.get(request.data.get("send")):
        raise error("Mend it.")
    return Response({"owner": thing.owner})


@allow_api(["GET"], anyone)
def numbers(request):
    pages = Pages()
    return pages.get_paginated_response(pages.paginate_queryset(range(150), request))


@pytest.fixture(autouse=True)
def _urls(settings):
    class Urls:
        urlpatterns = [
            path("page/<name>", page),
            path("api/<name>", api),
            path("numbers", numbers),
            *urls.urlpatterns,
        ]

    settings.ROOT_URLCONF = Urls


@pytest.fixture
def bearer(founder):
    return {"Authorization": f"Bearer {services.issue_token(founder, 'laptop')}"}


def test_a_page_lets_in_only_whom_its_rule_names(client, founder):
    assert client.get("/page/founder").url == "/accounts/login/?next=/page/founder"
    client.force_login(founder)
    statuses = [client.get(f"/page/{name}").status_code for name in ("founder", "other", "hidden")]
    assert statuses == [200, 403, 404]


def test_the_api_refuses_in_one_shape(client, bearer):
    answers = [
        client.get("/api/founder"),
        client.get("/api/founder", headers={"Authorization": "Bearer é"}),
        client.get("/api/other", headers=bearer),
        client.get("/api/hidden", headers=bearer),
        client.put("/api/founder", headers=bearer),
        client.post("/api/founder", {"send": "bad"}, headers=bearer),
        client.post("/api/founder", {"send": "large"}, headers=bearer),
        client.post("/api/founder", "{", "application/json", headers=bearer),
        client.post("/api/founder", "[" * 10**6, "application/json", headers=bearer),
        client.post("/api/founder", f'"{"a" * 10**7}"', "application/json", headers=bearer),
    ]
    assert [(answer.status_code, answer.json()["reason"]) for answer in answers] == [
        (401, "not_authenticated"),
        (401, "authentication_failed"),
        (403, "permission_denied"),
        (404, "not_found"),
        (405, "method_not_allowed"),
        (422, "schema"),
        (413, "too_large"),
        (422, "schema"),
        (413, "too_large"),
        (413, "too_large"),
    ]
    assert all(set(answer.json()) == {"reason", "detail"} for answer in answers)
    assert "hidden" not in answers[3].text


def test_a_session_cannot_write_to_the_api_without_its_csrf_token(client, founder):
    client.handler.enforce_csrf_checks = True
    client.force_login(founder)
    assert client.get("/api/founder").status_code == 200
    assert client.post("/api/founder").status_code == 403


def test_a_described_view_keeps_its_rule_and_gains_refusals(client):
    description = SchemaGenerator(patterns=[path("api/<name>", api)]).get_schema(public=True)
    assert client.get("/api/founder").status_code == 401
    assert set(description["paths"]["/api/{name}"]["post"]["responses"]) == {"201", "4XX", "503"}
    assert description["components"]["securitySchemes"]["token"]["scheme"] == "bearer"


def test_lists_are_paged(client):
    first = client.get("/numbers").json()
    assert client.get(first["next"]).json() == {"results": list(range(100, 150)), "next": None}


def test_a_flood_of_writes_is_refused_and_reading_goes_on(client, bearer, founder, settings):
    settings.EMMA_WRITE_RATE = "2/d"
    answers = [client.post("/api/founder", headers=bearer) for _ in range(3)]
    client.force_login(founder)
    answers += [client.post("/page/founder"), client.get("/page/founder")]
    assert [answer.status_code for answer in answers] == [200, 200, 429, 429, 200]
    assert answers[2].json()["reason"] == "rate_limit"
    assert all(int(answer["Retry-After"]) > 0 for answer in answers[2:4])


def test_a_long_replay_is_not_a_flood(client, bearer):
    assert {client.post("/api/founder", headers=bearer).status_code for _ in range(140)} == {200}


def test_a_token_is_not_stored_and_takes_one_query(founder, django_assert_num_queries):
    secret = services.issue_token(founder, "laptop")
    assert secret[5:] not in str(ApiToken.objects.values().get())
    with django_assert_num_queries(1):
        assert signed_in(selectors.user_with_token(secret))


@pytest.mark.parametrize("end", ["expiry", "revocation", "deactivation"])
def test_a_token_can_end(client, founder, bearer, end):
    assert client.get("/api/founder", headers=bearer).status_code == 200
    if end == "expiry":
        founder.tokens.update(expires_at=timezone.now())
    elif end == "revocation":
        client.force_login(founder)
        client.post(reverse("revoke_token", args=[founder.tokens.get().pk]))
    else:
        founder.is_active = False
        founder.save()
    assert client.get("/api/founder", headers=bearer).status_code == 401


def test_only_its_owner_revokes_a_token(client, founder, guest, bearer):
    url = reverse("revoke_token", args=[founder.tokens.get().pk])
    assert client.post(url).status_code == 404
    client.force_login(guest)
    assert client.post(url).status_code == 404


def test_a_script_teams_token_can_be_replaced_and_a_persons_cannot(team):
    _, old = services.add_team_with_token("Bots")
    bots, new = services.replace_team_token("bots")
    assert selectors.user_with_token(old) is None
    assert selectors.user_with_token(new).teams.get() == bots
    with pytest.raises(BadInput):
        services.replace_team_token(team.name)
