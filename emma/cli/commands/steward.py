"""`emma steward`: the custodian on the co-steward's own machine."""

import shlex
from functools import partial
from pathlib import Path
from typing import IO, Any

import click

from emma.cli import correcting, guiding
from emma.cli.credentials import ask_for_token
from emma.cli.group import EXISTING_FILE, echo_json, json_option, reference_option
from emma.cli.steward_output import plain, say, show_item, show_overview, show_progress
from emma.cli.steward_sealing import SealOptions, seal_options, tell_of_seal
from emma.errors import BadInput, Unverified
from emma.formats.files import read_path
from emma.home import home as emma_home
from emma.models import RunnerUnavailable
from emma.steward import actions, corrections
from emma.steward.log_follower import Stopped
from emma.steward.remote import AccessDenied, ServerUnavailable
from emma.steward.rescoring import check_board
from emma.steward.review import review as review_items
from emma.steward.status import overview
from emma.steward.steward import Steward
from emma.steward.worker import Worker

_TEAMS_HELP = "How many admitted teams count without your confirming each."
_id_option = click.option(
    "--id-column", metavar="COLUMN", help="Where the ids are, if not in `id`."
)
_label_option = click.option(
    "--label-column", metavar="COLUMN", help="Where the labels are, if not in `label`."
)
_PUBLISH = "Publish your key where the operator cannot edit it: readers pin it in `emma verify`."
_key_option = click.option("--key", help="The log's public key, from a source that you trust.")
_teams_option = click.option(
    "--teams", type=click.IntRange(0), help=f"{_TEAMS_HELP}  [default: {actions.DEFAULT_TEAMS}]"
)
_RESUME = "Nothing more is signed until you run `emma steward resume`."


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Stopped as error:
            raise click.ClickException(plain(f"Stopped. {error} {_RESUME}")) from error
        except (ServerUnavailable, AccessDenied, RunnerUnavailable, Unverified) as error:
            raise click.ClickException(plain(str(error))) from error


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


def _steward() -> Steward:
    ctx = click.get_current_context()
    return ctx.with_resource(Steward(ctx.obj))


def _refuse_servers_home(home: Path) -> None:
    if any((folder / "keys" / "log").exists() for folder in (home, *home.parents)):
        raise BadInput(f"{home} is inside a server's home. Keep the secret elsewhere, with --home.")


@command.command()
@click.argument("url", default="")
@click.argument("slug", default="")
@_key_option
@_teams_option
@seal_options
@click.pass_obj
def start(
    home: Path, url: str, slug: str, key: str | None, teams: int | None, options: SealOptions
) -> None:
    """Set up, seal, score, and ask for each confirmation. Start here.

    Give the server's address and the benchmark's slug, or the address of any of its pages. After
    Ctrl-C, run it again to go on. The options of `seal` say what to seal, or else it asks.
    """
    _refuse_servers_home(home)
    try:
        guiding.set_up(home, url, slug, key=key, teams=teams)
        steward = _steward()
        found = overview(steward)
        say(f"You are the co-steward of {found.benchmark}, and your key is {found.steward_key}.")
        say(_PUBLISH)
        say(f"You allow {found.teams_allowed:,} teams, with {found.limits}.")
        say("Scoring goes on for as long as this runs. Press Ctrl-C to stop.")
        show_progress()
        sealing = options.sealing
        is_given = sealing.labels or sealing.generator or sealing.plan
        guiding.Guide(steward).run(options if is_given else None)
    except (KeyboardInterrupt, click.Abort):
        elsewhere = "" if home == emma_home() / "steward" else f" --home {shlex.quote(str(home))}"
        say(f"\nStopped. To go on, run `emma steward{elsewhere} start`.")


@command.command()
@click.argument("url")
@click.argument("slug")
@_key_option
@_teams_option
@json_option
@click.pass_obj
def init(
    home: Path, url: str, slug: str, key: str | None, teams: int | None, as_json: bool
) -> None:
    """Make your keys and pin the log's key. Run it again for a new token or address.

    The token is your account's API token: set EMMA_TOKEN, or type it when asked.
    """
    _refuse_servers_home(home)
    actions.init(home, url, slug, ask_for_token(url), key=key, teams=teams)
    show_overview(overview(_steward()), as_json)
    if not as_json:
        say(f"\n{_PUBLISH}")
        say(f"Back up {home} after each seal. It holds the only copy of the secret.")


