"""The values that a custodian returns. Nothing else leaves custody."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from emma.guard.similarity import Concern
from emma.ledger.events import Statement
from emma.ledger.events.attempts import AttemptJudged
from emma.ledger.events.releases import ReleaseOpened
from emma.ledger.signing import canonical
from emma.secret import salted_digest
from emma.values import Value

S = TypeVar("S", bound=Statement, covariant=True)

SAMPLE_FILE = "sample.csv"
SCORER_FILE = "scorer.py"
REQUIREMENTS_FILE = "requirements.txt"


@dataclass(frozen=True)
class Signed(Generic[S]):
    """A statement with the custodian's signature."""

    statement: S
    signature: str


@dataclass(frozen=True)
class PublishedFiles:
    """The files that opening a release publishes, and the signed statement of their hash."""

    signed: Signed[ReleaseOpened]
    files: Mapping[str, bytes]


class Concerns(Value, frozen=True):
    """Signs that an attempt is related to another team's. Only operator and steward see them."""

    salt: bytes
    found: tuple[Concern, ...] = ()

    @property
    def digest(self) -> str:
        return salted_digest(self.salt, canonical(self.found))


@dataclass(frozen=True)
class Judgement:
    """The result of judging one attempt."""

    signed: Signed[AttemptJudged]
    concerns: Concerns
    sketch: bytes = b""  # an encrypted summary of the predictions, for `CollusionMonitor.watch`


def files_digest(files: Mapping[str, bytes]) -> str:
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return hashlib.sha256(canonical(digests)).hexdigest()
