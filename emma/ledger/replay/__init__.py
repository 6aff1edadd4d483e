"""Replays a log against the rules, for `emma verify` and for the co-steward's worker."""

from emma.ledger.errors import Violation
from emma.ledger.replay.log import LogState
from emma.ledger.replay.records import (
    Account,
    Attempt,
    Ranking,
    Registration,
    Release,
    Stage,
    Status,
    Team,
)

__all__ = [
    "Account",
    "Attempt",
    "LogState",
    "Ranking",
    "Registration",
    "Release",
    "Stage",
    "Status",
    "Team",
    "Violation",
]
