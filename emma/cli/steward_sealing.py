"""What `emma steward seal` and `emma steward start` share."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from emma.cli.group import FILE_OR_FOLDER, ask, yes_option
from emma.cli.sealing_options import (
    Sealing,
    allow_overlap_option,
    allow_unchecked_option,
    sealing_options,
    warn,
)
from emma.cli.steward_output import say
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput
from emma.ledger.events.releases import ReleaseSealed
from emma.steward import actions
from emma.steward.steward import Steward
from emma.terms import Terms


@dataclass(frozen=True)
class SealOptions:
    sealing: Sealing
    inputs: Path | None
    allow_overlap: bool
    allow_unchecked: bool
    yes: bool

    def load(self) -> tuple[Dataset | Generated, Terms]:
        _have_scorer_read(self.sealing, self.yes)
        source, terms, downloads = self.sealing.read_with(self.inputs)
        if downloads:
            raise BadInput(
                "Only a table of inputs is sealed with the labels. Seal without this file, check "
                "it with `emma steward check`, and have the operator add it under Manage → Files."
            )
        if isinstance(source, Dataset):
            click.echo(source.read_as, err=True)
        warn(source, terms)
        return source, terms

    def seal(self, steward: Steward, source: Dataset | Generated, terms: Terms) -> ReleaseSealed:
        overlap, unchecked = self.allow_overlap, self.allow_unchecked
        return actions.seal(
            steward, source, terms, allow_overlap=overlap, allow_unchecked=unchecked
        )


def seal_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and hands the command an `options: SealOptions` in their place."""

    @sealing_options
    @click.option("--inputs", type=FILE_OR_FOLDER, help="A table of inputs or, for code, a folder.")
    @allow_overlap_option
    @allow_unchecked_option
    @yes_option
    @functools.wraps(command)
    def with_options(**given: Any) -> Any:
        options = SealOptions(*(given.pop(field.name) for field in fields(SealOptions)))
        return command(options=options, **given)

    return with_options


def tell_of_seal(steward: Steward, sealed: ReleaseSealed) -> None:
    say(f"Sealed {sealed.rows:,} rows, with the commitment {sealed.commitment}.")
    say(f"Back up {steward.journal.home} now. It holds the only copy of the secret.")


def _have_scorer_read(sealing: Sealing, yes: bool) -> None:
    """Show the organiser's scorer before it is given any label."""
    scorers = (task.scorer for task in (sealing.plan.tasks if sealing.plan else ()))
    if not (scorer := next(filter(None, scorers), None)):
        return
    for number, line in enumerate(scorer.source.removeprefix("\ufeff").splitlines(), 1):
        say(f"{number:4} | {line.expandtabs(4)}", err=True)
    say(
        f"\nThis scorer has the SHA-256 {scorer.sha256}. It will see your labels. The sandbox "
        "cannot stop it from favouring a team, or from spelling out labels in its scores.",
        err=True,
    )
    if not (yes or sys.stdin.isatty()):
        raise BadInput("Nothing is sealed. Read the scorer, and then run this again with --yes.")
    ask("Does it compute the metric, and nothing else?", yes)
