"""What people report about a hold-out. A row is never changed, and its content never lost."""

from django.db import models

from apps.accounts.models import User
from apps.audit.models import Entry
from apps.benchmarks.models import Release
from apps.submissions.models import Attempt


class Decision(models.Model):
    """A note, added after a look, of what was decided because of it."""

    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="decisions")
    text = models.TextField()
    by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="decisions")
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text


class EarlierLook(models.Model):
    """A self-reported look at a release's rows, taken outside EMMA."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="earlier_looks")
    date = models.DateField()
    model = models.TextField(blank=True)
    score = models.FloatField(null=True)
    decision = models.TextField(blank=True)
    entry = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)

    def __str__(self) -> str:
        return f"Self-reported look of {self.date}"


class WithdrawnLook(models.Model):
    """An earlier look that was imported in error. It moves here, so that nothing counts it."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="withdrawn_looks")
    date = models.DateField()
    model = models.TextField(blank=True)
    score = models.FloatField(null=True)
    decision = models.TextField(blank=True)
    reason = models.TextField()
    withdrawal = models.ForeignKey(Entry, models.PROTECT, related_name="+", db_index=False)

    def __str__(self) -> str:
        return f"Withdrawn look of {self.date}"
