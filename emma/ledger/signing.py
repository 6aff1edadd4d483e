"""Ed25519 signatures over canonical JSON (RFC 8785)."""

import base64

import msgspec
import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

# Keeps a signature on a value from being taken for one on a checkpoint, whose key may be the same.
_CONTEXT = b"\x00emma statement v1\n"


def canonical(value: object) -> bytes:
    return rfc8785.dumps(msgspec.to_builtins(value))


class SigningKey:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = base64.b64encode(self._key.public_key().public_bytes_raw()).decode()

    def sign_bytes(self, message: bytes) -> bytes:
        return self._key.sign(message)

    def sign(self, value: object) -> str:
        return base64.b64encode(self.sign_bytes(_CONTEXT + canonical(value))).decode()


def signed_bytes(public: str, message: bytes, signature: bytes) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public, validate=True))
        key.verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True


def signed_by(public: str, value: object, signature: str) -> bool:
    return signed_json(public, canonical(value), signature)


def signed_json(public: str, stored: bytes, signature: str) -> bool:
    """`signed_by` for a value that is canonical JSON already."""
    try:
        raw = base64.b64decode(signature, validate=True)
    except ValueError:
        return False
    return signed_bytes(public, _CONTEXT + stored, raw)
