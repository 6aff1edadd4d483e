"""What people do with teams, tokens and the operator's role."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core import signing
from django.db import IntegrityError, transaction
from django.db.models import ProtectedError
from django.urls import reverse
from django.utils import timezone

from apps.accounts import mail
from apps.accounts.access import is_operator, require
from apps.accounts.models import NAME_LENGTH, ApiToken, Invitation, Membership, Team, User, fold
from apps.accounts.rules import is_member, leads, may_remove
from apps.accounts.selectors import digest, open_invitations, operators
from emma.errors import BadInput

TOKEN_DAYS = 365
INVITATION_LIFE = timedelta(days=14)
SETUP_LINK_LIFE = timedelta(days=1)

# Control characters, bytes that were not text, and marks that reorder the text around them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")

# An app above this one checks and logs each change to a team, just before it is made. A hook gets
# the team, the member or the new name, and who brought the change about. BadInput says no.
before_joining: list[Callable[[Team, User, User], None]] = []
before_leaving: list[Callable[[Team, User, User], None]] = []
before_renaming: list[Callable[[Team, str, User], None]] = []
after_joining: list[Callable[[Team], None]] = []


@transaction.atomic
def create_team(name: str, founder: User | None = None, *, made_by_host: bool = False) -> Team:
    team = Team(name=_checked_name(name), made_by_host=made_by_host)
    _save_named(team)
    if founder:
        join_team(team, founder)
    return team


@transaction.atomic
def rename_team(team: Team, name: str, *, by: User) -> None:
    require(leads, by, team)
    name = _checked_name(name)
    for hook in before_renaming:
        hook(team, name, by)
    team.name = name
    _save_named(team)


def _checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not fold(name) or len(name) > NAME_LENGTH or _UNPRINTABLE.search(name):
        raise BadInput(f"A team's name must be 1 to {NAME_LENGTH} printable characters.")
    return name


def _save_named(team: Team) -> None:
    try:
        team.save()
    except IntegrityError:
        raise BadInput(f"A team called “{team}” exists already. Choose another name.") from None


@transaction.atomic
def join_team(team: Team, user: User, invited_by: User | None = None) -> None:
    if not is_member(user, team):
        for hook in before_joining:
            hook(team, user, invited_by or user)
        Membership.objects.get_or_create(team=team, user=user)
        for note in after_joining:
            note(team)


@transaction.atomic
def leave_team(team: Team, user: User, by: User | None = None) -> None:
    """Take a user out of a team, and delete the invitations they sent, or they could rejoin.

    The team's attempts stay. An empty team is deleted, unless it has entered a benchmark.
    """
    for hook in before_leaving:
        hook(team, user, by or user)
    team.memberships.filter(user=user).delete()
    team.invitations.filter(invited_by=user).delete()
    if not team.memberships.exists():
        with suppress(ProtectedError):  # it is on a benchmark's record
            team.delete()


@transaction.atomic
def remove_member(membership: Membership, *, by: User) -> None:
    """Remove a member, and withdraw every open invitation, since they may have its link."""
    require(may_remove, by, membership)
    if membership.user == by:
        raise BadInput("To go yourself, press Leave team.")
    team = membership.team
    leave_team(team, membership.user, by)
    team.removals.get_or_create(user=membership.user)
    team.invitations.all().delete()


@transaction.atomic
def invite(team: Team, *, by: User, email: str = "") -> str:
    """Create an invitation to the team and return its link. With an `email`, also send it there."""
    require(is_member, by, team)
    secret = secrets.token_urlsafe(32)
    invitation = team.invitations.create(
        invited_by=by,
        email=email,
        digest=digest(secret),
        expires_at=timezone.now() + INVITATION_LIFE,
    )
    link = settings.EMMA_URL + reverse("team_invitation", args=[secret])
    mail.send([email], "accounts/invitation.txt", {"invitation": invitation, "link": link})
    return link


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    if is_member(user, invitation.team):
        return  # a member who tries the link does not use it up
    deleted, _ = open_invitations().filter(pk=invitation.pk).delete()
    if not deleted:
        raise BadInput("This invitation is no longer open. Ask the team for a new one.")
    was_removed, _ = invitation.team.removals.filter(user=user).delete()
    if was_removed and not leads(invitation.invited_by, invitation.team):
        raise BadInput(
            "You were removed from this team. Only its longest-standing member can invite you back."
        )
    join_team(invitation.team, user, invitation.invited_by)


def issue_token(user: User, name: str, days: int = TOKEN_DAYS) -> str:
    """Create an API token and return its secret, which cannot be shown again."""
    secret = f"emma_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + timedelta(days=days)
    ApiToken.objects.create(user=user, name=name, digest=digest(secret), expires_at=expires_at)
    return secret


@transaction.atomic
def add_team_with_token(name: str) -> tuple[Team, str]:
    """Create an admitted team for scripts. Its one member has an API token and no password."""
    user = User.objects.create_user(f"service-{secrets.token_hex(6)}")
    return create_team(name, user, made_by_host=True), issue_token(user, "emma team add")


@transaction.atomic
def replace_team_token(name: str) -> tuple[Team, str]:
    """Revoke the token of a team that `emma team add` made, and return a new one."""
    membership = Membership.objects.filter(
        team__folded_name=fold(name),
        user__username__startswith="service-",
        user__password__startswith="!",
        user__last_login=None,
    ).first()
    if membership is None:
        raise BadInput(f"No team called “{name}” was made by `emma team add`.")
    membership.user.tokens.all().delete()
    return membership.team, issue_token(membership.user, "emma team token")


@transaction.atomic
def restore_team(name: str, user: User) -> Team:
    """Add the user to a team that everyone has left. Refuse if it has other members."""
    team = Team.objects.filter(folded_name=fold(name)).first()
    if team is None:
        raise BadInput(f"No team is called “{name}”.")
    if team.memberships.exists() and not is_member(user, team):
        raise BadInput(f"“{team}” has members. One of them can invite {user}.")
    join_team(team, user)
    return team


def set_operator(user: User, *, to: bool, by: User) -> None:
    require(is_operator, by, None)
    if user == by and not to:
        raise BadInput("Only another operator can remove you, so that one always remains.")
    User.objects.filter(pk=user.pk).update(is_operator=to)


def setup_link() -> str | None:
    """Return a link that makes the first operator. It stops working once there is one."""
    if operators().exists():
        return None
    key = signing.dumps("", salt="first-operator")
    return settings.EMMA_URL + reverse("first_operator", args=[key])


def is_setup_key(key: str) -> bool:
    try:
        signing.loads(key, salt="first-operator", max_age=SETUP_LINK_LIFE)
    except signing.BadSignature:
        return False
    return not operators().exists()


def make_first_operator(user: User) -> None:
    user.is_operator = True
    user.save(update_fields=["is_operator"])
