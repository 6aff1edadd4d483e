from functools import cached_property

from django.db import models

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.benchmarks.models import Benchmark, Entrant, Release
from apps.leaderboard.models import LeaderboardRow
from emma.figures import Figure
from emma.values import from_json


class Declaration(models.Model):
    """A co-steward's conflict-of-interest statement. A change is a new one, and all are public."""

    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="declarations")
    steward = models.ForeignKey(User, models.CASCADE, related_name="declarations")
    text = models.TextField()
    salt = models.BinaryField()  # opens the digest in the log
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)

    def __str__(self) -> str:
        return f"The interests of {self.steward}"


class Nomination(models.Model):
    """Someone's wish to have a row re-scored. It reaches the log with the next round."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="nominations")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="nominations")
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="nominations")
    at = models.DateTimeField()
    waiting = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"Nomination of {self.entrant}"


class ReScoringLog(models.Model):
    """One re-scoring of one row. It waits for the custodian until it has an `entry`."""

    class Cause(models.TextChoices):
        OPERATOR_TEAM = "operator_team", "Operator's team"
        NOMINATED = "nominated", "Nominated"
        SAMPLE = "sample", "Random sample"
        STEWARD = "steward", "Co-steward's own check"

    release = models.ForeignKey(Release, models.PROTECT, related_name="rescorings")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="rescorings")
    cause = models.CharField(max_length=16, choices=Cause)
    requested_at = models.DateTimeField()

    kind = models.CharField(max_length=8, choices=LeaderboardRow.Kind, blank=True)
    shown = models.FloatField(null=True)
    disclosed = models.JSONField(null=True)
    matches = models.BooleanField(null=True)
    fault = models.CharField(max_length=16, blank=True)
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+", db_index=False)

    def __str__(self) -> str:
        return f"Re-scoring of {self.entrant}"

    @cached_property
    def figure(self) -> Figure | None:
        return from_json(self.disclosed, Figure) if self.disclosed else None
