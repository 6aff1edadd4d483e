"""Ed25519 signatures over canonical JSON (RFC 8785).

Checking them is most of the cost of verifying a log, and libsodium does it faster than OpenSSL.
"""

import base64

import msgspec
import nacl.signing
import rfc8785
from nacl.exceptions import BadSignatureError

# Keeps a signature on a value from being taken for one on a checkpoint, whose key may be the same.
_CONTEXT = b"\x00emma statement v1\n"


def canonical(value: object) -> bytes:
    return rfc8785.dumps(msgspec.to_builtins(value))


class SigningKey:
    def __init__(self, seed: bytes) -> None:
        self._key = nacl.signing.SigningKey(seed)
        self.public = base64.b64encode(bytes(self._key.verify_key)).decode()

    def sign_bytes(self, message: bytes) -> bytes:
        return self._key.sign(message).signature

    def sign(self, value: object) -> str:
        return base64.b64encode(self.sign_bytes(_CONTEXT + canonical(value))).decode()


def signed_bytes(public: str, message: bytes, signature: bytes) -> bool:
    try:
        key = nacl.signing.VerifyKey(base64.b64decode(public, validate=True))
        key.verify(message, signature)
    except (BadSignatureError, ValueError):
        return False
    return True


def signed_by(public: str, value: object, signature: str) -> bool:
    return signed_json(public, canonical(value), signature)


def signed_json(public: str, stored: bytes, signature: str) -> bool:
    """Check a signature like `signed_by`, for a value that is already canonical JSON."""
    try:
        raw = base64.b64decode(signature, validate=True)
    except ValueError:
        return False
    return signed_bytes(public, _CONTEXT + stored, raw)
