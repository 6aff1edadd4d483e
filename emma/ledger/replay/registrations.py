"""Replays pre-registrations. The log's order, not a clock, decides if a sign-off came in time."""

from emma.ledger.entries import LogEntry
from emma.ledger.events.registrations import (
    Registered,
    RegistrationDecided,
    RegistrationPublished,
    RegistrationWithdrawn,
    SignOffConfirmed,
)
from emma.ledger.replay.records import (
    Forbidden,
    LoggedBenchmark,
    LoggedRegistration,
    apply,
)
from emma.rules import ReleaseStage


@apply.register
def file(event: Registered, state: LoggedBenchmark, entry: LogEntry) -> None:
    if event.registration in state.registrations:
        raise Forbidden(f"registration {event.registration!r} was already filed, and is frozen")
    state.release(event.release)
    if event.previous is not None:
        state.registration(event.previous)
    state.registrations[event.registration] = LoggedRegistration(event, entry.actor)


@apply.register
def decide(event: RegistrationDecided, state: LoggedBenchmark, entry: LogEntry) -> None:
    registration = _as_read(state, event)
    if entry.actor is None or entry.actor == registration.author:
        raise Forbidden("a registration is decided by someone other than its author")
    state.require_not_removed(entry.actor)
    in_time = state.release(registration.filed.release).stage < ReleaseStage.OPENING
    registration.approved_in_time = event.approved and (in_time or registration.approved_in_time)


@apply.register
def confirm(event: SignOffConfirmed, state: LoggedBenchmark, entry: LogEntry) -> None:
    registration = _as_read(state, event)
    if event.release != registration.filed.release:
        raise Forbidden("the registration belongs to another release")
    registration.confirmed_in_time |= state.release(event.release).stage < ReleaseStage.OPEN


@apply.register
def withdraw(event: RegistrationWithdrawn, state: LoggedBenchmark, entry: LogEntry) -> None:
    state.registration(event.registration).withdrawn = True


@apply.register
def publish(event: RegistrationPublished, state: LoggedBenchmark, entry: LogEntry) -> None:
    state.registration(event.registration)


def _as_read(
    state: LoggedBenchmark, event: RegistrationDecided | SignOffConfirmed
) -> LoggedRegistration:
    registration = state.registration(event.registration)
    if event.content_hash != registration.filed.content_hash:
        raise Forbidden("the content that was reviewed is not the content that was filed")
    return registration
