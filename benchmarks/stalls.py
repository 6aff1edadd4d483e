"""Clients that stop half-way, for trying a server of one's own on loopback."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

LARGE_FILE = "/static/vendor/plotly/plotly.min.js"
_ESTABLISHED = "01"


def _beginnings(download: str) -> list[bytes]:
    host = "HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    form = "Content-Type: multipart/form-data; boundary=x\r\nCookie: csrftoken=" + "a" * 32
    upload = f"POST /accounts/login/ {host}{form}\r\nContent-Length: 2000000\r\n\r\n"
    return [upload.encode() + bytes(200_000), f"GET {download} {host}\r\n".encode()]


@contextmanager
def stalled(port: int, count: int, download: str = LARGE_FILE) -> Iterator[list[socket.socket]]:
    """Keep this many transfers stalled: uploads and unread downloads, and a tenth as many more
    requests whose headers never end."""
    beginnings = _beginnings(download) * (count // 2) + [b"GET / HTTP/1.1\r\nHo"] * (count // 10)
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in beginnings]
        for client, beginning in zip(clients, beginnings, strict=True):
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(60)
            client.connect(("127.0.0.1", port))
            client.sendall(beginning)
        yield clients


def still_served(port: int, clients: list[socket.socket]) -> int:
    """Count the clients whose connection the server still has open. Needs Linux."""
    ends = {(f"{port:04X}", f"{client.getsockname()[1]:04X}") for client in clients}
    tables = [table for name in ("tcp", "tcp6") if (table := Path("/proc/net", name)).exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return sum((row[1][-4:], row[2][-4:]) in ends and row[3] == _ESTABLISHED for row in rows)
