"""Whether a file is the upload that a receipt is for. Importing this loads the reader."""

from emma.errors import BadInput
from emma.formats.predictions import read_predictions
from emma.formats.sample import read_sample_ids
from emma.ledger.digests import ids_digest, pack
from emma.ledger.errors import Unverified
from emma.ledger.events.attempts import AttemptAccepted
from emma.ledger.openings import Parsing
from emma.ledger.report import Report
from emma.secret import salted_digest


def check_upload(report: Report, file: bytes, sample: bytes | None, column: str = "") -> None:
    """`report` is of a receipt that has been verified. `sample` is its release's sample file."""
    event = report.entry.event if report.entry else None
    opening = next((each for each in report.withheld if each.field == "digest"), None)
    if not (isinstance(event, AttemptAccepted) and opening):
        raise BadInput("Only a receipt for an upload can be checked against a file.")
    content = _parsed(file, opening.parsing, sample, column) if opening.parsing else file
    if salted_digest(opening.salt, content) != event.digest:
        raise Unverified("The file is not the one that the receipt is for.")
    report.file_matches = True


def _parsed(file: bytes, parsing: Parsing, sample: bytes | None, column: str) -> bytes:
    if sample is None:
        raise BadInput("Predictions are hashed in the sample file's order. Give it with --sample.")
    ids = read_sample_ids(sample)
    # In another order, the same values would stand for other predictions.
    if ids.has_nulls() or ids_digest(ids) != parsing.ids_digest:
        raise BadInput("This is not the sample file of the receipt's release. Download it again.")
    return pack(read_predictions(file, parsing.spec, ids, column))
