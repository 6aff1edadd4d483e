"""Derives keys, random numbers and digests from a secret, the same on every machine."""

import hashlib
import hmac
import secrets
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


def new_secret() -> bytes:
    return secrets.token_bytes(32)


def derive(secret: bytes, purpose: str) -> bytes:
    """Derive a key that reveals neither the secret nor its keys for other purposes."""
    return hmac.digest(secret, purpose.encode(), "sha256")


def random_words(secret: bytes, purpose: str, count: int) -> NDArray[np.uint64]:
    return np.frombuffer(hashlib.shake_256(derive(secret, purpose)).digest(8 * count), "<u8")


def secret_order(secret: bytes, purpose: str, count: int) -> NDArray[np.intp]:
    return np.argsort(random_words(secret, purpose, count), kind="stable")


def salted_digest(salt: bytes, content: bytes | Iterator[bytes]) -> str:
    """Hash content so that it can be checked with the salt, and not guessed without it."""
    digest = salted_hash(salt)
    for piece in content if isinstance(content, Iterator) else [content]:
        digest.update(piece)
    return digest.hexdigest()


def salted_hash(salt: bytes) -> hmac.HMAC:
    """Start a `salted_digest`, for content that is read once and for other purposes too."""
    return hmac.new(salt, digestmod="sha256")
