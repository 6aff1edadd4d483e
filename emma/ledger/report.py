"""What a verifier trusts beforehand, and what it finds."""

from dataclasses import dataclass, field
from datetime import datetime

from cryptography.x509 import Certificate

from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints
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
    kind: str, note: str, named_key: str, pins: Pins
) -> tuple[Checkpoint, Verification]:
    """Check a file's checkpoint against the key that it names, and that against the pinned one."""
    try:
        key = checkpoints.public_key(named_key)
    except BadInput as error:
        raise Unverified(f"The {kind} names no valid key for its log.") from error
    if pins.log_key not in (None, key):
        raise Unverified(f"The {kind} is signed with {named_key}, which is not the pinned key.")
    checkpoint = checkpoints.verified(note, key)
    report = Verification(
        kind, checkpoint.origin, checkpoint.size, note, named_key, bool(pins.log_key)
    )
    if not report.pinned:
        report.notices.append(
            "The log's key was not pinned. It came from the file itself, and anyone can make a "
            "file that agrees with its own key."
        )
    return checkpoint, report
