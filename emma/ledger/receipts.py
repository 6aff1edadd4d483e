"""A receipt proves that one entry is in the log. Its holder needs nothing else to show it."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints, entries, tree
from emma.ledger.digests import Opening, Parsing, ids_digest, pack
from emma.ledger.events import Statement
from emma.ledger.events.attempts import AttemptAccepted
from emma.ledger.handovers import Handovers
from emma.ledger.report import Pins, Verification, open_checkpoint
from emma.ledger.signing import SigningKey, signed_by, signed_json
from emma.secret import salted_digest
from emma.values import Value

FORMAT: Literal["emma-receipt"] = "emma-receipt"


class Receipt(Value, frozen=True):
    format: Literal["emma-receipt"]
    version: Literal[1]
    key: str
    checkpoint: str
    entry: str  # the stored bytes, as text, so that reformatting the receipt cannot change them
    proof: tuple[bytes, ...]
    openings: tuple[Opening, ...] = ()
    signature: str = ""  # by the log's key, over all the rest
    handovers: Handovers = ()  # which lead from the log's first key to `key`


def issue(
    key: SigningKey,
    note: str,
    entry: bytes,
    proof: Sequence[bytes],
    openings: Sequence[Opening],
    handovers: Handovers = (),
) -> Receipt:
    log_key = checkpoints.verifier_key(checkpoints.parse(note).origin, key.public)
    unsigned = Receipt(
        FORMAT, 1, log_key, note, entry.decode(), tuple(proof), tuple(openings), "", handovers
    )
    return msgspec.structs.replace(unsigned, signature=key.sign(unsigned))


def verify_receipt(data: bytes, pins: Pins) -> Verification:
    try:
        receipt = msgspec.json.decode(data, type=Receipt)
    except (ValueError, RecursionError) as error:
        raise Unverified(f"The receipt cannot be read: {error}.") from error
    checkpoint, report = open_checkpoint(
        "receipt", receipt.checkpoint, receipt.key, receipt.handovers, pins
    )
    unsigned = msgspec.structs.replace(receipt, signature="")
    if not signed_by(checkpoints.public_key(receipt.key), unsigned, receipt.signature):
        raise Unverified("The receipt was changed after the log signed it.")

    stored = receipt.entry.encode()
    entry, stored_event = entries.decode_signed(stored)
    leaf = tree.leaf_hash(stored)
    if not tree.includes(checkpoint.root, checkpoint.size, leaf, entry.index, receipt.proof):
        raise Unverified("The receipt's proof does not lead from its entry to its checkpoint.")
    for opening in receipt.openings:
        if opening.content is None:
            report.withheld.append(opening)
        else:
            digest = salted_digest(opening.salt, opening.content)
            if digest != getattr(entry.event, opening.field, None):
                raise Unverified(f"The content given for {opening.field!r} is not what was logged.")
            report.opened.append(opening.field)

    report.entry = entry
    if any(checkpoints.cosignature(receipt.checkpoint, key) for key in pins.steward_keys):
        report.cosigned = checkpoint.size
    if isinstance(entry.event, Statement):
        signature = entry.signature or ""
        if not pins.steward_keys:
            report.notices.append("The custodian's signature was not checked: no key was pinned.")
        elif not any(signed_json(key, stored_event, signature) for key in pins.steward_keys):
            raise Unverified("The receipt's statement is not signed by the pinned steward key.")
    elif pins.steward_keys and not report.cosigned:
        report.notices.append("Nothing in this receipt is signed by the pinned steward key.")
    return report


def check_upload(report: Verification, file: bytes, sample: bytes | None, column: str = "") -> None:
    """Check that `file` is the upload of a verified receipt.

    `sample` is the release's sample file, which gives the order in which predictions were hashed.
    """
    event = report.entry.event if report.entry else None
    opening = next((each for each in report.withheld if each.field == "digest"), None)
    if not (isinstance(event, AttemptAccepted) and opening):
        raise BadInput("Only a receipt for an upload can be checked against a file.")
    content = _parsed(file, opening.parsing, sample, column) if opening.parsing else file
    if salted_digest(opening.salt, content) != event.digest:
        raise Unverified("The file is not the one that the receipt is for.")
    report.file_matches = True


def _parsed(file: bytes, parsing: Parsing, sample: bytes | None, column: str) -> bytes:
    # The light install may lack the reader, and no other check needs it.
    from emma.formats.predictions import read_predictions
    from emma.formats.sample import read_sample_ids

    if sample is None:
        raise BadInput("Predictions are hashed in the sample file's order. Give it with --sample.")
    ids = read_sample_ids(sample)
    # In another order, the same values would stand for other predictions.
    if ids.has_nulls() or ids_digest(ids) != parsing.ids_digest:
        raise BadInput("This is not the sample file of the receipt's release. Download it again.")
    return pack(read_predictions(file, parsing.spec, ids, column))
