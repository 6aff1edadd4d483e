"""The operator's side of admission: the teams that wait, the rules and the class list."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count
from django.db.models.functions import Lower

from apps.accounts.models import Membership, Team, User, fold
from apps.benchmarks import admission
from apps.benchmarks.models import Benchmark, Entrant
from apps.benchmarks.services.settings import change_details
from apps.benchmarks.writing import record_change, writing
from apps.submissions.admission import admit_by_rules, unadmitted
from apps.submissions.models import Attempt, Flag
from emma.errors import BadInput

LONGEST_LIST = 5000
_ADDRESS = re.compile(r"""[^\s,;:<>()"@]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+""")


@dataclass(frozen=True)
class Member:
    username: str
    domain: str  # of their address. The operator is never shown the rest of it.
    is_verified: bool
    joined_at: datetime


@dataclass(frozen=True)
class Applicant:
    """A team that is not admitted, with evidence on whether it is someone's second team."""

    entrant: Entrant
    members: list[Member]
    attempts: int
    resembles: list[str]  # the teams that its predictions are near-copies of
    has_admitted_member: bool  # a member's account or address is in an admitted team already
    claims_listed_address: bool  # an address that is on the class list, and is not verified

    @property
    def looks_doubtful(self) -> bool:
        return bool(self.resembles) or self.has_admitted_member


def applicants(benchmark: Benchmark, entrants: Sequence[Entrant]) -> list[Applicant]:
    """Return an `Applicant` for each team, in a fixed number of queries."""
    if not entrants:
        return []
    teams = [each.team for each in entrants if each.team]
    credentials = admission.credentials_of(benchmark, teams)
    used, listed = admission.used_identities(benchmark), admission.listed_identities(benchmark)
    users = defaultdict(list)
    for member in Membership.objects.filter(team__in=teams).select_related("user").order_by("pk"):
        users[member.team_id].append(member.user)
    sent = Attempt.objects.filter(entrant__in=entrants).values_list("entrant")
    attempts, resembles = dict(sent.annotate(Count("pk"))), _near_copies(entrants)
    found = []
    for entrant in entrants:
        assert entrant.team_id is not None
        own, people = credentials[entrant.team_id], users[entrant.team_id]
        claimed = {admission.identity_of(benchmark, user.email) for user in people if user.email}
        found.append(
            Applicant(
                entrant,
                [_member(user, own) for user in people],
                attempts.get(entrant.pk, 0),
                sorted(resembles[entrant.pk]),
                has_admitted_member=not used.isdisjoint(own.identities | claimed),
                claims_listed_address=not listed.isdisjoint(claimed - own.identities),
            )
        )
    return found


def _member(user: User, own: admission.Credentials) -> Member:
    address = user.email.lower()
    domain = address.rpartition("@")[2]
    return Member(user.username, domain, address in own.addresses, user.date_joined)


def _near_copies(entrants: Sequence[Entrant]) -> defaultdict[int, set[str]]:
    flags = Flag.objects.filter(attempt__entrant__in=entrants, kind__in=["near_copy", "swarm"])
    names = defaultdict(set)
    for entrant, other in flags.exclude(others=None).values_list(
        "attempt__entrant", "others__name"
    ):
        names[entrant].add(other)
    return names


def unadmitted_named(benchmark: Benchmark, names: Sequence[str]) -> list[Entrant]:
    """Return the named teams that can still be admitted. Raise `BadInput` for an unknown name."""
    named = benchmark.entrants.filter(team__folded_name__in=map(fold, names))
    known = set(named.values_list("team__folded_name", flat=True))
    if unknown := [f"“{name}”" for name in names if fold(name) not in known]:
        raise BadInput(
            f"No team called {' or '.join(unknown[:10])} has entered. Nobody was admitted. "
            "To admit a team before it enters, put it on the class list."
        )
    return list(unadmitted(benchmark).filter(pk__in=named))


def change_rules(benchmark: Benchmark, rules: Mapping[str, Any], by: User | None) -> list[Entrant]:
    """Change which teams are admitted by rule, and return the waiting ones that this admits."""
    with writing(benchmark):
        change_details(benchmark, rules, by)
        return admit_by_rules(benchmark, by)


@dataclass(frozen=True)
class Listed:
    count: int
    not_understood: list[str]
    admitted: list[Entrant]


def set_class_list(benchmark: Benchmark, text: str, by: User | None) -> Listed:
    """Replace the class list. A line has email addresses, a username or a team's name.

    A name must exist already, since anyone could take it later.
    """
    cleaned = (line.strip('\ufeff \t,;"') for line in text.splitlines())
    lines = list(dict.fromkeys(filter(None, cleaned)))
    if len(lines) > LONGEST_LIST or any(len(line) > 10_000 for line in lines):
        raise BadInput(f"A class list has at most {LONGEST_LIST:,} lines, one for each person.")
    addresses = [address for line in lines for address in _ADDRESS.findall(line)]
    names = [line for line in lines if not _ADDRESS.search(line)]
    named = _accounts_and_teams(names)
    if lines and not (addresses or named):
        raise BadInput("No line has an email address, or the name of an account or a team.")
    listed: dict[str, User | Team | str] = {**{each: each for each in addresses}, **named}
    entries = {admission.identity_of(benchmark, who): name for name, who in listed.items()}
    with writing(benchmark) as log:
        before = admission.class_list_of(benchmark)
        if entries.keys() != before.keys():
            record_change(log, {"class_list": sorted(entries)}, by)
        if entries != before:
            admission.replace_class_list(benchmark, entries)
        admitted = admit_by_rules(benchmark, by)
    return Listed(len(entries), [name for name in names if name not in named], admitted)


def _accounts_and_teams(names: Sequence[str]) -> dict[str, User | Team]:
    folded = [fold(name) for name in names]
    accounts = User.objects.alias(lower=Lower("username")).filter(lower__in=folded, is_active=True)
    users = {fold(user.username): user for user in accounts}
    teams = Team.objects.prefetch_related("members").in_bulk(folded, field_name="folded_name")
    found: dict[str, User | Team] = {}
    for name, key in zip(names, folded, strict=True):
        user, team = users.get(key), teams.get(key)
        if user and team and user not in team.members.all():
            raise BadInput(
                f"“{name}” is both an account and someone else's team. Give an address instead."
            )
        if either := user or team:
            found[name] = either
    return found
