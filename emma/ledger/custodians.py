"""Reports who had custody of each release, and how much of the log a co-steward has signed."""

from emma.errors import Unverified
from emma.ledger import checkpoints
from emma.ledger.checkpoints import Checkpoint
from emma.ledger.replay import LogState
from emma.ledger.report import Pins, ReleaseCustody, Verification


def check_custodians(state: LogState, pins: Pins, report: Verification) -> None:
    pinned_before = False
    for release in state.releases.values():
        if release.seal is None:
            continue
        key, name = release.seal.signing_key, f"Release {release.number}"
        pinned = key in pins.steward_keys
        # Only releases from before the co-steward took over may be the operator's own.
        if pins.steward_keys and not pinned and (release.custody == "steward" or pinned_before):
            raise Unverified(f"{name} is sealed with {key}, which is not a pinned key.")
        pinned_before |= pinned
        report.custodians.append(ReleaseCustody(release.number, release.custody, key, pinned))
        if release.custody == "operator":
            report.notices.append(f"{name} is in operator custody: its scores are on trust.")
        elif not pinned:
            report.notices.append(f"{name}'s steward key was not pinned.")
        if disputed := sum(team.disputed for team in release.teams.values()):
            report.notices.append(f"{name} has rows that re-scoring disputes: {disputed}.")
        for change in release.corrections:
            report.notices.append(
                f"{name}'s labels were corrected. Rows changed: {change.changed:,}. "
                f"Rows dropped: {change.dropped:,}."
            )
        if release.imported_looks:
            standing, withdrawn = sum(release.imported_looks.values()), release.withdrawn_looks
            report.notices.append(
                f"{name} is a validation set. Self-reported looks on record: {standing:,}."
                + (f" Its lead withdrew {withdrawn:,} self-reported in error." if withdrawn else "")
            )
        if owed := len(release.to_correct):
            report.notices.append(f"{name} has teams that still await corrected scores: {owed}.")
        if release.unchecked_finals:
            report.notices.append(
                f"{name}'s metric is not installed here, so the choice of final entry was not "
                f"checked for teams that made no pick: {release.unchecked_finals}."
            )
        finals = (team.final.event for team in release.teams.values() if team.final)
        if repeated := sum(final.repeated for final in finals):
            report.notices.append(
                f"{name} has test scores from before the server was restored, for attempts that "
                f"are not the final entries by this log: {repeated}."
            )
        if release.logged_late:
            report.notices.append(
                f"{name} has uploads that were logged just after its deadline, and arrived in "
                f"time on the operator's word: {release.logged_late}."
            )
    if starts := state.false_starts:
        report.notices.append(
            f"This benchmark was started again. Earlier starts that had published their inputs: "
            f"{sum(each.opened for each in starts)}. Registrations filed on earlier starts: "
            f"{sum(each.registrations for each in starts)}."
        )
    if removed := state.stewards_removed_by_server:
        report.notices.append(f"Co-stewards removed by whoever runs the server: {removed}.")
    if pins.steward_keys and not pinned_before:
        raise Unverified("No release in this log is sealed with the pinned steward key.")


def check_cosignatures(notes: dict[str, Checkpoint], pins: Pins, report: Verification) -> None:
    """Check the co-stewards' signatures on `notes`, which are checkpoints of this log."""
    for custodian in report.custodians:
        for note, checkpoint in notes.items():
            if not checkpoints.cosignature(note, custodian.key):
                continue
            if custodian.custody != "steward":  # which would spare it the steward's sign-offs
                raise Unverified(
                    f"Release {custodian.release} claims operator custody under a steward's key."
                )
            report.cosigned = max(report.cosigned, checkpoint.size)
    if pins.steward_keys and not report.cosigned:
        raise Unverified("The export has no checkpoint co-signed with the pinned steward key.")
    held = any(custodian.custody == "steward" for custodian in report.custodians)
    if held and report.cosigned < report.size:
        report.notices.append(
            f"The co-steward has not vouched for entries from {report.cosigned} on: "
            "their order and presence rest on the operator's word."
        )
