"""Inviting a co-steward, another operator or a team. Nobody gets a role without accepting it."""

import secrets

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from apps.accounts import mail
from apps.accounts.models import Team, User
from apps.accounts.selectors import digest
from apps.accounts.services import INVITATION_LIFE, create_team
from apps.benchmarks.models import Benchmark, Entrant, Invite, Role
from apps.benchmarks.people import is_removed
from apps.benchmarks.rules import may_compete, operates, role_of
from apps.benchmarks.selectors import open_invites, own_entrant
from apps.benchmarks.services.entrants import enter_invited
from apps.benchmarks.services.removal import let_back_in
from apps.benchmarks.services.roles import grant_role
from apps.benchmarks.writing import writing
from emma.errors import BadInput


def invite(
    benchmark: Benchmark,
    kind: Invite.Kind,
    to: User | str,
    *,
    by: User,
    reusable: bool = False,
) -> str:
    """Make and send an invitation, and return its link.

    `to` is a user, an email address, or "" for a link that the operator passes on.
    """
    user, email = (to, "") if isinstance(to, User) else (None, to)
    if user and kind != Invite.Kind.TEAM and role_of(user, benchmark):
        raise BadInput(f"{user} has a role here already, and nobody holds two.")
    secret = secrets.token_urlsafe(32)
    made = benchmark.invites.create(
        kind=kind,
        invited_by=by,
        user=user,
        email=email,
        key=secret if user else digest(secret),
        reusable=reusable and kind == Invite.Kind.TEAM,
        expires_at=timezone.now() + INVITATION_LIFE,
    )
    link = settings.EMMA_URL + reverse("benchmark_invite", args=[secret])
    mail.send([to], "benchmarks/invite.txt", {"invite": made, "link": link})
    return link


def accept_role(offer: Invite, user: User) -> None:
    with writing(offer.benchmark):
        if role_of(user, offer.benchmark):
            raise BadInput("You have a role here already. The invitation stays open for another.")
        if not operates(offer.invited_by, offer.benchmark):  # sent as they were being removed
            raise BadInput("Whoever invited you is no longer an operator. Ask one who is.")
        _use(offer)
        grant_role(offer.benchmark, user, Role.Kind(offer.kind), by=offer.invited_by)


def accept_place(offer: Invite, user: User, team: Team | str) -> Entrant:
    """Enter one of the user's teams, or a new one of this name."""
    benchmark = offer.benchmark
    with writing(benchmark):
        if not may_compete(user, benchmark):
            raise BadInput("You are or were co-steward of this benchmark, so you cannot compete.")
        # An invitation by name is the operator's own word. A link may have been passed on.
        is_back = offer.user == user and let_back_in(benchmark, user, offer.invited_by)
        if is_removed(user, benchmark):
            raise BadInput("You were removed from this benchmark. Ask its operator to let you in.")
        if entered := own_entrant(user, benchmark):
            if is_back:
                _use(offer)
                return entered
            raise BadInput(f"You take part already, with “{entered}”.")
        if user.seats.filter(benchmark=benchmark).exists():
            raise BadInput("You have competed here in another team. Ask it to invite you back.")
        _use(offer)
        team = create_team(team, user) if isinstance(team, str) else team
        return enter_invited(offer, team, user)


def _use(offer: Invite) -> None:
    """Refuse an invitation that is no longer open, and delete it unless it is reusable."""
    still_open = open_invites().filter(pk=offer.pk)
    if not (still_open.exists() if offer.reusable else still_open.delete()[0]):
        raise BadInput("This invitation is no longer open. Ask the operator for a new one.")
