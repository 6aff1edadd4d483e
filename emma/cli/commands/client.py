"""`emma login`, `check`, `practice`, `submit` and `promote`: what a team does from a terminal."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from emma.cli.credentials import Login, ask_for_token, require_login, save_login
from emma.cli.group import (
    FILE_OR_FOLDER,
    echo_json,
    json_option,
    prediction_column_option,
    progress_bar,
)
from emma.client import Client, Refused, Submission, Unreachable, Verdict
from emma.errors import BadInput
from emma.sandbox import RunnerUnavailable

# The request was sound, and a cap or the release's state said no.
_GATE_STATUSES = (409, 429)


def client_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Pass the command a `client`. There is no --token, since other users could see it in `ps`."""

    @click.option("--server", envvar="EMMA_SERVER", metavar="URL", help="Or EMMA_SERVER.")
    @click.option("--team", default="", help="Needed if you are in several.")
    @functools.wraps(command)
    def with_client(server: str | None, team: str, **others: Any) -> Any:
        login = require_login(server)
        try:
            with Client(login.server, login.token, team=team) as client:
                return command(client=client, **others)
        except Unreachable as error:
            raise BadInput(str(error)) from error
        except Refused as refusal:
            if others.get("as_json"):
                echo_json({"status": "refused", "reason": refusal.reason, "detail": str(refusal)})
            if refusal.status in _GATE_STATUSES:
                raise click.ClickException(str(refusal)) from refusal
            raise BadInput(str(refusal)) from refusal

    return with_client


def describe(submission: Submission) -> str:
    name = f"Attempt {submission.attempt}"
    if submission.status != "scored":
        parts = [f"{name} is {submission.status}.", submission.detail]
        parts += ["It will be ranked once it is scored."] * submission.promoted
        parts += ["It is your final entry."] * submission.final
        return " ".join(filter(None, parts))
    lines = [f"{name} is recorded. This release gives no score before it closes."]
    if submission.score is not None and submission.interval:
        low, high = submission.interval
        lines = [
            f"{name}: validation score {submission.score:g} ({low:g} to {high:g}), "
            f"look {submission.looks}."
        ]
    for other in submission.also:
        shown = other.interval and f"{other.score:g} " + "({:g} to {:g})".format(*other.interval)
        lines.append(f"{other.metric}: {shown or 'undefined, or withheld by its query audit'}.")
    if not submission.admitted:
        lines.append(submission.detail)
    elif submission.ranking_score is not None:
        lines.append(f"It is ranked, and scored {submission.ranking_score:g} on the ranking rows.")
    elif submission.promoted:
        lines.append("It has a ranking look.")
    if submission.late:
        lines.append("It was scored after close, on the reserve, and is not among the results.")
    if submission.final:
        lines.append("It is your final entry.")
    return "\n".join([*lines, submission.url])


@click.command()
@click.argument("server", metavar="URL")
def login(server: str) -> None:
    """Remember a server and your API token, which is asked for unless it is in EMMA_TOKEN."""
    login = Login(server.rstrip("/"), ask_for_token(server))
    try:
        with Client(login.server, login.token) as client:
            client.log_in()
    except (Refused, Unreachable) as error:
        raise BadInput(str(error)) from error
    click.echo(f"Logged in. The token is in {save_login(login)}, which only you can read.")


@click.command()
@click.argument("slug")
@click.argument("file", type=FILE_OR_FOLDER)
@click.option("--on-server", is_flag=True, help="Have the server check it, and not this machine.")
@prediction_column_option
@json_option
@client_options
def check(
    client: Client, slug: str, file: Path, on_server: bool, prediction_column: str, as_json: bool
) -> None:
    """Check a file's format on this machine, or give code a practice run. It is free."""
    ask = client.check_on_server if on_server else client.check
    try:
        read_as = ask(slug, file, prediction_column=prediction_column)
    except RunnerUnavailable as error:
        raise BadInput(f"{error}\nOr have the server check it, with --on-server.") from None
    if as_json:
        echo_json({"valid": True, "read_as": read_as})
    else:
        click.echo(f"{file} is in good form for {slug}. No attempt was spent.\n{read_as}".strip())


@click.command()
@click.argument("slug")
@click.argument("file", type=FILE_OR_FOLDER)
@prediction_column_option
@json_option
@client_options
def practice(client: Client, slug: str, file: Path, prediction_column: str, as_json: bool) -> None:
    """Have a file scored on the practice set. It is free, and works before the release opens."""
    result = client.practice(slug, file, prediction_column=prediction_column)
    if as_json:
        echo_json(result)
        return
    score = result.interval and "{} ({:g} to {:g})".format(result.score, *result.interval)
    lines = result.output, result.read_as, f"Practice score: {score or 'none'}. Nothing was spent."
    click.echo("\n".join(filter(None, lines)))


