"""The options that say what to seal: a generator or a labelled file, and the release's terms."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from emma.advice import advise
from emma.advice.inputs import with_inputs
from emma.cli.group import EXISTING_FILE, reference_option, with_options
from emma.cli.label_options import label_options
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import Problem
from emma.formats.files import file_name, read_dataset, read_path
from emma.formats.plan import LabelPlan, names_in
from emma.metrics import with_identity
from emma.scenes import get_generator
from emma.terms import (
    LEAST_RUN_MIB,
    MOST_RUN_MIB,
    MOST_RUN_SECONDS,
    CodeTerms,
    Policy,
    SplitPlan,
    Terms,
    Track,
)

DEFAULT_ROWS = 8000

allow_overlap_option = click.option(
    "--allow-overlap", is_flag=True, help="Take rows of an earlier release. Their number is logged."
)
allow_unchecked_option = click.option(
    "--allow-unchecked",
    is_flag=True,
    help="Confirm that what EMMA could not check gives no label away.",
)

_OPTIONS = [
    click.option("--generator", metavar="NAME", help="Such as radio."),
    click.option("--rows", type=click.IntRange(1), help=f"To generate.  [default: {DEFAULT_ROWS}]"),
    click.option(
        "--labels",
        type=EXISTING_FILE,
        help="A labelled file, in place of a generator.",
    ),
    reference_option,
    click.option("--features", metavar="A,B", help="The file's input columns."),
    click.option("--time", metavar="COLUMN", help="Split the file by this, earliest first."),
    click.option("--gap", type=float, default=0.0, help="To leave between the parts, with --time."),
    click.option(
        "--track",
        type=click.Choice([track.value for track in Track]),
        default=Track.PREDICTIONS.value,
        show_default=True,
        help="With models or code, the inputs are never published.",
    ),
    click.option(
        "--run-seconds",
        type=click.FloatRange(0, MOST_RUN_SECONDS, min_open=True),
        help=f"Processor time for a run of code.  [default: {CodeTerms().seconds}]",
    ),
    click.option(
        "--run-memory",
        type=click.IntRange(LEAST_RUN_MIB, MOST_RUN_MIB),
        help=f"MiB for a run of code.  [default: {CodeTerms().memory_mib}]",
    ),
    click.option(
        "--split",
        default="25/25/50",
        show_default=True,
        help="The feedback, ranking and reserve parts, in percent.",
    ),
    click.option(
        "--split-column",
        metavar="COLUMN",
        help="Your own split: Public or Private, or else feedback, ranking or reserve. Kaggle's "
        "`Usage` is taken unless you give ''.",
    ),
    click.option(
        "--share-entries",
        is_flag=True,
        help="Tell teams that the organiser gets each final entry's file after close.",
    ),
    click.option(
        "--ranking-looks", type=click.IntRange(1), default=Policy().ranking_looks, show_default=True
    ),
]


@dataclass(frozen=True)
class Sealing:
    generator: str | None
    rows: int | None
    labels: Path | None
    references: tuple[Path, ...]
    plan: LabelPlan | None
    features: str | None
    time: str | None
    gap: float
    track: str
    run_seconds: float | None
    run_memory: int | None
    split: str
    split_column: str | None
    share_entries: bool
    ranking_looks: int

    @property
    def label_plan(self) -> LabelPlan | None:
        return self.plan and replace(
            self.plan, time=self.time, features=names_in(self.features), split=self.split_column
        )

    def read_with(self, inputs: Path | None) -> tuple[Dataset | Generated, Terms, dict[str, bytes]]:
        """What to seal, its terms, and the inputs as a download if they are not a table."""
        (rows, terms), plan = self.read(), self.label_plan
        if not inputs:
            return rows, terms, {}
        if plan is None or not isinstance(rows, Dataset):
            raise click.UsageError("A generator makes its own inputs. Leave out --inputs.")
        source, downloads = read_path(
            inputs, partial(with_inputs, rows, plan, terms.track, file_name(inputs))
        )
        return source, terms, downloads

    def read(self) -> tuple[Dataset | Generated, Terms]:
        split, source = self._split_plan(), self._source()
        spec = source.spec if isinstance(source, Dataset) else get_generator(source.generator).spec
        spec = replace(spec, tasks=tuple(map(with_identity, spec.tasks)))
        terms = Terms(spec, split, self.ranking_looks, Track(self.track), code=self._code())
        return source, replace(terms, shares_entries=self.share_entries)

    def _code(self) -> CodeTerms | None:
        if self.track == Track.CODE:
            usual = CodeTerms()
            return CodeTerms(self.run_seconds or usual.seconds, self.run_memory or usual.memory_mib)
        if self.run_seconds or self.run_memory:
            raise click.UsageError("--run-seconds and --run-memory need --track code.")
        return None

    def _source(self) -> Dataset | Generated:
        columns = self.features or self.time or self.split_column
        if self.generator and not (self.labels or self.plan or columns):
            return Generated(self.generator, self.rows or DEFAULT_ROWS)
        if self.labels and (plan := self.label_plan) and not (self.generator or self.rows):
            return read_path(self.labels, lambda raw: read_dataset(raw, plan), self.references)
        raise click.UsageError(
            "Give --generator with --rows, or else --labels with --metric and the file's options."
        )

    def _split_plan(self) -> SplitPlan:
        shares = re.split(r"[/,]", self.split.replace("%", ""))
        try:
            feedback, ranking, reserve = (float(share) / 100 for share in shares)
        except ValueError:
            raise click.UsageError("Give --split as three percentages, like 25/25/50.") from None
        if self.gap and not self.time:
            raise click.UsageError("--gap needs --time.")
        return SplitPlan(feedback, ranking, reserve, bool(self.time), self.gap)


def warn(source: Dataset | Generated, terms: Terms) -> None:
    for warning in advise(source, terms.split) if isinstance(source, Dataset) else ():
        show_warning(warning)


def show_warning(warning: Problem) -> None:
    click.echo(f"Warning: {warning}", err=True)


def sealing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and hands the command a `sealing: Sealing` in their place."""

    @wraps(command)
    def with_sealing(**given: Any) -> Any:
        sealing = Sealing(**{field.name: given.pop(field.name) for field in fields(Sealing)})
        return command(sealing=sealing, **given)

    return with_options(_OPTIONS, label_options(with_sealing, optional=True))
