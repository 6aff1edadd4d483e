"""A custodian's keys, and the encryption of the uploads sent to it and of its own files."""

import base64
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from emma.ledger.signing import SigningKey
from emma.secret import derive

# One seed, or a function that lists those that there are now, oldest first.
Seeds = bytes | Callable[[], Sequence[bytes]]

_VERSION = b"\x01"
_NONCE_BYTES = 12
_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


class Tampered(Exception):
    """A file in custody is not the one that the log committed to."""


def encrypt_to(encryption_key: str, name: str, content: bytes) -> bytes:
    """Encrypt to a custodian's public key. It decrypts only under the same file name."""
    key = X25519PublicKey.from_public_bytes(base64.b64decode(encryption_key))
    return _VERSION + _HPKE.encrypt(content, key, name.encode())


class _Keys:
    """The keys for signing, for storage and for receiving uploads, all derived from one seed."""

    def __init__(self, seed: bytes) -> None:
        self.signing = SigningKey(derive(seed, "signing"))
        self.own = AESGCM(derive(seed, "storage"))
        self._inbox = X25519PrivateKey.from_private_bytes(derive(seed, "inbox"))
        self.encryption_key = base64.b64encode(self._inbox.public_key().public_bytes_raw()).decode()

    def receive(self, name: str, body: memoryview) -> bytes:
        return _HPKE.decrypt(body, self._inbox, name.encode())

    def decrypt(self, name: str, body: memoryview) -> bytes:
        return self.own.decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], name.encode())


class CustodyKeys:
    """A custodian's keys. It writes under the newest, and reads under any of them."""

    def __init__(self, seeds: Seeds) -> None:
        self._seeds, self._derived = seeds, cache(_Keys)
        self._last_listed: list[_Keys] = []

    @property
    def signing(self) -> SigningKey:
        return self._newest_first()[0].signing

    @property
    def encryption_key(self) -> str:
        return self._newest_first()[0].encryption_key

    def signer(self, public: str) -> SigningKey:
        """Return the key that a seal names, since only that one can sign for its release."""
        found = (keys.signing for keys in self._newest_first() if keys.signing.public == public)
        return next(found, self.signing)

    def receive(self, name: str, blob: bytes) -> bytes:
        """Decrypt what `encrypt_to` wrote."""
        for keys in self._to_try():
            with suppress(InvalidTag, ValueError):
                return keys.receive(name, _body(name, blob))
        raise Tampered(f"{name} was changed, or was not encrypted to this key.")

    def encrypt(self, name: str, content: bytes) -> bytes:
        """Encrypt a file so that nobody but this custodian can read or forge it."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return _VERSION + nonce + self._newest_first()[0].own.encrypt(nonce, content, name.encode())

    def decrypt(self, name: str, blob: bytes) -> bytes:
        for keys in self._to_try():
            with suppress(InvalidTag, ValueError):
                return keys.decrypt(name, _body(name, blob))
        raise Tampered(f"{name} was changed, or was written under another key.")

    def encrypt_again(self, name: str, blob: bytes) -> bytes | None:
        """Return a file or an upload under the newest key, or None if no earlier key opens it."""
        for keys in self._newest_first()[1:]:
            with suppress(InvalidTag, ValueError, Tampered):
                return self.encrypt(name, keys.decrypt(name, _body(name, blob)))
            with suppress(InvalidTag, ValueError, Tampered):
                return encrypt_to(self.encryption_key, name, keys.receive(name, _body(name, blob)))
        return None

    def _newest_first(self) -> list[_Keys]:
        seeds = [self._seeds] if isinstance(self._seeds, bytes) else self._seeds()
        listed = self._last_listed = [self._derived(seed) for seed in reversed(seeds)]
        return listed

    def _to_try(self) -> Iterator[_Keys]:
        """Yield the keys to decrypt with, cached ones first, since listing seeds reads a file."""
        yield from (known := self._last_listed)
        yield from (keys for keys in self._newest_first() if keys not in known)


def _body(name: str, blob: bytes) -> memoryview:
    if blob[:1] != _VERSION:
        raise Tampered(f"{name} is damaged, or comes from a newer version of EMMA.")
    return memoryview(blob)[1:]