@click.command()
@click.argument("slug")
@click.argument("file", type=FILE_OR_FOLDER)
@click.option("--note", default="", help="What changed. It is shown with the attempt.")
@click.option("--model-name", default="")
@click.option("--training-data", default="")
@click.option("--code-url", default="")
@click.option("--commit", default="")
@click.option("--pre-registration-id", default="")
@click.option("--skip-practice", is_flag=True, help="Send code without a practice run first.")
@click.option("--late", is_flag=True, help="Have it scored after close. It is never ranked.")
@click.option("--release", type=click.IntRange(1), help="With --late: an earlier release's number.")
@click.option("--promote", is_flag=True, help="Spend a ranking look on it, if it is scored.")
@click.option("--final", is_flag=True, help="Make it your team's final entry.")
@click.option("--gate", is_flag=True, help="As --final, then exit 0 only if the rule says ship.")
@click.option("--timeout", type=click.FloatRange(0), default=600, help="Seconds to wait. [600]")
@prediction_column_option
@json_option
@client_options
def submit(
    client: Client,
    slug: str,
    file: Path,
    skip_practice: bool,
    late: bool,
    release: int | None,
    promote: bool,
    final: bool,
    gate: bool,
    timeout: float,
    prediction_column: str,
    as_json: bool,
    **details: str,
) -> None:
    """Upload predictions, a model or code, and wait for the result. A repeat spends nothing."""
    details |= {"skip_practice": "true"} if skip_practice else {}
    if (promote or final or gate) if late else release:
        raise click.UsageError(
            "--release needs --late, and a late attempt is never ranked or final."
        )
    details |= {"late": "true", "release": str(release or "")} if late else {}
    before = client.verdict(slug)
    if gate and not before.rule:
        raise BadInput(f"{slug} has no ship rule to gate on. Nothing was sent.")
    with progress_bar("Uploading") as show:
        sent = client.submit(slug, file, prediction_column=prediction_column, watch=show, **details)
    if sent.read_as and not as_json:
        click.echo(sent.read_as)
    pick = (final or gate) and before.stage == "open" and not before.follows_the_look
    if sent.status == "pending":
        # Ask now, since the deadline may pass during the wait. Asking again afterwards is free,
        # and reports any refusal.
        _promote_and_pick(client, sent, promote=promote, pick=pick)
    if sent.status == "pending" and sys.stderr.isatty():
        click.echo("Waiting for the score.", err=True)
    submission = client.wait(sent, timeout)
    scored = submission.status == "scored"
    not_done: dict[str, Refused] = {}
    if scored:
        promote = promote and submission.admitted
        submission, not_done = _promote_and_pick(client, submission, promote=promote, pick=pick)
    gated = scored and not not_done and before.rule and (gate or before.follows_the_look)
    verdict = client.verdict(slug, timeout) if gated else None

    if as_json:
        reasons = {option: refusal.reason for option, refusal in not_done.items()}
        more = {"read_as": sent.read_as, "verdict": verdict, "not_done": reasons}
        echo_json(msgspec.to_builtins(submission) | more)
    elif scored:
        click.echo(describe(submission))
    if not scored:
        raise click.ClickException(describe(submission))
    if not_done:
        lines = (f"--{option} was refused. {refusal}" for option, refusal in not_done.items())
        raise click.ClickException("\n".join(["The attempt was scored, and counts.", *lines]))
    if verdict:
        _exit_by_verdict(verdict, submission)


def _promote_and_pick(
    client: Client, submission: Submission, *, promote: bool, pick: bool
) -> tuple[Submission, dict[str, Refused]]:
    """Ask for each that is wanted. Return the attempt as it is then, and any refusals by option."""
    requests = ("final", pick, client.choose_final), ("promote", promote, client.promote)
    refusals = {}
    for option, wanted, ask in requests:
        if wanted:
            try:
                submission = ask(submission.id)
            except Refused as refusal:
                refusals[option] = refusal
    return submission, refusals


def _exit_by_verdict(verdict: Verdict, submission: Submission) -> None:
    if verdict.ship is None:
        raise click.ClickException("There is no verdict yet: it comes when the release closes.")
    if verdict.final_entry != submission.id:
        raise click.ClickException("The verdict is about another entry than this one.")
    figure = "" if verdict.score is None else f" Its {verdict.kind} score is {verdict.score:g}."
    rule = verdict.rule.text if verdict.rule else ""
    click.echo(f"{'Ship' if verdict.ship else 'Stop'}.{figure} The rule: {rule}", err=True)
    if not verdict.ship:
        raise SystemExit(1)


@click.command()
@click.argument("submission", metavar="SUBMISSION_ID", type=click.UUID)
@json_option
@client_options
def promote(client: Client, submission: object, as_json: bool) -> None:
    """Spend a ranking look to put an attempt on the board. You need not wait for its score."""
    promoted = client.promote(str(submission))
    if as_json:
        echo_json(promoted)
    else:
        click.echo(describe(promoted))
