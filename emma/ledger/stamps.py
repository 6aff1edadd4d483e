"""RFC 3161 time stamps on checkpoints."""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta

import httpx
import rfc3161_client as tsp
from asn1crypto.tsp import TimeStampResp  # type: ignore[import-untyped]
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.x509 import Certificate, InvalidVersion, load_der_x509_certificate

from emma.errors import Unverified
from emma.ledger.checkpoints import Checkpoint

# How far an entry's time may contradict a stamp. A stamp is kept only if the two clocks agree
# within a third of this, so a server's wrong clock cannot make its own log fail for ever.
TOLERANCE = timedelta(minutes=15)
_HASHES: dict[str, type[hashes.HashAlgorithm]] = {
    "sha1": hashes.SHA1,
    "sha256": hashes.SHA256,
    "sha384": hashes.SHA384,
    "sha512": hashes.SHA512,
}


def request(checkpoint: Checkpoint, url: str, now: datetime) -> bytes:
    """Get a time stamp on the checkpoint, as a TimeStampResp in DER. Only a hash is sent."""
    builder = tsp.TimestampRequestBuilder(checkpoint.text.encode(), tsp.HashAlgorithm.SHA256)
    query = builder.build()
    headers = {"Content-Type": "application/timestamp-query"}
    reply = httpx.post(url, content=query.as_bytes(), headers=headers, timeout=30)
    response = reply.raise_for_status().content
    time = stamped_at(checkpoint, response)
    try:
        _check_intact(response)
    except (InvalidSignature, InvalidVersion, LookupError, TypeError, ValueError) as error:
        raise Unverified("The reply's signature does not fit its certificate.") from error
    if tsp.decode_timestamp_response(response).tst_info.nonce != query.nonce:
        raise Unverified("The authority answered another request.")
    if abs(time - now) > TOLERANCE / 3:
        raise Unverified(f"The authority's clock says {time}, and this server's {now}.")
    return response


def _check_intact(response: bytes) -> None:
    """Check a reply's signature against the certificate that the reply carries and names by hash.

    The server has no root certificate, and `rfc3161_client` verifies nothing without one.
    """
    signed = TimeStampResp.load(response)["time_stamp_token"]["content"]
    [signer] = signed["signer_infos"]
    said = {each["type"].native: each["values"][0].native for each in signer["signed_attrs"]}
    algorithm = _HASHES[signer["digest_algorithm"]["algorithm"].native]()
    content = signed["encap_content_info"]["content"].contents
    if hashlib.new(algorithm.name, content).digest() != said["message_digest"]:
        raise InvalidSignature
    named = (said.get("signing_certificate_v2") or said["signing_certificate"])["certs"][0]
    name = named.get("hash_algorithm", {"algorithm": "sha1"})["algorithm"]
    carried = (each.dump() for each in signed["certificates"])
    by_hash = {hashlib.new(name, each).digest(): each for each in carried}
    key = load_der_x509_certificate(by_hash[named["cert_hash"]]).public_key()
    signature, message = signer["signature"].native, signer["signed_attrs"].untag().dump()
    if isinstance(key, ec.EllipticCurvePublicKey):
        key.verify(signature, message, ec.ECDSA(algorithm))
    elif not isinstance(key, rsa.RSAPublicKey):
        raise Unverified("The authority signs with neither RSA nor ECDSA.")
    elif signer["signature_algorithm"].signature_algo == "rsassa_pss":
        scheme = padding.PSS(padding.MGF1(algorithm), padding.PSS.AUTO)
        key.verify(signature, message, scheme, algorithm)
    else:
        key.verify(signature, message, padding.PKCS1v15(), algorithm)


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
    except (ValueError, InvalidVersion, tsp.VerificationError) as error:
        raise Unverified(f"{subject} is not valid: {error}") from error
