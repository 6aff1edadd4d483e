"""An HTTP client that sends an API token to its own server only, and never in the clear."""

from ipaddress import ip_address

import httpx

from emma.errors import BadInput

_TIMEOUT = httpx.Timeout(120, connect=10)


class Unreachable(Exception):
    """The server gave no usable answer."""


def connect(server: str, token: str, path: str = "") -> httpx.Client:
    """Return a client whose requests are relative to `path` in the server's API."""
    root = api_root(server)
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput("That is not an API token. Make one on your account page.")

    def drop_token_elsewhere(request: httpx.Request) -> None:
        if not is_in_api(str(request.url), server):
            request.headers.pop("Authorization", None)

    return httpx.Client(
        base_url=root + path,
        headers={"Authorization": f"Bearer {token}"},
        event_hooks={"request": [drop_token_elsewhere]},  # httpx calls it for each redirect too
        timeout=_TIMEOUT,
        trust_env=httpx.URL(root).scheme == "https",  # a proxy would read a plain request's token
    )


def api_root(server: str) -> str:
    _check_address(server)
    return f"{server.rstrip('/')}/api/v1/"


def is_in_api(url: str, server: str) -> bool:
    """Whether `url` has the server's scheme, host and port, and a path inside its API."""
    address, root = _parsed(url), _parsed(api_root(server))
    return (
        _origin(address) == _origin(root)
        and address.raw_path.startswith(root.raw_path)
        and ".." not in address.path.split("/")  # httpx leaves %2e%2e, which a proxy may resolve
    )


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80)


def _parsed(url: str) -> httpx.URL:
    try:
        return httpx.URL(url)
    except httpx.InvalidURL:
        return httpx.URL()


def _check_address(server: str) -> None:
    address = _parsed(server)
    extras = address.userinfo or address.query or address.fragment
    if address.scheme not in ("http", "https") or not address.host or extras:
        raise BadInput("Give the server's address, such as https://emma.example.org.")
    if address.scheme == "http" and not _is_loopback(address.host):
        raise BadInput("Plain http would expose your token. Use https.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
