"""Signs and checks handovers: entries in which a log's old signing key names its new one."""

from collections.abc import Sequence

from msgspec.structs import replace

from emma.errors import Unverified
from emma.ledger import checkpoints
from emma.ledger.checkpoints import Checkpoint
from emma.ledger.events.governance import LogKeyReplaced
from emma.ledger.signing import SigningKey, signed_by

Handovers = tuple[LogKeyReplaced, ...]


def sign(origin: str, index: int, old: SigningKey, new: str) -> LogKeyReplaced:
    unsigned = LogKeyReplaced(origin, index, old.public, new)
    return replace(unsigned, signature=old.sign(unsigned))


def keys_of(origin: str, handovers: Sequence[LogKeyReplaced], current: str) -> list[str]:
    """Return the log's keys, oldest first, after checking that each handed over to the next."""
    keys = [*(each.old for each in handovers), current]
    for each, following in zip(handovers, keys[1:], strict=True):
        is_signed = signed_by(each.old, replace(each, signature=""), each.signature)
        if not is_signed or (each.origin, each.new) != (origin, following):
            raise Unverified(f"The handover at entry {each.index} is not signed by the old key.")
    if len(set(keys)) < len(keys):
        raise Unverified("The log was handed back to a key that had been replaced.")
    return keys


def verified(note: str, handovers: Sequence[LogKeyReplaced], current: str) -> Checkpoint:
    """Check a saved checkpoint, which may be signed by a key that was replaced after it."""
    checkpoint = checkpoints.parse(note)
    for each in handovers:
        if checkpoint.size <= each.index and checkpoints.is_signed(note, each.old):
            return checkpoint
    return checkpoints.verified(note, current)
