"""Serves the site with granian, which spawns its workers rather than forking them."""

import multiprocessing
import os
import resource
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from threading import Thread
from typing import Any

from django.conf import settings
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from emma.errors import BadInput
from emma_site.transfers import BLOCK_BYTES, Buffered, Limits, Message, Receive, Send

# Requests that a process has in hand at once. Nearly all of them only wait for their client.
MOST_REQUESTS = 2000
HEADER_SECONDS = 30
READ_PATIENCE = 0.01  # seconds


def check_free(host: str, port: int) -> None:
    """Refuse a port that is in use. granian would silently share it with another EMMA."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise BadInput(
            f"Cannot listen on port {port} of {host}: {cause}. Try another --port or --host."
        ) from error


def serve(host: str, port: int, processes: int) -> None:
    _allow_open_files(4 * MOST_REQUESTS)
    limits = getattr(settings, "EMMA_TRANSFER_LIMITS", {})
    # While one thread waits for PostgreSQL another can work, so there reads do not queue.
    if settings.DATABASES["default"]["ENGINE"].endswith("sqlite3"):
        limits = limits | {"read_patience": READ_PATIENCE}
    Granian(
        "emma_site.wsgi",
        address=host,
        port=port,
        interface=Interfaces.ASGI,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(
            header_read_timeout=1000 * HEADER_SECONDS, max_buffer_size=BLOCK_BYTES
        ),
        websockets=False,
        workers=processes,
        backpressure=MOST_REQUESTS,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.error,
        log_dictconfig=settings.LOGGING | {"loggers": {}},
    ).serve(target_loader=partial(_application, Limits(**limits), port))


def _application(limits: Limits, port: int, _target: str) -> Callable[..., Awaitable[None]]:
    site = Buffered(_load_site(), limits)
    set_up_sockets = cache(partial(_time_out_unread_sockets, port, limits.silence))

    async def application(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await _stop_tasks_at_shutdown(receive, send)
        set_up_sockets()  # not sooner, since granian listens only once the site has loaded
        return await site(scope, receive, send)

    return application


async def _stop_tasks_at_shutdown(receive: Receive, send: Send) -> None:
    """Handle ASGI's lifespan messages, and stop starting background jobs at shutdown."""
    from emma_site import background  # it needs the site to have loaded

    await receive()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    background.stop()
    await send({"type": "lifespan.shutdown.complete"})


def _time_out_unread_sockets(port: int, seconds: float) -> None:
    """Have Linux close connections whose client stops reading, and buffer little for slow ones.

    granian has no such setting and does not hand out its listening socket, whose options each new
    connection inherits. So the socket is found among this process's open files.
    """
    if sys.platform != "linux":
        return
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(OSError), ExitStack() as borrowed:  # most are not sockets
            each = socket.socket(fileno=int(entry.name))
            borrowed.callback(each.detach)
            if each.family in (socket.AF_INET, socket.AF_INET6) and each.getsockname()[1] == port:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * seconds))
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, BLOCK_BYTES)


def _allow_open_files(wanted: int) -> None:
    """Raise this process's limit on open files to `wanted`, or as far as the system allows.

    Each transfer has a socket and may have a file. The usual limit is 1,024, or 256 on macOS.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def _load_site() -> Any:
    """Load and return the WSGI application, in each serving process.

    Without Redis, this also starts the background tasks.
    """
    Thread(target=_exit_with_parent, daemon=True).start()
    # Importing these sets up the site, which is for the serving process to do.
    from emma_site.wsgi import application

    if not settings.REDIS_URL:
        from emma_site.background import start_beside_web

        start_beside_web()
    return application


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
