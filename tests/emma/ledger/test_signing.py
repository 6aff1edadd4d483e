from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from emma.ledger.signing import SigningKey, canonical, signed_by, signed_bytes

SEED = bytes(range(32))
KEY = SigningKey(SEED)


def test_keys_and_signatures_are_those_of_openssl():
    theirs = Ed25519PrivateKey.from_private_bytes(SEED)
    assert b64decode(KEY.public) == theirs.public_key().public_bytes_raw()
    assert KEY.sign_bytes(b"text") == theirs.sign(b"text")


def test_a_signature_on_a_value_is_none_on_its_bare_bytes():
    assert signed_by(KEY.public, [1], KEY.sign([1.0]))
    assert not signed_bytes(KEY.public, canonical([1]), b64decode(KEY.sign([1])))


@pytest.mark.parametrize("junk", ["", "é", "AAAA", "!", "A" * 43 + "=", "A" * 86 + "=="])
def test_a_malformed_key_or_signature_is_simply_not_valid(junk):
    assert not signed_by(junk, [1], KEY.sign([1]))
    assert not signed_by(KEY.public, [1], junk)
