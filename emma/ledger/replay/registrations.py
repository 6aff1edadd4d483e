"""Rules for pre-registrations. "Before unseal" compares places in the log, not clocks."""

from emma.ledger.entries import Entry
from emma.ledger.events.registrations import (
    Registered,
    RegistrationDecided,
    RegistrationPublished,
    RegistrationWithdrawn,
    SignOffConfirmed,
)
from emma.ledger.replay.records import Benchmark, Forbidden, Registration, Stage
from emma.ledger.replay.rules import rule


@rule
def file(state: Benchmark, event: Registered, entry: Entry) -> None:
    if event.registration in state.registrations:
        raise Forbidden(f"registration {event.registration!r} was already filed, and is frozen")
    state.release(event.release)
    if event.previous is not None:
        state.registration(event.previous)
    state.registrations[event.registration] = Registration(event, entry.actor)


@rule
def decide(state: Benchmark, event: RegistrationDecided, entry: Entry) -> None:
    registration = _as_read(state, event)
    if entry.actor is None or entry.actor == registration.author:
        raise Forbidden("a registration is decided by someone other than its author")
    state.require_not_removed(entry.actor)
    in_time = state.release(registration.filed.release).stage < Stage.OPENING
    registration.approved = event.approved
    registration.approved_in_time = event.approved and (in_time or registration.approved_in_time)


@rule
def confirm(state: Benchmark, event: SignOffConfirmed, entry: Entry) -> None:
    registration = _as_read(state, event)
    if event.release != registration.filed.release:
        raise Forbidden("the registration belongs to another release")
    registration.confirmed_in_time |= state.release(event.release).stage < Stage.OPEN


@rule
def withdraw(state: Benchmark, event: RegistrationWithdrawn, entry: Entry) -> None:
    state.registration(event.registration).withdrawn = True


@rule
def publish(state: Benchmark, event: RegistrationPublished, entry: Entry) -> None:
    state.registration(event.registration)


def _as_read(state: Benchmark, event: RegistrationDecided | SignOffConfirmed) -> Registration:
    registration = state.registration(event.registration)
    if event.content_hash != registration.filed.content_hash:
        raise Forbidden("the content that was reviewed is not the content that was filed")
    return registration
