"""Serves the site with granian, which spawns its workers rather than forking them."""

import multiprocessing
import os
import socket
from threading import Thread
from typing import Any

from django.conf import settings
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from emma.errors import BadInput

# A thread waits out a slow upload or the database's lock, so there are more threads than cores.
THREADS = 16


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


def serve(host: str, port: int, processes: int, loader: str = "emma_site.server:load") -> None:
    Granian(
        loader,
        factory=True,
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=processes,
        blocking_threads=THREADS,
        blocking_threads_idle_timeout=600,  # each thread keeps a connection to the database
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.error,
        log_dictconfig=settings.LOGGING | {"loggers": {}},
    ).serve()


def load() -> Any:
    """Runs in each serving process."""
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
