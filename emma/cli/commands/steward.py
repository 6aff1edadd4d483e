"""`emma steward`: the custodian on the co-steward's own machine."""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import click

from emma.cli import correcting
from emma.cli.credentials import ask_for_token
from emma.cli.group import EXISTING_FILE, FILE_OR_FOLDER, echo_json, json_option
from emma.cli.sealing_options import Sealing, allow_unchecked_option, sealing_options
from emma.errors import BadInput, Unverified
from emma.formats.files import read_path
from emma.home import home as emma_home
from emma.models import RunnerUnavailable
from emma.steward import actions, corrections
from emma.steward.log_follower import Stopped
from emma.steward.remote import AccessDenied, ServerUnavailable
from emma.steward.rescoring import check_board
from emma.steward.review import review as review_items
from emma.steward.status import Overview, overview
from emma.steward.steward import Steward
from emma.steward.worker import Worker

_TEAMS_HELP = "How many admitted teams count without your confirming each."
_RESUME = "Nothing more is signed until you run `emma steward resume`."


def _plain(text: str) -> str:
    """Escape control characters, so the server's text cannot hide part of what is signed."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _say(text: str, *, err: bool = False) -> None:
    click.echo(_plain(text), err=err)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(self.format(record), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Stopped as error:
            raise click.ClickException(_plain(f"Stopped. {error} {_RESUME}")) from error
        except (ServerUnavailable, AccessDenied, RunnerUnavailable, Unverified) as error:
            raise click.ClickException(_plain(str(error))) from error


@click.group(cls=_Commands)
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="EMMA_STEWARD_HOME",
    help="Where the secret is kept: one folder for each benchmark.  [default: EMMA_HOME/steward]",
)
@click.pass_context
def command(ctx: click.Context, home: Path | None) -> None:
    """Hold a benchmark's secret and score its attempts, on the co-steward's own machine."""
    ctx.obj = home.expanduser().resolve() if home else emma_home() / "steward"


def _have_scorer_read(sealing: Sealing, yes: bool) -> None:
    """Show the organiser's scorer before it is given any label."""
    scorers = (task.scorer for task in (sealing.plan.tasks if sealing.plan else ()))
    if not (scorer := next(filter(None, scorers), None)):
        return
    for number, line in enumerate(scorer.source.removeprefix("\ufeff").splitlines(), 1):
        _say(f"{number:4} | {line.expandtabs(4)}", err=True)
    _say(
        f"\nThis scorer has the SHA-256 {scorer.sha256}. It will see your labels. The sandbox "
        "cannot stop it from favouring a team, or from spelling out labels in its scores.",
        err=True,
    )
    if not (yes or sys.stdin.isatty()):
        raise BadInput("Nothing is sealed. Read the scorer, and then run this again with --yes.")
    correcting.ask("Does it compute the metric, and nothing else?", yes)


def _steward() -> Steward:
    ctx = click.get_current_context()
    return ctx.with_resource(Steward(ctx.obj))


@command.command()
@click.argument("url")
@click.argument("slug")
@click.option("--key", help="The log's public key, from a source that you trust.")
@click.option(
    "--teams", type=click.IntRange(0), help=f"{_TEAMS_HELP}  [default: {actions.DEFAULT_TEAMS}]"
)
@json_option
@click.pass_obj
def init(
    home: Path, url: str, slug: str, key: str | None, teams: int | None, as_json: bool
) -> None:
    """Make your keys and pin the log's. Run it again for a new token or address.

    The token is your account's API token: set EMMA_TOKEN, or type it when asked.
    """
    if any((folder / "keys" / "log").exists() for folder in (home, *home.parents)):
        raise BadInput(f"{home} is inside a server's home. Keep the secret elsewhere, with --home.")
    actions.init(home, url, slug, ask_for_token(url), key=key, teams=teams)
    _show(overview(_steward()), as_json)
    if not as_json:
        _say(
            "\nPublish your key where the operator cannot edit it: readers pin it in `emma verify`."
        )
        _say(f"Back up {home} after each seal. It holds the only copy of the secret.")


