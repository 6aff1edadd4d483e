"""Finds and compares pre-registrations, and says which of them an attempt may cite."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from apps.accounts.access import Visitor
from apps.accounts.models import Team, User, fold
from apps.audit import selectors as audit
from apps.benchmarks.models import Access, Benchmark, Custody, Entrant, Release, Role, Stage
from apps.benchmarks.selectors import ensure_visible, own_entrant
from apps.preregistration.models import CONTENT_FIELDS, PreRegistration, SignOff
from emma.ledger.digests import Opening

BEFORE_OPENING = (Stage.DRAFT, Stage.SEALED)


def registrations() -> QuerySet[PreRegistration]:
    return PreRegistration.objects.select_related(
        "release__benchmark", "entrant", "filed_as", "sign_off__entry", "entry", "previous", "next"
    )


def get_registration(user: Visitor, uid: UUID) -> PreRegistration:
    record = get_object_or_404(registrations(), uid=uid)
    ensure_visible(user, record.release.benchmark)
    return record


def registrations_in(benchmark: Benchmark) -> QuerySet[PreRegistration]:
    return registrations().filter(release__benchmark=benchmark).order_by("-pk")


def release_taking_registrations(benchmark: Benchmark) -> Release | None:
    """Return the release that has yet to open. After a rotation, that is the next one."""
    return benchmark.releases.filter(stage__in=BEFORE_OPENING).first()


def citable(release: Release, entrant: Entrant | None) -> list[PreRegistration]:
    """Return the team's registrations that an attempt may cite, newest first."""
    own = registrations().filter(release=release, entrant=entrant).order_by("-pk")
    return [record for record in own if not why_it_does_not_count(record)]


def receipt_of(record: PreRegistration, *, opened: bool) -> Any:
    opening = Opening("content_hash", bytes(record.salt), record.content)
    return audit.receipt(record.entry, [opening] if opened else [])


def why_it_does_not_count(record: PreRegistration) -> str | None:
    """Return why no attempt may cite this registration, or None if one may.

    It must have been approved before the release opened, going by the order of the log.
    """
    sign_off: SignOff | None = getattr(record, "sign_off", None)
    opened = record.release.unsealed_index
    if record.withdrawn_at:
        return "was withdrawn"
    if sign_off is None:
        return "has not been signed off by the co-steward"
    if not sign_off.approved:
        return "was returned by the co-steward"
    if opened is not None and sign_off.entry.index > opened:
        return "was approved only after the release was opened"
    if record.release.custody == Custody.STEWARD and not sign_off.confirmed:
        return "has not been confirmed on the co-steward's own machine"
    return None


def stewards_of(benchmark: Benchmark) -> QuerySet[User]:
    return User.objects.filter(roles__benchmark=benchmark, roles__kind=Role.Kind.STEWARD)


@dataclass(frozen=True)
class DiffLine:
    change: str  # "removed", "added" or "kept"
    text: str


def changes(old: PreRegistration, new: PreRegistration) -> dict[str, list[DiffLine]]:
    """Compare two versions line by line, for each field that differs."""
    texts = {name: (getattr(old, name), getattr(new, name)) for name in CONTENT_FIELDS}
    return {
        name: _compare(before.splitlines(), after.splitlines())
        for name, (before, after) in texts.items()
        if before != after
    }


def _compare(old: list[str], new: list[str]) -> list[DiffLine]:
    lines = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [DiffLine("removed", text) for text in old[start:end]]
        lines += [
            DiffLine("kept" if tag == "equal" else "added", t) for t in new[new_start:new_end]
        ]
    return lines


@dataclass(frozen=True)
class ActingTeam:
    """The team that a person would act for in a benchmark, before `enter` binds them to it."""

    team: Team | None  # None until they have a team that may enter, and have chosen it
    entrant: Entrant | None  # None until that team's first action here
    others: Sequence[Team]  # that they could still act for


def acting_team(user: User, benchmark: Benchmark, team_name: str = "") -> ActingTeam:
    """Choose the team that the user has competed in, else the one named, else their only one."""
    entrants = benchmark.entrants.filter(team__in=user.memberships.values("team"))
    entered = {
        entrant.team_id: entrant.merged_into or entrant
        for entrant in entrants.select_related("merged_into")
    }
    teams = [t for t in user.teams.all() if benchmark.access == Access.PUBLIC or t.pk in entered]
    own = own_entrant(user, benchmark)
    usual = [team for team in teams if own and entered.get(team.pk) == own]
    if usual and user.seats.filter(benchmark=benchmark).exists():
        return ActingTeam(usual[0], own, ())  # one person competes in one team
    named = [team for team in teams if team.folded_name == fold(team_name)]
    chosen = next(iter(named or usual or (teams if len(teams) == 1 else [])), None)
    others = [team for team in teams if team != chosen]
    return ActingTeam(chosen, entered.get(chosen.pk) if chosen else None, others)
