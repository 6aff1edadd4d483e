"""RFC 3161 time stamps on checkpoints."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta

import httpx
import rfc3161_client as tsp
from cryptography.x509 import Certificate

from emma.errors import Unverified
from emma.ledger.checkpoints import Checkpoint

# How far an entry's time may contradict a stamp. A stamp is kept only if the two clocks agree
# within a third of this, so a server's wrong clock cannot make its own log fail for ever.
TOLERANCE = timedelta(minutes=15)


def request(checkpoint: Checkpoint, url: str, now: datetime) -> bytes:
    """Ask an authority, which sees only a hash. Returns its TimeStampResp in DER."""
    builder = tsp.TimestampRequestBuilder(checkpoint.text.encode(), tsp.HashAlgorithm.SHA256)
    query = builder.build()
    headers = {"Content-Type": "application/timestamp-query"}
    reply = httpx.post(url, content=query.as_bytes(), headers=headers, timeout=30)
    response = reply.raise_for_status().content
    time = stamped_at(checkpoint, response)
    if tsp.decode_timestamp_response(response).tst_info.nonce != query.nonce:
        raise Unverified("The authority answered another request.")
    if abs(time - now) > TOLERANCE / 3:
        raise Unverified(f"The authority's clock says {time}, and this server's {now}.")
    return response


def stamped_at(
    checkpoint: Checkpoint, response: bytes, roots: Sequence[Certificate] = ()
) -> datetime:
    """Return the stamp's time. Its signature is verified only if `roots` are given."""
    digest = hashlib.sha256(checkpoint.text.encode()).digest()
    subject = f"The time stamp on the first {checkpoint.size} entries"
    try:
        stamp = tsp.decode_timestamp_response(response)
        if stamp.status != tsp.PKIStatus.GRANTED:
            raise Unverified(f"{subject} was not granted.")
        if stamp.tst_info.message_imprint.message != digest:
            raise Unverified(f"{subject} is for another log.")
        if roots:
            tsp.VerifierBuilder(roots=list(roots)).build().verify(stamp, digest)
        return stamp.tst_info.gen_time
    except (ValueError, tsp.VerificationError) as error:
        raise Unverified(f"{subject} is not valid: {error}") from error
