"""What a `Holdout` writes down. This is a stored format, so a released field never changes.

An event holds what was decided and shown. Opening a file decides nothing again, so a later version
of the audit or the scorer cannot change a look that was already taken.
"""

from datetime import datetime

from emma.errors import Refusal
from emma.stats.figures import Figure
from emma.terms import Policy, Terms
from emma.values import Value


class Created(Value, frozen=True, tag="created"):
    terms: Terms
    policy: Policy
    admits_everyone: bool
    secret: bytes
    split: bytes  # the `Part` of each row
    floor: float  # the least rounding step
    digests: dict[str, str]  # of the labels, groups and weights, which are not stored


class Attempted(Value, frozen=True, tag="attempted"):
    """A team made an attempt. The predictions are stored beside this event."""

    team: str
    at: datetime
    checksum: int  # of the predictions
    spent: bool
    promoted: bool
    figure: Figure | None = None
    refusal: Refusal | None = None
    note: str = ""


class Noted(Value, frozen=True, tag="noted"):
    team: str
    attempt: int
    note: str


class Promoted(Value, frozen=True, tag="promoted"):
    team: str
    attempt: int
    ranked: bytes | None  # from `Ranked.to_bytes`; None where the metric is undefined


class Admitted(Value, frozen=True, tag="admitted"):
    team: str


class Picked(Value, frozen=True, tag="picked"):
    team: str
    attempt: int


class PolicyChanged(Value, frozen=True, tag="policy changed"):
    policy: Policy


class Closed(Value, frozen=True, tag="closed"):
    finals: dict[str, tuple[int, Figure | None]]  # each team's final entry and its test score


Event = Created | Attempted | Noted | Promoted | Admitted | Picked | PolicyChanged | Closed