@command.command()
@seal_options
@json_option
def seal(options: SealOptions, as_json: bool) -> None:
    """Seal the draft release, from a generator or a labelled file."""
    steward = _steward()
    sealed = options.seal(steward, *options.load())
    if as_json:
        echo_json({"rows": sealed.rows, "commitment": sealed.commitment})
    else:
        tell_of_seal(steward, sealed)
        say("Keep `emma steward run` going.")


@command.command()
@correcting.correction_options
@_id_option
@_label_option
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
        say("The labels are corrected. `emma steward run` scores every team again.")
        say(f"Back up {steward.journal.home} now: an older copy lacks these labels.")
    else:
        say(correcting.SAYS[state])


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
        say("\n".join(map(str, problems)) or "No labels were found.")
    if problems:
        raise SystemExit(1)


@command.command()
@click.option("--once", is_flag=True, help="Answer what is owed now, and exit.")
def run(once: bool) -> None:
    """Run your worker. It opens and closes releases, scores attempts and co-signs the log."""
    steward, logger = _steward(), show_progress()
    if once:
        Worker(steward).catch_up()
    else:
        logger.info("Following %s. Press Ctrl-C to stop.", steward.settings.slug)
        Worker(steward).run()


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Show your keys, your counts and what to do next. Exits 1 while the worker is stopped."""
    found = overview(_steward())
    show_overview(found, as_json)
    if found.stopped:
        raise Stopped(found.stopped)


@command.command()
@json_option
def review(as_json: bool) -> None:
    """List the log entries that wait for you to confirm or decline them."""
    items = review_items(_steward())
    if as_json:
        echo_json({"waiting": items})
        return
    for item in items:
        show_item(item)
    advice = "\nAnswer by number, with `emma steward confirm N` or `emma steward decline N`."
    say(advice if items else "Nothing waits for you.")


@command.command()
@click.argument("numbers", nargs=-1, type=int)
@click.option("--teams", type=click.IntRange(0), help=_TEAMS_HELP)
@click.option(
    "--unadmitted-attempts",
    type=click.IntRange(0),
    help="How many attempts you score on a release, in all, for teams that are not admitted.",
)
def confirm(numbers: tuple[int, ...], teams: int | None, unadmitted_attempts: int | None) -> None:
    """Confirm the log entries with these numbers, so that they count. `review` lists them."""
    if not numbers and teams is None and unadmitted_attempts is None:
        raise click.UsageError("Give the numbers that `emma steward review` shows, or --teams.")
    actions.decide(
        _steward(), numbers, confirm=True, teams=teams, unadmitted_attempts=unadmitted_attempts
    )
    say("Confirmed. `emma steward run` acts on it.")


@command.command()
@click.argument("numbers", nargs=-1, type=int, required=True)
def decline(numbers: tuple[int, ...]) -> None:
    """Refuse the entries with these numbers, for good. Attempts that needed them are refunded."""
    actions.decide(_steward(), numbers, confirm=False)
    say("Declined. `emma steward run` acts on it.")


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
            say(f"Team {each.team[:8]}, shown as {each.shown}: {found}")
        say(f"Rows re-scored: {len(results):,}.")
    if not all(each.matches for each in results):
        raise SystemExit(1)


@command.command()
@click.argument("number", type=int)
@click.argument("file", type=click.File("wb", lazy=True))
def entries(number: int, file: IO[bytes]) -> None:
    """Write a closed release's final entries to a zip, if it was sealed with --share-entries."""
    say(f"Final entries written: {actions.export_entries(_steward(), number, file):,}.")


@command.command()
@click.argument("number", type=int)
@click.confirmation_option(prompt="Anyone will be able to work out every label. Publish it?")
def reveal(number: int) -> None:
    """Publish the secret of the closed, generated release with this number."""
    say(actions.reveal(_steward(), number))


@command.command()
@click.option(
    "--accept-log",
    is_flag=True,
    help="Follow the server's log although it lost or changed entries, as after a restore. "
    "Every answer that you gave still counts.",
)
@click.option(
    "--labels",
    type=EXISTING_FILE,
    multiple=True,
    help="The file of a correction that your copy of the journal is too old to hold.",
)
@reference_option
@_id_option
@_label_option
def resume(
    accept_log: bool, labels: tuple[Path, ...], references: tuple[Path, ...], **columns: str | None
) -> None:
    """Let a stopped worker go on, once you know why it stopped."""
    files = [read_path(path, bytes, references) for path in labels]
    if dropped := actions.resume(_steward(), accept_log=accept_log, labels=files, **columns):
        say(f"Gave up {dropped:,} entries that the server no longer has.")
    say("The worker may go on: start `emma steward run`.")
