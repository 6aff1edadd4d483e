"""Replays the granting and removal of the roles of operator and co-steward."""

from emma.ledger.entries import LogEntry
from emma.ledger.events.governance import RoleGranted, RoleRemoved
from emma.ledger.replay.records import (
    Forbidden,
    LoggedBenchmark,
    apply,
)
from emma.rules import ReleaseStage


@apply.register
def grant_role(event: RoleGranted, state: LoggedBenchmark, entry: LogEntry) -> None:
    if event.role not in ("operator", "steward"):
        raise Forbidden(f"{event.role!r} is no role")
    if event.holder in state.roles:
        raise Forbidden("its holder has a role already")
    if state.former_roles.get(event.holder, event.role) != event.role:
        raise Forbidden("nobody is both operator and co-steward, even in turn")
    state.require_not_removed(entry.actor)
    state.roles[event.holder] = event.role
    state.former_roles.pop(event.holder, None)


@apply.register
def remove_role(event: RoleRemoved, state: LoggedBenchmark, entry: LogEntry) -> None:
    peers = [holder for holder, role in state.roles.items() if role == event.role]
    if event.holder not in peers:
        raise Forbidden("its holder does not have that role")
    if event.role == "operator":
        if entry.actor not in (None, *peers):
            raise Forbidden("only an operator removes an operator")
        # After that, the last operator must be free to erase their account.
        unfinished = any(each.stage is not ReleaseStage.CLOSED for each in state.releases.values())
        if peers == [event.holder] and unfinished:
            raise Forbidden("a benchmark that has not closed keeps an operator")
    elif entry.actor is None:
        state.stewards_removed_by_server += 1
    elif entry.actor not in peers[: peers.index(event.holder) + 1]:
        raise Forbidden("a co-steward steps down, or is removed by one who was there before them")
    state.former_roles[event.holder] = state.roles.pop(event.holder)
