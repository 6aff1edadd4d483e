"""Randomness and digests from a secret. Keyed hashes replay on any machine and NumPy version."""

import hashlib
import hmac
import secrets

import numpy as np
from numpy.typing import NDArray


def new_secret() -> bytes:
    return secrets.token_bytes(32)


def derive(secret: bytes, purpose: str) -> bytes:
    """A key that tells nothing of the secret, nor of its keys for other purposes."""
    return hmac.digest(secret, purpose.encode(), "sha256")


def random_words(secret: bytes, purpose: str, count: int) -> NDArray[np.uint64]:
    return np.frombuffer(hashlib.shake_256(derive(secret, purpose)).digest(8 * count), "<u8")


def secret_order(secret: bytes, purpose: str, count: int) -> NDArray[np.intp]:
    return np.argsort(random_words(secret, purpose, count), kind="stable")


def salted_digest(salt: bytes, content: bytes) -> str:
    """A commitment: it can be checked with the salt, and cannot be guessed without."""
    return hmac.digest(salt, content, "sha256").hex()
