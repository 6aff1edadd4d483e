"""What the worker and the server say to each other, in MessagePack."""

from typing import Annotated, TypeAlias
from uuid import UUID

import msgspec

from emma.custody.corrections import Reason
from emma.custody.statements import Judgement, PublishedFiles, Signed
from emma.formats.limits import MAX_ROWS
from emma.ledger.events import Statement
from emma.ledger.events.attempts import AttemptJudged, AttemptRanked, FinalScored
from emma.ledger.events.corrections import LabelsCorrected, ScoresCorrected
from emma.ledger.events.oversight import Rescored
from emma.ledger.events.registrations import SignOffConfirmed
from emma.ledger.events.releases import ReleaseClosed, ReleaseOpened, ReleaseSealed, SecretPublished
from emma.ledger.handovers import Handovers
from emma.stats.figures import Comparison
from emma.values import Value

MEDIA_TYPE = "application/vnd.msgpack"
MOST_QUESTIONS = 5000
Index: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
Sentence: TypeAlias = Annotated[str, msgspec.Meta(max_length=200, pattern=r"^[^\x00]*$")]


class Compared(Statement, frozen=True, tag="steward.compared"):
    """A board's bands. The co-steward signs them, but they are not logged."""

    release: str
    closed: bool
    attempts: tuple[str, ...]
    comparison: Comparison


class Declined(Statement, frozen=True, tag="steward.declined"):
    """The co-steward will not score or rank this attempt. The server fails it, and refunds it."""

    release: str
    attempt: str
    ranking: bool
    cause: Sentence
    lost: str = ""  # the attempt whose upload neither side has whole, if that is the cause


Single: TypeAlias = (
    SignOffConfirmed
    | AttemptRanked
    | FinalScored
    | Rescored
    | SecretPublished
    | Compared
    | Declined
    | ScoresCorrected
)


class Stated(Value, frozen=True, tag=True):
    signed: Signed[Single]


class Sealed(Value, frozen=True, tag=True):
    signed: Signed[ReleaseSealed]
    reused_rows: Annotated[int, msgspec.Meta(ge=0, le=MAX_ROWS)] = 0  # from earlier releases


class Corrected(Value, frozen=True, tag=True):
    signed: Signed[LabelsCorrected]
    reason: Reason


class Opened(Value, frozen=True, tag=True):
    opening: PublishedFiles


class Judged(Value, frozen=True, tag=True):
    judgement: Judgement


class Closed(Value, frozen=True, tag=True):
    finals: tuple[Signed[FinalScored], ...]
    closed: Signed[ReleaseClosed]


Answer: TypeAlias = Stated | Sealed | Opened | Judged | Closed | Corrected
AnyStatement: TypeAlias = (
    Single
    | ReleaseSealed
    | ReleaseOpened
    | AttemptJudged
    | FinalScored
    | ReleaseClosed
    | LabelsCorrected
)


def statements_of(answer: Answer) -> list[Signed[AnyStatement]]:
    match answer:
        case Stated() | Sealed() | Corrected():
            return [answer.signed]
        case Opened():
            return [answer.opening.signed]
        case Judged():
            return [answer.judgement.signed]
        case Closed():
            return [*answer.finals, answer.closed]


def is_logged(statement: Statement) -> bool:
    return not isinstance(statement, Compared | Declined)


class Batch(Value, frozen=True):
    after: Annotated[int, msgspec.Meta(ge=0)]  # an answer logged from here on is a repeat
    answers: tuple[Answer, ...]


class Outcome(Value, frozen=True):
    refusals: tuple[str | None, ...]  # for each answer; None if it is recorded


class LogPage(Value, frozen=True):
    key: str
    checkpoint: str  # of the log up to this page's end
    entries: tuple[bytes, ...]
    more: bool
    handovers: Handovers = ()  # of the whole log, which lead from its first key to `key`


class Presence(Value, frozen=True):
    cosigned: tuple[str, Sentence] | None = None  # a checkpoint, and the key that co-signed it
    waits: dict[UUID, Sentence] = {}  # by attempt
    checked: Index = 0  # how many of the log's entries the worker has read
    questions: Annotated[tuple[Index, ...], msgspec.Meta(max_length=MOST_QUESTIONS)] = ()


class Subject(Value, frozen=True):
    """A team's name, or a pre-registration's content. Only the content has a hash in the log."""

    name: str
    salt: bytes = b""
    content: bytes = b""
