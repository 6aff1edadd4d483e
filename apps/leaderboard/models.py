"""What the board shows. Every figure here has passed the disclosure rule."""

import uuid
from functools import cached_property

from django.db import models
from django.urls import reverse

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.benchmarks.models import Entrant, Release
from apps.preregistration.models import PreRegistration
from emma.stats.figures import Figure
from emma.values import from_json


class Status(models.TextChoices):
    PENDING = "pending"
    SCORED = "scored"
    REFUSED = "refused"
    FAILED = "failed"


class Attempt(models.Model):
    """An accepted upload. The predictions themselves are in custody."""

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    release = models.ForeignKey(Release, models.PROTECT, related_name="attempts", db_index=False)
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="attempts")
    number = models.PositiveIntegerField()
    sender = models.ForeignKey(User, models.SET_NULL, null=True, related_name="attempts")
    created_at = models.DateTimeField()
    spent_at = models.DateTimeField(null=True)  # set while it holds a slot

    note = models.TextField(blank=True)
    model_name = models.CharField(max_length=200, blank=True)
    training_data = models.TextField(blank=True)
    code_url = models.URLField(max_length=500, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    registration = models.ForeignKey(
        PreRegistration, models.PROTECT, null=True, related_name="attempts"
    )

    digest = models.CharField(max_length=64)  # salted, and in the log
    # These three are never shown, except the salt in the team's own receipt.
    salt = models.BinaryField()
    fingerprint = models.CharField(max_length=64)  # tells a repeat
    sketch = models.BinaryField(default=b"")  # encrypted by the custodian

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    reason = models.CharField(max_length=32, blank=True)
    detail = models.TextField(blank=True)
    score = models.FloatField(null=True)  # the validation score
    disclosed = models.JSONField(null=True)
    scorer_version = models.CharField(max_length=32, blank=True)
    appeal_upheld = models.BooleanField(default=False)
    promoted = models.BooleanField(default=False)  # holds a ranking look
    ranking_score = models.FloatField(null=True)
    is_final = models.BooleanField(default=False)  # the team's own pick

    accepted_entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)
    judged_entry = models.ForeignKey(
        Entry, models.PROTECT, null=True, related_name="+", db_index=False
    )
    ranked_entry = models.ForeignKey(
        Entry, models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        indexes = [
            models.Index(fields=["release", "entrant", "number"]),
            models.Index(fields=["release", "judged_entry"]),
            # Without the team, SQLite could walk every team's attempts to count one's.
            models.Index(fields=["release", "status", "entrant"]),
        ]

    def __str__(self) -> str:
        return f"Attempt {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("attempt", args=[self.uid])

    @cached_property
    def figure(self) -> Figure | None:
        return from_json(self.disclosed, Figure) if self.disclosed else None


class LeaderboardRow(models.Model):
    """A team's figure, with the hashes that tie it to its file, release, scorer and log entry."""

    class Kind(models.TextChoices):
        BOARD = "board", "Board score"
        TEST = "test", "Test score"

    release = models.ForeignKey(Release, models.PROTECT, related_name="rows", db_index=False)
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="rows")
    kind = models.CharField(max_length=8, choices=Kind)
    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="rows")
    # Repeated here, or comparing a board's rows would read the whole table of attempts.
    attempt_uid = models.CharField(max_length=36)
    # A test row has no figure where the metric is undefined, or only the verdict is released.
    score = models.FloatField(null=True)
    disclosed = models.JSONField(null=True)
    ship = models.BooleanField(null=True)
    looks = models.PositiveIntegerField()
    ranking_looks = models.PositiveIntegerField()

    unranked = models.BooleanField()
    sort_key = models.FloatField()  # lower is better, whatever the metric's direction
    band = models.PositiveIntegerField(null=True)  # None until the custodian has compared
    pre_registered = models.BooleanField()
    disputed = models.BooleanField(default=False)

    predictions_hash = models.CharField(max_length=64)
    release_hash = models.CharField(max_length=64)
    scorer_version = models.CharField(max_length=32)
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)
    entry_hash = models.CharField(max_length=64)

    class Meta:
        # By disclosed score, the earlier entry first.
        ordering = ["unranked", "sort_key", "attempt_id"]
        indexes = [
            models.Index(fields=["release", "kind", "unranked", "sort_key", "attempt"]),
            models.Index(fields=["release", "kind", "looks", "id"]),
        ]
        constraints = [
            models.UniqueConstraint(fields=["release", "entrant", "kind"], name="one_row_each")
        ]

    def __str__(self) -> str:
        return f"{self.entrant}: {self.score}"

    @cached_property
    def figure(self) -> Figure | None:
        return from_json(self.disclosed, Figure) if self.disclosed else None


def score_kind(release: Release, kind: str) -> str:
    """What the figure in a row of this kind is called."""
    return release.reserve_kind if kind == LeaderboardRow.Kind.TEST else str(kind)
