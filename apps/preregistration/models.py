"""Pre-registrations, and the co-steward's decisions on them."""

import uuid
from typing import Any

from django.db import models
from django.urls import reverse

from apps.accounts.models import User
from apps.audit.encrypted import EncryptedText
from apps.audit.models import Entry
from apps.benchmarks.models import Entrant, Release
from emma.ledger.signing import canonical
from emma.secret import salted_digest

CONTENT_FIELDS = ("model_name", "architecture", "training", "model_digest")
_MAY_CHANGE = {"embargoed", "withdrawn_at", "entrant"}


class PreRegistration(models.Model):
    """What a team says that it will submit. It cannot be edited: a change is a new version."""

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    release = models.ForeignKey(Release, models.PROTECT, related_name="registrations")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="registrations")
    # Set after a merge, when the team that filed it is no longer `entrant`.
    filed_as = models.ForeignKey(
        Entrant, models.PROTECT, null=True, related_name="+", db_index=False
    )
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="registrations")
    previous = models.OneToOneField("self", models.PROTECT, null=True, related_name="next")
    version = models.PositiveIntegerField(default=1)
    model_name = EncryptedText()
    architecture = EncryptedText()
    training = EncryptedText()
    model_digest = models.CharField(max_length=64, blank=True)  # SHA-256 of the model file
    salt = models.BinaryField()
    content_hash = models.CharField(max_length=64)
    embargoed = models.BooleanField(default=False)
    withdrawn_at = models.DateTimeField(null=True)
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Pre-registration {self.content_hash[:12]}"

    def save(self, **options: Any) -> None:
        if self.pk and not set(options.get("update_fields") or CONTENT_FIELDS) <= _MAY_CHANGE:
            raise TypeError("A pre-registration is frozen. File a new version.")
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("registration", args=[self.uid])

    @property
    def first_team(self) -> Entrant:
        return self.filed_as or self.entrant

    @property
    def team_name(self) -> str:
        """The name of the team that filed it, as it was then."""
        return self.first_team.name_at(self.created_at)

    @property
    def content(self) -> bytes:
        """The bytes behind `content_hash`."""
        return canonical({name: getattr(self, name) for name in CONTENT_FIELDS})

    @property
    def is_intact(self) -> bool:
        return salted_digest(bytes(self.salt), self.content) == self.content_hash

    @property
    def under_embargo(self) -> bool:
        return self.embargoed and not self.release.is_closed

    @property
    def is_public(self) -> bool:
        return not (self.under_embargo or self.withdrawn_at)

    @property
    def status(self) -> str:
        if self.withdrawn_at:
            return "withdrawn"
        if not hasattr(self, "sign_off"):
            return "waiting"
        return "approved" if self.sign_off.approved else "returned"


class SignOff(models.Model):
    """The co-steward's decision on exactly the content that they read."""

    record = models.OneToOneField(PreRegistration, models.PROTECT, related_name="sign_off")
    steward = models.ForeignKey(User, models.SET_NULL, null=True, related_name="sign_offs")
    approved = models.BooleanField()
    comment = EncryptedText(blank=True)
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)
    confirmed = models.BooleanField(default=False)  # from the steward's own machine, in time

    def __str__(self) -> str:
        return "Approved" if self.approved else "Returned"
