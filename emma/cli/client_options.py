"""How the client's commands find their server and token, and turn its answers into exit codes."""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from emma.cli.group import echo_json
from emma.client import Client, Refused, Submission, Unreachable
from emma.errors import BadInput
from emma.home import replacing

# The request was sound, and a cap or the release's state said no.
_GATE_STATUSES = (409, 429)


def save_login(server: str, token: str) -> Path:
    with replacing(_login_file()) as file:
        file.write(json.dumps({"server": server.rstrip("/"), "token": token}).encode())
    return _login_file()


def client_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command a `client`. The token is never an option, which others could read."""

    @click.option("--server", envvar="EMMA_SERVER", metavar="URL", help="Or EMMA_SERVER.")
    @click.option("--team", default="", help="Needed if you are in several.")
    @functools.wraps(command)
    def with_client(server: str | None, team: str, **others: Any) -> Any:
        try:
            with Client(*_credentials(server), team=team) as client:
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


def _credentials(server: str | None) -> tuple[str, str]:
    saved = json.loads(_login_file().read_text()) if _login_file().exists() else {}
    server = (server or saved.get("server", "")).rstrip("/")
    # A saved token goes only to the server that it was saved for.
    saved_token = saved["token"] if saved.get("server") == server else ""
    token = os.environ.get("EMMA_TOKEN", "").strip() or saved_token
    if not (server and token):
        raise BadInput("Run `emma login URL` first, or give --server and set EMMA_TOKEN.")
    return server, token


def _login_file() -> Path:
    return Path(click.get_app_dir("emma")) / "login.json"
