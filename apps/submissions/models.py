import uuid

from django.db import models
from django.utils import timezone

from apps.accounts.models import User
from apps.benchmarks.models import Entrant, Release
from apps.leaderboard.models import Attempt


class Job(models.Model):
    """Work for the embedded custodian. The row is the job; it is deleted with its result's commit.

    A co-steward's worker needs none: it reads what is owed from the log.
    """

    class Kind(models.TextChoices):
        JUDGE = "judge"
        RANK = "rank"
        COMPARE = "compare"
        CLOSE = "close"
        RESCORE = "rescore"

    kind = models.CharField(max_length=16, choices=Kind)
    release = models.ForeignKey(Release, models.PROTECT, related_name="jobs")
    # A team's jobs run one at a time and in order, so that racing cannot dodge the query audit.
    entrant = models.ForeignKey(Entrant, models.PROTECT, null=True, related_name="jobs")
    attempt = models.ForeignKey(Attempt, models.PROTECT, null=True, related_name="jobs")
    created_at = models.DateTimeField(default=timezone.now)
    available_at = models.DateTimeField(default=timezone.now)  # the end of a lease or a back-off
    tries = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=200, blank=True)

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"


class Failure(models.Model):
    """A job that the server gave up on, for the operator's page."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="failures")
    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="failures")
    kind = models.CharField(max_length=16, choices=Job.Kind)
    error = models.CharField(max_length=200)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.kind} failed: {self.error}"


class Flag(models.Model):
    """Something for the operator and the co-steward to look at. The teams never see it."""

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    release = models.ForeignKey(Release, models.PROTECT, related_name="flags")
    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="flags")
    kind = models.CharField(max_length=32)  # "context", or a kind of Concern
    detail = models.TextField()
    evidence = models.JSONField(default=dict)
    others = models.ManyToManyField(Entrant, related_name="+")
    salt = models.BinaryField()  # opens the verdict's `concerns_digest`
    created_at = models.DateTimeField()
    resolution = models.TextField(blank=True)
    resolved_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Flag: {self.kind}"


class Appeal(models.Model):
    """A team's case against a refusal by the query audit. The co-steward rules on it, once."""

    class Decision(models.TextChoices):
        OPEN = "open"
        UPHELD = "upheld"
        REJECTED = "rejected"

    attempt = models.OneToOneField(Attempt, models.PROTECT, related_name="appeal")
    text = models.TextField()
    salt = models.BinaryField()  # opens the digest of the text in the log
    filed_at = models.DateTimeField()
    decision = models.CharField(max_length=16, choices=Decision, default=Decision.OPEN)
    ruling = models.TextField(blank=True)
    steward = models.ForeignKey(User, models.SET_NULL, null=True, related_name="rulings")
    decided_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Appeal of attempt {self.attempt.number}"