@command.command()
@sealing_options
@click.option("--inputs", type=FILE_OR_FOLDER, help="With --track code: a table or a folder.")
@click.option(
    "--allow-overlap", is_flag=True, help="Take rows of an earlier release. It is logged."
)
@allow_unchecked_option
@correcting.yes_option
@json_option
def seal(
    sealing: Sealing,
    inputs: Path | None,
    allow_overlap: bool,
    allow_unchecked: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Seal the draft release, from a generator or a labelled file."""
    steward = _steward()
    _have_scorer_read(sealing, yes)
    sealed = actions.seal(
        steward, *sealing.load(inputs), allow_overlap=allow_overlap, allow_unchecked=allow_unchecked
    )
    if as_json:
        echo_json({"rows": sealed.rows, "commitment": sealed.commitment})
    else:
        _say(f"Sealed {sealed.rows:,} rows, with the commitment {sealed.commitment}.")
        _say(f"Back up {steward.journal.home} now, and keep `emma steward run` going.")


@command.command()
@correcting.correction_options
@click.option("--id-column", metavar="COLUMN", help="Where the ids are, if not in `id`.")
@click.option("--label-column", metavar="COLUMN", help="Where the labels are, if not in `label`.")
def correct(
    labels: Path,
    references: tuple[Path, ...],
    reason: str,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Correct or drop labelled rows. Every team keeps its attempts, which are scored again."""
    steward, agree = _steward(), partial(correcting.agree, dry_run=dry_run, yes=yes)
    raw = read_path(labels, bytes, references)
    change = corrections.correct(steward, raw, reason, agree=agree, **options)
    state = "unchanged" if change is None else "checked" if dry_run else "made"
    if as_json:
        echo_json(correcting.outcome(change, state))
    elif state == "made":
        _say("The labels are corrected. `emma steward run` scores every team again.")
        _say(f"Back up {steward.journal.home} now: an older copy lacks these labels.")
    else:
        _say(correcting.SAYS[state])


@command.command()
@click.argument("files", nargs=-1, type=EXISTING_FILE)
@json_option
def check(files: tuple[Path, ...], as_json: bool) -> None:
    """Check FILES, or else the server's downloads, for your labels. Exits 1 on any finding."""
    given = ((path.name, read_path(path, bytes)) for path in files)
    findings = actions.check_downloads(_steward(), given if files else None)
    problems = [*findings.leaks, *findings.unchecked]
    if as_json:
        echo_json(findings)
    else:
        _say("\n".join(map(str, problems)) or "No labels were found.")
    if problems:
        raise SystemExit(1)


@command.command()
@click.option("--once", is_flag=True, help="Answer what is owed now, and exit.")
def run(once: bool) -> None:
    """Open, score, close and co-sign as the log asks."""
    steward, logger, handler = _steward(), logging.getLogger("emma.steward"), _Progress()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    click.get_current_context().call_on_close(lambda: logger.removeHandler(handler))
    if once:
        Worker(steward).catch_up()
    else:
        logger.info("Following %s. Press Ctrl-C to stop.", steward.settings.slug)
        Worker(steward).run()


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Your keys, your own counts, and what to do next. Exits 1 while the worker is stopped."""
    found = overview(_steward())
    _show(found, as_json)
    if found.stopped:
        raise Stopped(found.stopped)


@command.command()
@json_option
def review(as_json: bool) -> None:
    """Show what counts only once you confirm it."""
    items = review_items(_steward())
    if as_json:
        echo_json({"waiting": items})
        return
    for item in items:
        _say(f"{item.entry}  {' '.join(item.summary.split())}")
        for name, text in item.details.items():
            if text:
                _say(f"    {name}: {text}".replace("\r\n", "\n").replace("\n", "\n      | "))
        if item.fault:
            _say(f"    It cannot be confirmed. {item.fault}")
    advice = "\nAnswer by number, with `emma steward confirm N` or `emma steward decline N`."
    _say(advice if items else "Nothing waits for you.")


@command.command()
@click.argument("numbers", nargs=-1, type=int)
@click.option("--teams", type=click.IntRange(0), help=_TEAMS_HELP)
@click.option(
    "--unadmitted-attempts",
    type=click.IntRange(0),
    help="How many attempts you score on a release, in all, for teams that are not admitted.",
)
def confirm(numbers: tuple[int, ...], teams: int | None, unadmitted_attempts: int | None) -> None:
    """Let the entries with these numbers count. `review` lists them."""
    if not numbers and teams is None and unadmitted_attempts is None:
        raise click.UsageError("Give the numbers that `emma steward review` shows, or --teams.")
    actions.decide(
        _steward(), numbers, confirm=True, teams=teams, unadmitted_attempts=unadmitted_attempts
    )
    _say("Confirmed. `emma steward run` acts on it.")


@command.command()
@click.argument("numbers", nargs=-1, type=int, required=True)
def decline(numbers: tuple[int, ...]) -> None:
    """Refuse the entries with these numbers, for good. Attempts that needed them are refunded."""
    actions.decide(_steward(), numbers, confirm=False)
    _say("Declined. `emma steward run` acts on it.")


@command.command()
@click.option("--release", "number", type=int, help="Its number.  [default: the latest opened]")
@json_option
def rescore(number: int | None, as_json: bool) -> None:
    """Check the public board: the operator's teams, and a random sample. Exits 1 on a mismatch."""
    results = check_board(_steward(), number)
    if as_json:
        echo_json({"rescored": results})
    else:
        for each in results:
            found = f"DISPUTED ({each.fault})" if each.fault else "matches"
            _say(f"Team {each.team[:8]}, shown as {each.shown}: {found}")
        _say(f"Rows re-scored: {len(results):,}.")
    if not all(each.matches for each in results):
        raise SystemExit(1)


@command.command()
@click.argument("number", type=int)
@click.argument("file", type=click.File("wb", lazy=True))
def entries(number: int, file: IO[bytes]) -> None:
    """Write a closed release's final entries to a zip, if its terms promise them."""
    _say(f"Final entries written: {actions.export_entries(_steward(), number, file):,}.")


@command.command()
@click.argument("number", type=int)
@click.confirmation_option(prompt="Anyone will be able to work out every label. Publish it?")
def reveal(number: int) -> None:
    """Publish the secret of the closed, generated release with this number."""
    _say(actions.reveal(_steward(), number))


@command.command()
@click.option(
    "--accept-log",
    is_flag=True,
    help="Follow the server's log although it lost or changed entries, as after a restore. "
    "Every answer that you gave still counts.",
)
def resume(accept_log: bool) -> None:
    """Go on after a stop, once you know its cause."""
    if dropped := actions.resume(_steward(), accept_log=accept_log):
        _say(f"Gave up {dropped:,} entries that the server no longer has.")
    _say("The worker may go on: start `emma steward run`.")


def _show(found: Overview, as_json: bool) -> None:
    if as_json:
        echo_json(found)
    else:
        _say("\n".join(_describe(found)))


def _describe(found: Overview) -> Iterator[str]:
    yield f"{found.benchmark} at {found.url}: {found.entries:,} entries checked."
    if found.unreachable:
        yield f"  That may be out of date. {found.unreachable}"
    yield f"  Your key: {found.steward_key}"
    yield f"  Log key:  {found.log_key}"
    yield f"  You allow {found.teams_allowed:,} teams ({found.teams:,} so far), {found.limits}."
    yield (
        f"  You score {found.unadmitted_attempts_allowed:,} attempts for teams that are not "
        f"admitted ({found.unadmitted_attempts:,} so far)."
    )
    if found.questions:
        yield f"  Waiting for your decision: {found.questions:,}. See `emma steward review`."
    for each in found.releases:
        counts = f": {each.looks:,} looks, {each.ranking_looks:,} ranked, {each.pending:,} owed"
        yield f"Release {each.number} is {each.stage}{counts if each.held else ''}."
        if each.withheld:
            yield f"  Answers that the operator logged as failures: {each.withheld:,}. They count."
        if each.next_step:
            yield f"  {each.next_step}"
