"""What people do with teams and tokens."""

import secrets
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from apps.accounts.models import ApiToken, Membership, Team, User
from apps.accounts.selectors import digest
from emma.errors import BadInput

TOKEN_DAYS = 365


@transaction.atomic
def create_team(name: str, founder: User | None = None) -> Team:
    name = " ".join(name.split())
    try:
        team = Team.objects.create(name=name)
    except IntegrityError:
        raise BadInput(f"A team called “{name}” exists already. Choose another name.") from None
    if founder:
        join_team(team, founder)
    return team


def join_team(team: Team, user: User) -> None:
    Membership.objects.get_or_create(team=team, user=user)


def leave_team(team: Team, user: User) -> None:
    Membership.objects.filter(team=team, user=user).delete()


def issue_token(user: User, name: str, days: int = TOKEN_DAYS) -> str:
    """Returns the secret, which cannot be shown again."""
    secret = f"emma_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + timedelta(days=days)
    ApiToken.objects.create(user=user, name=name, digest=digest(secret), expires_at=expires_at)
    return secret


@transaction.atomic
def add_team_with_token(name: str) -> tuple[Team, str]:
    """A team for scripts: its one member has a token and no password."""
    user = User.objects.create_user(f"service-{secrets.token_hex(6)}")
    return create_team(name, user), issue_token(user, "emma team add")
