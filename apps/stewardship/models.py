from functools import cached_property

from django.db import models

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.benchmarks.models import Benchmark, Entrant, Release, Role
from apps.leaderboard.models import LeaderboardRow, score_kind
from apps.submissions.models import Attempt, Flag
from emma.ledger.events.corrections import Change, ScoresCorrected
from emma.stats.figures import Figure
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


class WorkerReport(models.Model):
    """What the co-steward's worker last said waits for confirmation."""

    benchmark = models.OneToOneField(Benchmark, models.CASCADE, related_name="+")
    checked = models.PositiveBigIntegerField(default=0)  # how many entries it had read
    questions = models.JSONField(default=list)  # the entries' numbers

    def __str__(self) -> str:
        return f"The worker's report at entry {self.checked}"


class FlagRuling(models.Model):
    """Who resolved a flag, so that the co-steward can review what the operator dismissed."""

    flag = models.OneToOneField(Flag, models.PROTECT, related_name="ruling")
    role = models.CharField(max_length=16, choices=Role.Kind)
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)

    def __str__(self) -> str:
        return f"Resolved by the {self.get_role_display().lower()}"


class Nomination(models.Model):
    """A request to have a row re-scored. It is logged when the next round starts."""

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

    @property
    def team_name(self) -> str:
        return self.entrant.name_at(self.requested_at)

    @property
    def score_kind(self) -> str:
        return score_kind(self.release, self.kind)


class Schedule(models.Model):
    """A new release every so many days, sealed `window_days` before it opens."""

    benchmark = models.OneToOneField(Benchmark, models.PROTECT, related_name="schedule")
    every_days = models.PositiveIntegerField()
    window_days = models.PositiveIntegerField()
    started_at = models.DateTimeField()
    # The release that was current when the operator was last emailed to bring new rows.
    reminded_of = models.ForeignKey(Release, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Every {self.every_days} days"


class Rotation(models.Model):
    """Why a release follows another, and when its window for pre-registration ends."""

    class Cause(models.TextChoices):
        SCHEDULE = "schedule", "On schedule"
        NEW_ROWS = "new_rows", "To bring new rows"
        BUG = "bug", "To fix a bug"

    release = models.OneToOneField(Release, models.PROTECT, related_name="rotation")
    cause = models.CharField(max_length=16, choices=Cause)
    opens_at = models.DateTimeField()
    reused_rows = models.PositiveIntegerField(default=0)
    stall_reported = models.BooleanField(default=False)  # that it has not opened on time

    def __str__(self) -> str:
        return f"Rotation to {self.release}"


class CarryOver(models.Model):
    """Links a model's attempt on an earlier release to its attempt on a later one."""

    attempt = models.OneToOneField(Attempt, models.PROTECT, related_name="carried")
    earlier = models.ForeignKey(Attempt, models.PROTECT, related_name="carried_on")

    def __str__(self) -> str:
        return f"{self.attempt}, carried over"

    @property
    def change(self) -> float | None:
        """The new validation score minus the old one."""
        old, new = self.earlier.score, self.attempt.score
        return None if old is None or new is None else new - old


class Correction(models.Model):
    """A corrected labelled file, from its proposal on. The labels themselves are in custody."""

    class State(models.TextChoices):
        PROPOSED = "proposed"  # the operator has yet to confirm it
        WAITING = "waiting"  # for the co-steward
        DROPPED = "dropped"
        DECLINED = "declined"
        MADE = "made"

    release = models.ForeignKey(Release, models.PROTECT, related_name="corrections")
    state = models.CharField(max_length=16, choices=State, default=State.PROPOSED)
    stated = models.JSONField()  # a Change
    reason = models.TextField(blank=True)
    salt = models.BinaryField()  # opens the reason's digest in the log
    after_close = models.BooleanField(default=False)
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Correction {self.change.number} to release {self.release.number}"

    @cached_property
    def change(self) -> Change:
        return from_json(self.stated, Change)

    @property
    def summary(self) -> str:
        return self.change.summary


class CorrectedTeam(models.Model):
    """A team's new scores after a correction. They are owed until it has an `entry`."""

    correction = models.ForeignKey(Correction, models.PROTECT, related_name="teams")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="corrected")
    entry = models.ForeignKey(Entry, models.PROTECT, null=True, related_name="+", db_index=False)

    def __str__(self) -> str:
        return f"New scores for {self.entrant}"

    @property
    def final(self) -> Figure | None:
        """After close, the corrected score of the final entry, read from the log itself."""
        event = self.entry.event if self.entry else None
        return event.scores[0].figure if isinstance(event, ScoresCorrected) else None
