"""Checkpoints (c2sp.org/tlog-checkpoint) as signed notes (c2sp.org/signed-note).

The log signs under its origin's name. The co-steward adds a second line under `STEWARD`.
"""

import re
from base64 import b64decode, b64encode
from hashlib import sha256

from emma.errors import BadInput, Unverified
from emma.ledger.signing import SigningKey, signed_bytes
from emma.values import Value

STEWARD = "emma-steward"

_ED25519 = b"\x01"
_NAME = r"[^\s+\x00-\x1f]+"
_NOTE = re.compile(
    rf"({_NAME})\n(0|[1-9][0-9]{{0,17}})\n([A-Za-z0-9+/]{{42}}[AEIMQUYcgkosw048]=)\n\n"
    rf"((?:— {_NAME} [A-Za-z0-9+/]+=*\n){{1,100}})"
)


class Checkpoint(Value, frozen=True):
    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> str:
        """What is signed and stamped."""
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"


def check_origin(origin: str) -> None:
    if not re.fullmatch(_NAME, origin):
        raise BadInput(f"A log's origin needs a name with no space or plus sign, not {origin!r}.")


def verifier_key(name: str, public: str) -> str:
    """A public key in the form that other signed-note tools take."""
    key = b64encode(_ED25519 + b64decode(public)).decode()
    return f"{name}+{_key_id(name, public).hex()}+{key}"


def public_key(text: str) -> str:
    """Return the bare base64 key, given either that or the form `name+id+key`."""
    text = text.strip()
    if re.fullmatch(r"[A-Za-z0-9+/]{43}=", text):
        return text
    if named := re.fullmatch(rf"({_NAME})\+[0-9a-f]{{8}}\+([A-Za-z0-9+/]{{44}})", text):
        public = b64encode(b64decode(named[2])[1:]).decode()
        if verifier_key(named[1], public) == text:
            return public
    raise BadInput(f"{text[:200]!r} is not a public key. Copy the whole key from the log's page.")


def sign(checkpoint: Checkpoint, key: SigningKey) -> str:
    return f"{checkpoint.text}\n{_signature_line(checkpoint, checkpoint.origin, key)}"


def cosign(note: str, key: SigningKey) -> str:
    """The note with the co-steward's signature added."""
    line = _signature_line(parse(note), STEWARD, key)
    return note if line in note else note + line


def parse(note: str) -> Checkpoint:
    """Read the checkpoint in a note, without checking its signatures."""
    return _split(note)[0]


def is_signed(note: str, log_key: str) -> bool:
    return bool(_line_by(note, parse(note).origin, log_key))


def verified(note: str, log_key: str) -> Checkpoint:
    checkpoint = parse(note)
    if not is_signed(note, log_key):
        raise Unverified(
            f"The checkpoint of size {checkpoint.size} is not signed by the log's key."
        )
    return checkpoint


def cosignature(note: str, steward_key: str) -> str | None:
    """The line by which this co-steward signed the note, if there is a valid one."""
    return _line_by(note, STEWARD, steward_key)


def _split(note: str) -> tuple[Checkpoint, list[str]]:
    if not (parts := _NOTE.fullmatch(note)):
        raise Unverified("The checkpoint is not a signed note of origin, size and root.")
    checkpoint = Checkpoint(parts[1], int(parts[2]), b64decode(parts[3]))
    return checkpoint, parts[4].splitlines(keepends=True)


def _key_id(name: str, public: str) -> bytes:
    return sha256(name.encode() + b"\n" + _ED25519 + b64decode(public)).digest()[:4]


def _format_line(name: str, public: str, signature: bytes) -> str:
    return f"— {name} {b64encode(_key_id(name, public) + signature).decode()}\n"


def _signature_line(checkpoint: Checkpoint, name: str, key: SigningKey) -> str:
    return _format_line(name, key.public, key.sign_bytes(checkpoint.text.encode()))


def _line_by(note: str, name: str, key: str) -> str | None:
    public = public_key(key)
    checkpoint, lines = _split(note)
    for line in lines:
        if encoded := re.fullmatch(r"— \S+ ([A-Za-z0-9+/]{91}=)\n", line):
            signature = b64decode(encoded[1])[4:]
            if line == _format_line(name, public, signature) and signed_bytes(
                public, checkpoint.text.encode(), signature
            ):
                return line
    return None
