import sys
from pathlib import Path

import click
import msgspec

from emma.cli.client_options import client_options, describe
from emma.cli.group import (
    EXISTING_FILE,
    echo_json,
    json_option,
    prediction_column_option,
    progress_bar,
)
from emma.client import Client, Submission, Verdict
from emma.errors import BadInput


@click.command()
@click.argument("slug")
@click.argument("file", type=EXISTING_FILE)
@click.option("--note", default="", help="What changed. It is shown with the attempt.")
@click.option("--model-name", default="")
@click.option("--training-data", default="")
@click.option("--code-url", default="")
@click.option("--commit", default="")
@click.option("--pre-registration-id", default="")
@click.option("--promote", is_flag=True, help="Spend a ranking look on it, if it is scored.")
@click.option("--final", is_flag=True, help="Make it your team's final entry.")
@click.option("--gate", is_flag=True, help="As --final, then exit 0 only if the rule says ship.")
@click.option("--timeout", type=click.FloatRange(0), default=600, help="Seconds to wait. [600]")
@prediction_column_option
@json_option
@client_options
def command(
    client: Client,
    slug: str,
    file: Path,
    promote: bool,
    final: bool,
    gate: bool,
    timeout: float,
    prediction_column: str,
    as_json: bool,
    **details: str,
) -> None:
    """Upload predictions or a model, and wait for the result. Running it again spends nothing."""
    before = client.verdict(slug)
    if gate and not before.rule:
        raise BadInput(f"{slug} has no ship rule to gate on. Nothing was sent.")
    with progress_bar("Uploading") as show:
        sent = client.submit(slug, file, prediction_column=prediction_column, watch=show, **details)
    if sent.read_as and not as_json:
        click.echo(sent.read_as)
    if sent.status == "pending" and sys.stderr.isatty():
        click.echo("Waiting for the score.", err=True)
    submission = client.wait(sent, timeout)
    scored = submission.status == "scored"
    if scored and promote:
        submission = client.promote(submission.id)
    if scored and (final or gate) and before.stage == "open" and not before.follows_the_look:
        submission = client.choose_final(submission.id)
    gated = scored and before.rule and (gate or before.follows_the_look)
    verdict = client.verdict(slug, timeout) if gated else None

    if as_json:
        echo_json(msgspec.to_builtins(submission) | {"read_as": sent.read_as, "verdict": verdict})
    elif scored:
        click.echo(describe(submission))
    if not scored:
        raise click.ClickException(describe(submission))
    if verdict:
        _exit_by_verdict(verdict, submission)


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
