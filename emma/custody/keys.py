"""A custodian's keys, and the encryption of the uploads sent to it and of its own files."""

import base64
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from emma.ledger.signing import SigningKey
from emma.secret import derive

_VERSION = b"\x01"
_NONCE_BYTES = 12
_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


class Tampered(Exception):
    """A file in custody is not the one that the log committed to."""


def encrypt_to(encryption_key: str, name: str, content: bytes) -> bytes:
    """Encrypt to a custodian's public key. It decrypts only under the same file name."""
    key = X25519PublicKey.from_public_bytes(base64.b64decode(encryption_key))
    return _VERSION + _HPKE.encrypt(content, key, name.encode())


class CustodyKeys:
    """The keys for signing, for storage and for receiving uploads, all derived from one seed."""

    def __init__(self, seed: bytes) -> None:
        self.signing = SigningKey(derive(seed, "signing"))
        self._own = AESGCM(derive(seed, "storage"))
        self._inbox = X25519PrivateKey.from_private_bytes(derive(seed, "inbox"))
        self.encryption_key = base64.b64encode(self._inbox.public_key().public_bytes_raw()).decode()

    def receive(self, name: str, blob: bytes) -> bytes:
        """Decrypt what `encrypt_to` wrote."""
        try:
            return _HPKE.decrypt(_body(name, blob), self._inbox, name.encode())
        except (InvalidTag, ValueError):
            raise Tampered(f"{name} was changed, or was not encrypted to this key.") from None

    def encrypt(self, name: str, content: bytes) -> bytes:
        """Encrypt a file so that nobody but this custodian can read or forge it."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return _VERSION + nonce + self._own.encrypt(nonce, content, name.encode())

    def decrypt(self, name: str, blob: bytes) -> bytes:
        body = _body(name, blob)
        try:
            return self._own.decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], name.encode())
        except (InvalidTag, ValueError):
            raise Tampered(f"{name} was changed, or was written under another key.") from None


def _body(name: str, blob: bytes) -> memoryview:
    if blob[:1] != _VERSION:
        raise Tampered(f"{name} is damaged, or comes from a newer version of EMMA.")
    return memoryview(blob)[1:]
