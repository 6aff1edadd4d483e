"""What the board shows. Every figure here has passed the disclosure rule."""

from functools import cached_property

from django.db import models

from apps.audit.models import Entry
from apps.benchmarks.models import Entrant, Release
from apps.submissions.models import Attempt
from emma.stats.figures import Figure
from emma.values import from_json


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
        # By disclosed score, the earlier entry first. Equal scores share a rank.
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
    """Return what the score in a row of this kind is called: board, test or validation."""
    return release.reserve_kind if kind == LeaderboardRow.Kind.TEST else str(kind)
