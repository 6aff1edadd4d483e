"""The events in a release's life, from draft to superseded."""

from msgspec.structs import replace

from emma.ledger.events import Event, Statement
from emma.terms import Terms


class ReleaseDrafted(Event, frozen=True, tag="release.drafted"):
    release: str
    number: int
    custody: str  # "operator" or "steward"
    cause: str = ""  # of a rotation: "schedule", "bug" or "new_rows"


class ReleaseSealed(Statement, frozen=True, tag="release.sealed"):
    """The seal. It names the custodian's keys, which sign all later statements on the release."""

    release: str
    signing_key: str
    encryption_key: str
    terms: Terms
    commitment: str  # salted, over the rows, the split, the terms and the rounding floor
    ids_digest: str
    rows: int
    part_rows: tuple[int, int, int]
    generator: str | None = None  # None for a labelled file
    ids_only: bool = False  # opening it publishes the ids, and no inputs to predict from
    # Never logged. Once labels are corrected, `commitment` is theirs, and this is the sealed one.
    first_commitment: str = ""

    @property
    def correction(self) -> str:
        """The commitment to the corrected labels. Empty while they are as they were sealed."""
        return self.commitment if self.first_commitment else ""

    def with_labels(self, commitment: str) -> "ReleaseSealed":
        """Return the seal with this commitment to corrected labels, or as logged if it is empty."""
        first = self.first_commitment or self.commitment
        if commitment in ("", first):
            return replace(self, commitment=first, first_commitment="")
        return replace(self, commitment=commitment, first_commitment=first)


class RulesAdopted(Event, frozen=True, tag="rules.adopted"):
    """From here on, the release follows this version of `emma.rules`."""

    release: str
    version: int


class OpeningRequested(Event, frozen=True, tag="release.opening"):
    release: str


class ReleaseOpened(Statement, frozen=True, tag="release.opened"):
    """The release opened. A pre-registration counts only if approved before `OpeningRequested`."""

    release: str
    files_digest: str = ""  # of the files published with it


class ClosingRequested(Event, frozen=True, tag="release.closing"):
    """No upload, promotion or change of final entry is accepted after this."""

    release: str


class ReleaseClosed(Statement, frozen=True, tag="release.closed"):
    release: str
    entries: int
    lost: tuple[str, ...] = ()  # final entries that are scored only once their uploads are restored


class LateScoringSet(Event, frozen=True, tag="late_scoring.set"):
    """Whether the release scores attempts once it has closed."""

    release: str
    allowed: bool


class RotationScheduled(Event, frozen=True, tag="rotation.scheduled"):
    every_days: int | None  # None ends the schedule
    window_days: int | None


class RowsReused(Event, frozen=True, tag="release.reused"):
    """The release reuses this many rows of earlier ones, so it gives no test score."""

    release: str
    rows: int


class ReleaseSuperseded(Event, frozen=True, tag="release.superseded"):
    release: str
    by: str


class SecretPublished(Statement, frozen=True, tag="release.revealed"):
    release: str
    secret: str
