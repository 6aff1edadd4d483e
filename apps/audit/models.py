from datetime import datetime

from django.db import models

from emma.ledger import entries, tree
from emma.ledger.events import Event


class Log(models.Model):
    """One benchmark's log. Every write to the benchmark locks this row."""

    origin = models.CharField(max_length=255, unique=True)
    size = models.PositiveBigIntegerField(default=0)
    frontier = models.BinaryField(default=b"")
    last_time = models.DateTimeField(null=True)
    key_number = models.PositiveIntegerField(default=0)  # its place in `keys.LOG_KEYS`

    now: datetime  # only on a Log from `services.lock`

    def __str__(self) -> str:
        return self.origin


class Entry(models.Model):
    """One entry of a log. Database triggers (see `protection`) refuse to change or delete it."""

    id = models.BigAutoField(primary_key=True)
    log = models.ForeignKey(Log, models.PROTECT, related_name="entries", db_index=False)
    index = models.PositiveBigIntegerField()
    time = models.DateTimeField()
    type = models.CharField(max_length=64)
    data = models.BinaryField()  # canonical JSON: the leaf
    hashes = models.BinaryField()  # of the subtrees that this leaf completes, its own first

    class Meta:
        verbose_name_plural = "entries"
        constraints = [models.UniqueConstraint(fields=["log", "index"], name="one_entry_per_index")]
        indexes = [models.Index(fields=["log", "type", "index"])]

    def __str__(self) -> str:
        return f"{self.index}: {self.type}"

    @property
    def leaf_hash(self) -> str:
        return self.hashes[: tree.HASH_SIZE].hex()

    @property
    def event(self) -> Event:
        return entries.decode(bytes(self.data)).event


class Cosignature(models.Model):
    """A co-steward's signature, which says that they have checked the first `size` entries."""

    log = models.ForeignKey(Log, models.PROTECT, related_name="cosignatures", db_index=False)
    size = models.PositiveBigIntegerField()
    key = models.CharField(max_length=44)
    line = models.TextField()  # as it stands in the checkpoint

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["log", "size", "key"], name="one_cosignature_per_key")
        ]

    def __str__(self) -> str:
        return f"{self.size} entries, co-signed by {self.key}"


class Stamp(models.Model):
    """An RFC 3161 authority's proof that the first `size` entries existed at `time`."""

    log = models.ForeignKey(Log, models.PROTECT, related_name="stamps", db_index=False)
    size = models.PositiveBigIntegerField()
    time = models.DateTimeField()
    response = models.BinaryField()  # a TimeStampResp in DER

    class Meta:
        constraints = [models.UniqueConstraint(fields=["log", "size"], name="one_stamp_per_size")]

    def __str__(self) -> str:
        return f"{self.size} entries at {self.time}"
