"""Real processes, each test's in a home of its own and on loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pytest

from tests import databases


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if result := check():
                return result
        time.sleep(0.05)
    pytest.fail("it never happened")


class Installation:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.environment = {**os.environ, "EMMA_HOME": str(self.home)}
        self.port = _free_port()
        self.web = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=60)
        self.processes = []

    def migrated(self):
        """Skip the first run's migrations, in a test that is not about them."""
        self.home.mkdir(mode=0o700)
        databases.copy_sqlite(self.home / "emma.sqlite3")
        return self

    def start(self, *command):
        """In a process group of its own, as a terminal would."""
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command, env=self.environment, stdout=output, stderr=output, process_group=0
            )
        process.output = log.read_text
        self.processes.append(process)
        return process

    def emma(self, *arguments):
        return self.start(sys.executable, "-m", "apps.commands", *arguments)

    def run(self, *arguments):
        process = self.emma(*arguments)
        return process.wait(180), process.output()

    def up(self):
        server = self.emma("up", "--port", str(self.port))
        eventually(lambda: server.poll() is not None or self.web.get("/healthz").is_success)
        assert server.poll() is None, server.output()
        return server

    def redis(self):
        """Starts a Redis for this installation, on the same port each time."""
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not on PATH")
        url = self.environment.setdefault("REDIS_URL", f"redis://127.0.0.1:{_free_port()}")
        options = ["--bind", "127.0.0.1", "--port", url.rpartition(":")[2], "--dir", self.folder]
        process = self.start("redis-server", *options, "--save", "")
        eventually(lambda: "Ready to accept" in process.output())
        return process

    def submit(self, path, **fields):
        self.web.get(path)
        token = self.web.cookies["csrftoken"]
        return self.web.post(path, data={"csrfmiddlewaretoken": token, **fields})

    def sign_up(self, name, path="/accounts/signup/"):
        self.web.cookies.clear()
        email, password = f"{name}@example.org", "correct horse battery"
        return self.submit(path, username=name, email=email, password1=password)

    def stop(self):
        self.web.close()
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
