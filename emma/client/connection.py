"""A connection that carries a token, and so is refused where the token could be overheard."""

from ipaddress import ip_address

import httpx

from emma.errors import BadInput

_TIMEOUT = httpx.Timeout(120, connect=10)


class Unreachable(Exception):
    """The server gave no usable answer."""


def connect(server: str, token: str, path: str = "") -> httpx.Client:
    """A client whose requests are relative to `path` in the server's API."""
    address = _checked(server)
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput("That is not an API token. Make one on your account page.")
    return httpx.Client(
        base_url=f"{server.rstrip('/')}/api/v1/{path}",
        headers={"Authorization": f"Bearer {token}"},
        timeout=_TIMEOUT,
        trust_env=address.scheme == "https",  # a proxy would read a plain request's token
    )


def _checked(server: str) -> httpx.URL:
    try:
        address = httpx.URL(server)
    except httpx.InvalidURL:
        address = httpx.URL()
    extras = address.userinfo or address.query or address.fragment
    if address.scheme not in ("http", "https") or not address.host or extras:
        raise BadInput("Give the server's address, such as https://emma.example.org.")
    if address.scheme == "http" and not _is_loopback(address.host):
        raise BadInput("Plain http would expose your token. Use https.")
    return address


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
