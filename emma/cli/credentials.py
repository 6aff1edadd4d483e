"""Which server each API token belongs to. Every command gets its token from `login_for`.

A saved token belongs to the server that it was saved for. `EMMA_TOKEN` belongs to `EMMA_SERVER`
or, where that is not set, to the server that the user names in order to sign in there.
"""

import os
from pathlib import Path

import click
import msgspec

from emma.client.connection import api_root, is_in_api
from emma.disk import replacing
from emma.errors import BadInput


class Login(msgspec.Struct, frozen=True):
    server: str
    token: str


def login_for(url: str, *, named: str = "", saved: bool = True) -> Login | None:
    """Return the login of the server whose API holds `url`, if the user has one.

    `named` is a server that the user asked to sign in to. Never pass an address that was given only
    to be verified.
    """
    server, token = os.environ.get("EMMA_SERVER") or named, _environment_token()
    if server and token and is_in_api(url, server):
        return Login(server, token)
    login = _saved_login() if saved else None
    return login if login and is_in_api(url, login.server) else None


def require_login(server: str | None) -> Login:
    """Return the login for `server`, or the saved one if no server is given."""
    if not server:
        saved = _saved_login()
        if saved and _environment_token() in ("", saved.token):
            return saved
    elif login := login_for(api_root(server), named=server):
        return login
    if _environment_token():
        raise BadInput(
            "EMMA_TOKEN is sent only to the server in EMMA_SERVER. Set that to the token's own "
            "server, or unset EMMA_TOKEN and run `emma login URL`."
        )
    raise BadInput("Run `emma login URL` first, or set EMMA_SERVER and EMMA_TOKEN.")


def ask_for_token(server: str) -> str:
    """Return `EMMA_TOKEN` if it belongs to `server`. Otherwise prompt for a token."""
    if login := login_for(api_root(server), named=server, saved=False):
        return login.token
    if _environment_token():
        click.echo("EMMA_TOKEN is for the server in EMMA_SERVER, so it is not used.", err=True)
    token: str = click.prompt("API token", hide_input=True, err=True)
    return token.strip()


def save_login(login: Login) -> Path:
    with replacing(_login_file()) as file:
        file.write(msgspec.json.encode(login))
    return _login_file()


def _environment_token() -> str:
    return os.environ.get("EMMA_TOKEN", "").strip()


def _saved_login() -> Login | None:
    try:
        return msgspec.json.decode(_login_file().read_bytes(), type=Login)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise BadInput(f"{_login_file()} cannot be read. Run `emma login URL` again.") from error


def _login_file() -> Path:
    return Path(click.get_app_dir("emma")) / "login.json"
