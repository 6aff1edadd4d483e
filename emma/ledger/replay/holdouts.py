"""Rules for what a team reports about its own hold-out."""

from emma.ledger.entries import Entry
from emma.ledger.events.holdouts import DecisionRecorded, LooksImported
from emma.ledger.replay.records import Benchmark
from emma.ledger.replay.rules import rule


@rule
def record_decision(state: Benchmark, event: DecisionRecorded, entry: Entry) -> None:
    state.release(event.release).attempt(event.attempt)


@rule
def import_looks(state: Benchmark, event: LooksImported, entry: Entry) -> None:
    state.release(event.release).has_a_past = True
