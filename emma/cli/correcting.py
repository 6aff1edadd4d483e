"""What `emma correct` and `emma steward correct` share."""

from collections.abc import Callable
from typing import Any

import click

from emma.cli.group import (
    EXISTING_FILE,
    ask,
    json_option,
    reference_option,
    with_options,
    yes_option,
)
from emma.cli.sealing_options import allow_unchecked_option
from emma.ledger.events.corrections import Change

SAYS = {
    "unchanged": "This file has the labels that are in force already. Nothing changed.",
    "checked": "Nothing changed, as this was a dry run.",
    "waiting": "The correction waits for the co-steward, who confirms it at their desk.",
    "made": "The labels are corrected. Every team is scored again and told.",
}

_OPTIONS = [
    click.option(
        "--labels",
        type=EXISTING_FILE,
        required=True,
        help="The whole labelled file, corrected. A row that it lacks is dropped.",
    ),
    reference_option,
    click.option("--reason", default="", help="Why. Every team is told, and the board shows it."),
    click.option("--release", "number", type=int, help="Its number.  [default: the current one]"),
    click.option("--dry-run", is_flag=True, help="Only say how many rows would change."),
    yes_option,
    allow_unchecked_option,
    json_option,
]


def correction_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return with_options(_OPTIONS, command)


def agree(change: Change, rows: int, *, dry_run: bool, yes: bool) -> bool:
    click.echo(f"Against the {rows:,} sealed rows, this file has {change.summary}.", err=True)
    if not dry_run:
        ask("Correct the labels? Every team is scored again and told.", yes)
    return not dry_run


def outcome(change: Change | None, state: str) -> dict[str, object]:
    changed, dropped = (change.changed, change.dropped) if change else (0, 0)
    commitment = change.commitment if change else None
    return {"state": state, "changed": changed, "dropped": dropped, "commitment": commitment}
