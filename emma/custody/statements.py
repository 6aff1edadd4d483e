"""What a custodian hands back. Nothing else leaves custody."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from emma.guard.crowd import Concern
from emma.ledger.events.attempts import AttemptJudged
from emma.ledger.events.base import Statement
from emma.ledger.events.releases import ReleaseOpened
from emma.ledger.signing import canonical
from emma.secret import salted_digest
from emma.values import Value

S = TypeVar("S", bound=Statement, covariant=True)

SAMPLE_FILE = "sample.csv"
INPUTS_FILE = "inputs.csv"
SIGNATURE_FILE = "signature.json"


@dataclass(frozen=True)
class Signed(Generic[S]):
    statement: S
    signature: str


@dataclass(frozen=True)
class Opening:
    signed: Signed[ReleaseOpened]
    files: Mapping[str, bytes]


class Concerns(Value, frozen=True):
    """What an attempt looks like beside other teams'. For the operator and the steward only."""

    salt: bytes
    found: tuple[Concern, ...] = ()

    @property
    def digest(self) -> str:
        return salted_digest(self.salt, canonical(self.found))


@dataclass(frozen=True)
class Judgement:
    signed: Signed[AttemptJudged]
    concerns: Concerns
    sketch: bytes = b""  # encrypted; hand it back to `watch`


def files_digest(files: Mapping[str, bytes]) -> str:
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return hashlib.sha256(canonical(digests)).hexdigest()
