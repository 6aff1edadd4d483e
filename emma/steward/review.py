"""Describes each entry that waits for confirmation, for `emma steward review`."""

import msgspec

from emma.errors import Unverified
from emma.ledger.events.governance import (
    AdmissionGranted,
    LogKeyReplaced,
    PolicyChanged,
    SlotGranted,
    TeamEntered,
)
from emma.ledger.events.oversight import AppealDecided
from emma.ledger.events.registrations import RegistrationDecided
from emma.ledger.events.releases import LateScoringSet
from emma.rules import TeamKind
from emma.secret import salted_digest
from emma.steward.confirmations import Confirmations, Question
from emma.steward.steward import Steward
from emma.terms import Policy
from emma.values import Value


class ReviewItem(Value, frozen=True):
    entry: int  # the number to confirm or decline
    kind: str
    summary: str
    details: dict[str, str]
    fault: str | None = None  # why it cannot be confirmed


def review(steward: Steward) -> list[ReviewItem]:
    with steward.locked():
        confirmations = steward.confirmations()
        return [_describe(steward, seen, confirmations) for seen in confirmations.questions()]


def registration_content(steward: Steward, registration: str) -> dict[str, str]:
    """Fetch a registration's content. Raises `Unverified` unless it matches the logged hash."""
    filed = steward.log.registrations[registration].filed
    subject = steward.remote.subject(registration)
    if salted_digest(subject.salt, subject.content) != filed.content_hash:
        raise Unverified("The registration's content is not what was logged: it has been changed.")
    try:
        content = msgspec.json.decode(subject.content, type=dict[str, str])
    except ValueError:
        raise Unverified("The registration's content cannot be read.") from None
    if (content.get("model_digest") or None) != filed.model_digest:
        raise Unverified("The registration names another model file than its entry in the log.")
    return content


def limits(policy: Policy | PolicyChanged) -> str:
    per_day = f"{policy.per_day:,} attempts a day" if policy.per_day else "no daily cap"
    return f"{per_day} and " + (f"{policy.budget:,} in all" if policy.budget else "no budget")


def _describe(steward: Steward, seen: Question, confirmations: Confirmations) -> ReviewItem:
    log = steward.log
    match event := seen.event:
        case RegistrationDecided():
            team = _team(steward, log.registrations[event.registration].filed.team)
            summary = f"Sign off a registration by {team}."
            try:
                content = registration_content(steward, event.registration)
            except Unverified as error:
                return ReviewItem(seen.index, "sign_off", summary, {}, str(error))
            details = content | {"hash": f"{event.content_hash} (matches the log)"}
            return ReviewItem(seen.index, "sign_off", summary, details)
        case PolicyChanged():
            summary = f"Loosen the limits to {limits(event)}."
            agreed = limits(confirmations.agreed_limits)
            return ReviewItem(seen.index, "policy", summary, {"agreed so far": agreed})
        case LateScoringSet():
            summary = f"Score attempts on release {log.releases[event.release].number} after close."
            gives = "admitted teams rounded scores on the reserve, within the cap and the budget"
            return ReviewItem(seen.index, "late_scoring", summary, {"it gives": gives})
        case LogKeyReplaced():
            summary = "Accept the log's new key. Until you do, you co-sign nothing more."
            check = "ask the operator for the new key, and not through this server"
            details = {"old key": event.old, "new key": event.new, "first": check}
            return ReviewItem(seen.index, "log_key", summary, details)
        case SlotGranted():
            return ReviewItem(
                seen.index, "slot", f"Give {_team(steward, event.team)} an extra slot.", {}
            )
        case TeamEntered(baseline=True):
            summary = f"Admit {_team(steward, event.team)}."
            gives = "the operator a validation score and a board score, with no pre-registration"
            return ReviewItem(seen.index, "team", summary, {"it gives": gives})
        case TeamEntered() | AdmissionGranted():
            summary = f"Admit {_team(steward, event.team)}."
            teams = len(confirmations.teams)
            allowed = f"{steward.records.team_limit:,} teams; the log has {teams:,}"
            return ReviewItem(seen.index, "team", summary, {"you allowed": allowed})
        case AppealDecided():
            sender = log.releases[event.release].attempts[event.attempt].sender
            summary = (
                f"Uphold an appeal by {_team(steward, sender)}: score without the query audit."
            )
            look = steward.records.releases[event.release].latest.get(event.attempt)
            refusal = look.verdict.refusal if look and look.verdict else None
            details = {"attempt": event.attempt, "refused": refusal.detail if refusal else ""}
            return ReviewItem(seen.index, "appeal", summary, details)


def _team(steward: Steward, team: str) -> str:
    found = steward.log.teams.get(team)
    names = {TeamKind.BASELINE: "the baseline", TeamKind.OPERATOR: "the operator's team"}
    kind = names.get(found.kind, "team") if found else "team"
    return f"{kind} “{steward.remote.subject(team).name[:100]}” ({team[:8]})"
