"""Reads about people and teams."""

import hashlib

from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import ApiToken, Invitation, User


def digest(secret: str) -> str:
    """The secrets are 256 random bits, so a quick hash with no salt is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def user_with_token(secret: str) -> User | None:
    tokens = ApiToken.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())
    token = tokens.select_related("user").first()
    return token.user if token and token.user.is_active else None


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).select_related("team")
