"""Every page and endpoint that answers a GET, found by walking the URLs."""

import re
from contextlib import suppress

from django.urls import URLResolver, get_resolver

_ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
_NOT_OURS = "accounts/"


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        elif not prefix.startswith(_NOT_OURS):
            yield prefix + str(each.pattern)


def addresses(attempt):
    """By route, for an attempt's benchmark, team and registration."""
    release, entrant = attempt.release, attempt.entrant
    values = {"slug": release.benchmark.slug, "number": release.number, "name": "sample.csv"}
    values["index"] = attempt.accepted_entry.index
    registration = entrant.registrations.first()
    named_after = {
        "<slug:slug>/teams/": entrant.uid,
        "manage/teams/": entrant.uid,
        "teams/": entrant.team.uid,
        "attempts/": attempt.uid,
        "submissions/": attempt.uid,
        "registrations/": registration and registration.uid,
    }
    for route in routes():
        uids = [uid for before, uid in named_after.items() if f"{before}<uuid" in route and uid]
        known = values | ({"uid": uids[0]} if uids else {})
        with suppress(KeyError):  # it names something else, such as an invitation
            yield _ARGUMENT.sub(r"<\1>", route), "/" + _ARGUMENT.sub(r"{\1}", route).format(**known)


def read(client, address):
    response = client.get(address)
    if response.streaming:
        for _ in response.streaming_content:
            pass
    return response


def pages(attempt, clients):
    """Yields each route and its address, with the first of the clients that may read it."""
    for route, address in addresses(attempt):
        allowed = (client for client in clients if client.get(address).status_code == 200)
        if client := next(allowed, None):
            yield route, address, client
