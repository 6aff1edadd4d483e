"""The fault run's own processes and disk. All are on loopback, and in one folder."""

import errno
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psycopg
import redis

EMMA = [sys.executable, "-m", "apps.commands"]
_SETTINGS = ("EMMA_", "EMAIL_", "CELERY_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "SECRET_KEY")
_NOT_YET = (httpx.TransportError, psycopg.OperationalError, redis.RedisError)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(what: str, check: Callable[[], object], seconds: float = 300) -> None:
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        with suppress(*_NOT_YET):
            if check():
                return
        time.sleep(0.2)
    raise TimeoutError(f"Waited {seconds} s for {what}.")


class Child:
    """A process group that can be killed and started again."""

    def __init__(
        self, command: Sequence[object], log: Path, ready: Callable[[], object], **options: Any
    ) -> None:
        self._command, self.log, self._options = list(map(str, command)), log, options
        self._ready = ready
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as output:
            self._output_starts = output.tell()
            self.process = subprocess.Popen(
                self._command, stdout=output, stderr=output, process_group=0, **self._options
            )

    def output(self) -> str:
        """Since it last started."""
        return self.log.read_bytes()[self._output_starts :].decode(errors="replace")

    def wait_until_ready(self) -> None:
        wait_for(self.log.stem, lambda: self.process.poll() is not None or self._ready())
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.log.stem} stopped:\n{self.output()[-3000:]}")

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, how)
        self.process.wait()

    def restart(self, how: signal.Signals = signal.SIGKILL, after: float = 0.3) -> None:
        self.stop(how)
        time.sleep(after)
        self.start()
        self.wait_until_ready()


class Rig(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(mode=0o700)
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)
        } | {"EMMA_HOME": str(self.home), "OPENBLAS_NUM_THREADS": "1"}
        self.environment["EMMA_BACKUP_PASSPHRASE"] = "for a temporary installation"
        self.addresses: list[str] = []
        self.has_own_disk = False

    def emma(self, *arguments: object) -> str:
        command = [*EMMA, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"emma {arguments[0]} failed: {done.stderr}")
        return done.stdout

    def web(self) -> Child:
        port = free_port()
        address = f"http://127.0.0.1:{port}"
        self.addresses.append(address)
        return self._child(
            f"web-{port}",
            [*EMMA, "up", "--port", port],
            lambda: httpx.get(f"{address}/readyz", trust_env=False).is_success,
            env=self.environment,
        )

    def worker(self, name: str) -> Child:
        def started() -> bool:
            return "The worker is starting" in child.output()

        child = self._child(name, [*EMMA, "worker"], started, env=self.environment)
        return child

    def postgresql(self) -> Child:
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not (initdb := debian[-1] if debian else shutil.which("initdb")):
            raise RuntimeError("PostgreSQL's initdb is not on PATH.")
        data, port = self.folder / "postgresql", free_port()
        data.mkdir(mode=0o700)
        options: dict[str, Any] = {"cwd": data}
        if os.geteuid() == 0:  # it refuses to run as root
            self.folder.chmod(0o711)
            shutil.chown(data, "postgres")
            options["user"] = "postgres"
        create = [
            initdb,
            "-D",
            data,
            "-U",
            "emma",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run(create, check=True, capture_output=True, **options)
        url = self.environment["DATABASE_URL"] = f"postgres://emma@127.0.0.1:{port}/postgres"
        serve = [Path(initdb).with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", port]
        child = Child(
            [*serve, "-k", data],
            self.folder / "postgresql.log",
            lambda: psycopg.connect(url).close() is None,
            **options,
        )
        self.callback(child.stop, signal.SIGQUIT)  # its backends are in groups of their own
        return child

    def redis(self) -> Child:
        port = free_port()
        self.environment["REDIS_URL"] = f"redis://127.0.0.1:{port}"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        return self._child("redis", command, lambda: self._to_redis("PING"), cwd=self.folder)

    def flush_redis(self) -> None:
        self._to_redis("FLUSHALL")

    def mount_small_disk(self) -> None:
        """Needs the right to mount. Without it, `full_disk` falls back on a file-size limit."""
        command = ["mount", "-t", "tmpfs", "-o", "size=256m,mode=700", "tmpfs", self.home]
        self.has_own_disk = subprocess.run(command, capture_output=True).returncode == 0
        if self.has_own_disk:
            self.callback(subprocess.run, ["umount", "--lazy", self.home], check=True)

    @contextmanager
    def full_disk(self, server: Child, spare: int) -> Iterator[None]:
        """Leave `spare` bytes, so that the failure lands on a different write each time."""
        if not self.has_own_disk:
            _limit_file_size(server, spare)
            yield
            _limit_file_size(server, resource.RLIM_INFINITY)
            return
        ballast = self.home / "ballast"
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
            file.truncate(file.tell() - spare)
        yield
        ballast.unlink()

    def _to_redis(self, command: str) -> object:
        with redis.Redis.from_url(self.environment["REDIS_URL"]) as client:
            return client.execute_command(command)

    def _child(
        self, name: str, command: Sequence[object], ready: Callable[[], object], **options: Any
    ) -> Child:
        child = Child(command, self.folder / f"{name}.log", ready, **options)
        self.callback(child.stop)
        return child


def _limit_file_size(server: Child, size: int) -> None:
    if server.process.poll() is None:
        lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
        for pid in " ".join(each.read_text() for each in lists).split():
            resource.prlimit(int(pid), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
