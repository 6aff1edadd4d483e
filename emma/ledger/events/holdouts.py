"""What a team writes down about the use of its own hold-out."""

from emma.ledger.events.base import Event


class DecisionRecorded(Event, frozen=True, tag="decision.recorded"):
    """The decision that a look informed, added after the look."""

    release: str
    attempt: str
    digest: str


class LooksImported(Event, frozen=True, tag="looks.imported"):
    """Self-reported looks at the release's rows. Its reserve gives no test score from here on."""

    release: str
    looks: int
    digest: str
