"""Users, teams, invitations and API tokens."""

import unicodedata
import uuid
from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

NAME_LENGTH = 100


def fold(name: str) -> str:
    """Normalise a name, so that case, character width and invisible marks make no difference."""
    if not name.isascii():
        visible = "".join(c for c in name if unicodedata.category(c) != "Cf")
        name = unicodedata.normalize("NFKC", visible)
    return " ".join(name.casefold().split())


class User(AbstractUser):
    uid = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)  # names them in logs
    is_operator = models.BooleanField(default=False)  # may create benchmarks


class Team(models.Model):
    uid = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    name = models.CharField(max_length=NAME_LENGTH)
    # Not an index on LOWER(name): in SQLite that knows only ASCII.
    folded_name = models.TextField(unique=True, editable=False)
    members: "models.ManyToManyField[User, Membership]" = models.ManyToManyField(
        User, through="Membership", related_name="teams"
    )
    made_by_host = models.BooleanField(default=False)  # so it is admitted wherever it enters
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["folded_name"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.folded_name = fold(self.name)
        super().save(*args, **kwargs)


class Membership(models.Model):
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    joined_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="member_once")]

    def __str__(self) -> str:
        return f"{self.user} in {self.team}"


class Removal(models.Model):
    """Someone who was removed from a team. Only its longest-standing member can ask them back."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="removals")
    user = models.ForeignKey(User, models.CASCADE, related_name="removals")

    def __str__(self) -> str:
        return f"{self.user}, removed from {self.team}"


class Invitation(models.Model):
    """Lets one person into a team. Only the digest of its link's secret is kept."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="invitations")
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="invitations_sent")
    email = models.EmailField(blank=True)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation to {self.team}"


class ApiToken(models.Model):
    """Acts as its user in the API. Only the digest of the secret is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=NAME_LENGTH)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    @property
    def expired(self) -> bool:
        return self.expires_at <= timezone.now()


class OutgoingEmail(models.Model):
    """An email that the mail server has not taken yet. It is deleted once it has."""

    address = models.TextField()
    encrypted = models.TextField()  # the subject and body; emptied when EMMA gives up
    created_at = models.DateTimeField(default=timezone.now)
    next_try_at = models.DateTimeField(default=timezone.now, null=True, db_index=True)
    tries = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Email {self.pk}"


class SentForm(models.Model):
    """A posted form and its response, for `apps.accounts.repeats`. It identifies no user."""

    digest = models.CharField(max_length=64, primary_key=True)
    encrypted = models.TextField(blank=True)  # empty until the request has been answered
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest
