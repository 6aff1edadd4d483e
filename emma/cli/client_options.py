"""The options, exit codes and output that `emma check`, `submit` and `promote` share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from emma.cli.credentials import require_login
from emma.cli.group import echo_json
from emma.client import Client, Refused, Submission, Unreachable
from emma.errors import BadInput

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
        return f"{name} is {submission.status}. {submission.detail}".strip()
    lines = [f"{name} is recorded. This release gives no score before it closes."]
    if submission.score is not None and submission.interval:
        low, high = submission.interval
        lines = [
            f"{name}: validation score {submission.score:g} ({low:g} to {high:g}), "
            f"look {submission.looks}."
        ]
    if submission.ranking_score is not None:
        lines.append(f"It is ranked, and scored {submission.ranking_score:g} on the ranking rows.")
    elif submission.promoted:
        lines.append("It has a ranking look.")
    if submission.final:
        lines.append("It is your final entry.")
    return "\n".join([*lines, submission.url])
