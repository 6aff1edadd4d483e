"""Attempts, the jobs that score them, and the flags and appeals that follow."""

import uuid
from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.benchmarks.models import Entrant, Release, Role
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
    # Set where the team that sent it is not `entrant`: in a hold-out, and after a merge.
    sent_as = models.ForeignKey(
        Entrant, models.PROTECT, null=True, related_name="+", db_index=False
    )
    number_before_merge = models.PositiveIntegerField(null=True)
    sender = models.ForeignKey(User, models.SET_NULL, null=True, related_name="attempts")
    created_at = models.DateTimeField()
    spent_at = models.DateTimeField(null=True)  # set while it holds a slot

    note = models.TextField(blank=True)
    model_name = models.CharField(max_length=200, blank=True)
    training_data = models.TextField(blank=True)
    code_url = models.URLField(max_length=500, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    read_as = models.TextField(blank=True)  # the line that told the sender how the file was read
    registration = models.ForeignKey(
        PreRegistration, models.PROTECT, null=True, related_name="attempts"
    )

    digest = models.CharField(max_length=64)  # salted, and in the log
    # These three are never shown, except the salt in the team's own receipt.
    salt = models.BinaryField()
    fingerprint = models.CharField(max_length=64)  # recognises a file that is sent again
    sketch = models.BinaryField(default=b"")  # encrypted by the custodian

    # Of the encrypted upload in storage. Uploads to version 0.1.0 have neither size nor hash.
    stored_bytes = models.PositiveBigIntegerField(default=0)
    stored_hash = models.CharField(max_length=64, blank=True)
    has_original = models.BooleanField(default=True)  # it holds the file as that was sent
    is_lost = models.BooleanField(default=False)  # it was found missing or damaged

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
    late = models.BooleanField(default=False)  # sent after close, and scored on the reserve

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

    @property
    def first_team(self) -> Entrant:
        return self.sent_as or self.entrant

    @property
    def first_number(self) -> int:
        return self.number_before_merge or self.number

    @property
    def team_name(self) -> str:
        """The name of the team that sent it, as it was then."""
        return self.first_team.name_at(self.created_at)

    @cached_property
    def figure(self) -> Figure | None:
        return from_json(self.disclosed, Figure) if self.disclosed else None


class RefusalCount(models.Model):
    """How many of a team's refused uploads the log holds, for one reason."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="+", db_index=False)
    entrant = models.ForeignKey(Entrant, models.CASCADE, related_name="+")
    reason = models.CharField(max_length=32)
    logged = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["release", "entrant", "reason"], name="one_count")
        ]

    def __str__(self) -> str:
        return f"{self.logged} refusals for {self.reason}"


class Arrival(models.Model):
    """An upload that arrived just before a deadline and is still being read. Closing waits."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="arrivals")
    received_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Upload received at {self.received_at}"


class Job(models.Model):
    """Work for the server's own custodian. The transaction that records its result deletes it.

    A co-steward's worker needs no jobs, since it reads what is left to do from the log.
    """

    class Kind(models.TextChoices):
        JUDGE = "judge"
        RANK = "rank"
        COMPARE = "compare"
        CLOSE = "close"
        RESCORE = "rescore"
        CORRECT = "correct"

    kind = models.CharField(max_length=16, choices=Kind)
    release = models.ForeignKey(Release, models.PROTECT, related_name="jobs")
    # A team's jobs run one at a time and in order, so that racing cannot dodge the query audit.
    entrant = models.ForeignKey(Entrant, models.PROTECT, null=True, related_name="jobs")
    attempt = models.ForeignKey(Attempt, models.PROTECT, null=True, related_name="jobs")
    created_at = models.DateTimeField(default=timezone.now)
    available_at = models.DateTimeField(default=timezone.now)  # the end of a lease or a back-off
    tries = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=200, blank=True)

    newest_of_kind: int  # the release's newest job of this kind; set only by `queue.claim`
    team_has_more: bool  # whether the team had later jobs then
    other_releases_wait: bool

    class Meta:
        indexes = [models.Index(fields=["available_at", "id"], name="job_line")]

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

    # These ask whether new teams are one person, which a checked admission has answered.
    OF_NEW_TEAMS = ("swarm", "burst")

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    release = models.ForeignKey(Release, models.PROTECT, related_name="flags")
    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="flags")
    kind = models.CharField(max_length=32)  # "context", or a kind of Concern
    detail = models.TextField()
    evidence = models.JSONField(default=dict)
    others = models.ManyToManyField(Entrant, related_name="+")
    salt = models.BinaryField()  # of the verdict's `concerns_digest`
    created_at = models.DateTimeField()
    resolution = models.TextField(blank=True)
    resolved_at = models.DateTimeField(null=True)
    is_superseded = models.BooleanField(default=False)  # by a flag about the same, larger, group

    def __str__(self) -> str:
        return f"Flag: {self.kind}"


class Appeal(models.Model):
    """A team's case against a refusal by the query audit. It gets one ruling."""

    class Decision(models.TextChoices):
        OPEN = "open"
        UPHELD = "upheld"
        REJECTED = "rejected"

    attempt = models.OneToOneField(Attempt, models.PROTECT, related_name="appeal")
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="appeals")
    text = models.TextField()  # emptied when its author is erased
    salt = models.BinaryField()  # of the digest of the text in the log
    filed_at = models.DateTimeField()
    decision = models.CharField(max_length=16, choices=Decision, default=Decision.OPEN)
    ruling = models.TextField(blank=True)
    steward = models.ForeignKey(User, models.SET_NULL, null=True, related_name="rulings")
    # With no co-steward, `steward` is the operator who ruled.
    ruled_as = models.CharField(max_length=16, choices=Role.Kind, default=Role.Kind.STEWARD)
    decided_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Appeal of attempt {self.attempt.number}"
