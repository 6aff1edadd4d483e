"""What a verifier trusts beforehand, and what it finds."""

from dataclasses import dataclass, field
from datetime import datetime

from cryptography.x509 import Certificate

from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints, handovers
from emma.ledger.checkpoints import Checkpoint
from emma.ledger.digests import Opening
from emma.ledger.entries import LogEntry


@dataclass(frozen=True)
class Pins:
    """What the verifier got from somewhere other than the file. Keys are bare base64."""

    log_key: str | None = None
    steward_keys: tuple[str, ...] = ()
    since: tuple[str, ...] = ()  # older checkpoints, as signed notes
    stamp_roots: tuple[Certificate, ...] = ()


@dataclass(frozen=True)
class ReleaseCustody:
    release: int
    custody: str
    key: str
    pinned: bool


@dataclass
class Verification:
    kind: str  # "export" or "receipt"
    origin: str
    size: int
    checkpoint: str
    log_key: str
    pinned: bool
    cosigned: int = 0  # how many entries a co-steward has vouched for
    notices: list[str] = field(default_factory=list)  # what was not proved
    # Of an export:
    custodians: list[ReleaseCustody] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)
    extends: list[int] = field(default_factory=list)  # the sizes of the older checkpoints
    stamped: int = 0
    stamped_at: datetime | None = None
    # Of a receipt:
    entry: LogEntry | None = None
    opened: list[str] = field(default_factory=list)
    withheld: list[Opening] = field(default_factory=list)  # whose content it does not hold
    file_matches: bool = False


def open_checkpoint(
    kind: str, note: str, named_key: str, chain: handovers.Handovers, pins: Pins
) -> tuple[Checkpoint, Verification]:
    """Verify a file's checkpoint, and return it with a new report.

    It must be signed by `named_key`. A pinned log key must be that key, or one that it replaced.
    """
    try:
        key = checkpoints.public_key(named_key)
    except BadInput as error:
        raise Unverified(f"The {kind} names no valid key for its log.") from error
    keys = handovers.keys_of(checkpoints.parse(note).origin, chain, key)
    if pins.log_key not in (None, *keys):
        raise Unverified(
            f"The {kind} is signed with {named_key}, which is not the pinned key. If the log's key "
            "was replaced since, give this file with --since when you verify a current export."
        )
    checkpoint = checkpoints.verified(note, key)
    report = Verification(
        kind, checkpoint.origin, checkpoint.size, note, named_key, bool(pins.log_key)
    )
    report.notices += [
        f"The log's key was replaced at entry {each.index}: {each.old} handed over to {each.new}."
        for each in chain
    ]
    if not report.pinned:
        report.notices.append(
            "The log's key was not pinned. It came from the file itself, and anyone can make a "
            "file that agrees with its own key."
        )
    return checkpoint, report
