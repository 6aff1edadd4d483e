"""Reads about people and teams. Each getter returns only what is the visitor's own."""

import hashlib
from uuid import UUID

from django.contrib.auth.models import AnonymousUser
from django.db import DEFAULT_DB_ALIAS
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from apps.accounts.models import ApiToken, Invitation, Membership, Team, User
from apps.sql import fetch
from emma.errors import BadInput


def digest(secret: str) -> str:
    """Hash a token or a link's secret. These are 256 random bits, so they need no salt."""
    return hashlib.sha256(secret.encode()).hexdigest()


def user_with_token(secret: str) -> User | None:
    """Return the token's holder. Fields that the API seldom needs are read on first use."""
    rows = fetch(
        "SELECT u.id, u.username, u.uid FROM accounts_user u "
        "JOIN accounts_apitoken t ON t.user_id = u.id "
        "WHERE t.digest = %s AND t.expires_at > %s AND u.is_active",
        digest(secret),
        timezone.now(),
    )
    if not rows:
        return None
    [(pk, username, uid)] = rows
    values = {"id": pk, "username": username, "is_active": True, "uid": UUID(str(uid))}
    return User.from_db(DEFAULT_DB_ALIAS, list(values), list(values.values()))


def user_named(username: str) -> User:
    user = User.objects.filter(username__iexact=username, is_active=True).first()
    if user is None:
        raise BadInput(f"Nobody has the username “{username}”. Ask them to sign up first.")
    return user


def operators() -> QuerySet[User]:
    return User.objects.filter(is_operator=True, is_active=True).order_by("username")


def memberships(team: Team) -> QuerySet[Membership]:
    """Return the team's memberships, oldest first."""
    return team.memberships.select_related("user").order_by("pk")


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).order_by("pk")


def invitation_with(secret: str) -> Invitation | None:
    return open_invitations().filter(digest=digest(secret)).first()


def own_team(user: User | AnonymousUser, uid: UUID) -> Team:
    return get_object_or_404(_teams_of(user), uid=uid)


def own_teams_membership(user: User | AnonymousUser, pk: int) -> Membership:
    return get_object_or_404(Membership, pk=pk, team__in=_teams_of(user))


def own_teams_invitation(user: User | AnonymousUser, pk: int) -> Invitation:
    return get_object_or_404(Invitation, pk=pk, team__in=_teams_of(user))


def own_token(user: User | AnonymousUser, pk: int) -> ApiToken:
    return get_object_or_404(ApiToken, pk=pk, user__pk=user.pk)


def _teams_of(user: User | AnonymousUser) -> QuerySet[Team]:
    return user.teams.all() if isinstance(user, User) else Team.objects.none()
