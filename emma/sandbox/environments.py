"""The Python environments in which code can be run: where each lies, and what it has installed."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from emma.sandbox.limits import RunnerUnavailable

_DESCRIBE = (
    "import json, sys;"
    "print(json.dumps(['%d.%d' % sys.version_info[:2], [sys.prefix, sys.base_prefix], sys.path]))"
)
# Never a whole prefix: a virtual environment may share its folder with a checkout, or with keys.
_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


@dataclass(frozen=True)
class Environment:
    python: str  # the interpreter's path
    version: str  # such as 3.11
    prefixes: tuple[Path, ...]
    package_folders: tuple[Path, ...]

    @property
    def paths(self) -> list[Path]:
        """The paths that the interpreter needs, without the source of any editable install."""
        prefixes = [*self.prefixes, *(each.resolve() for each in self.prefixes)]
        return [*(prefix / part for prefix in prefixes for part in _PARTS), *self.package_folders]

    def packages(self) -> tuple[str, ...]:
        """What is installed now, as `name==version`. EMMA is left out, so it can be upgraded."""
        # The folders' names are standard, and reading each one's metadata would take far longer.
        found = (each for folder in self.package_folders for each in folder.glob("*-*.*-info"))
        pairs = (each.stem.lower().split("-")[:2] for each in found)
        named = {name.replace("_", "-").replace(".", "-"): version for name, version in pairs}
        ours = ("emma", "emma-client")
        return tuple(f"{name}=={named[name]}" for name in sorted(named) if name not in ours)


def own_environment() -> Environment:
    version = "{}.{}".format(*sys.version_info)
    return _environment(sys.executable, version, [sys.prefix, sys.base_prefix], sys.path)


@cache
def environment_of(python: str) -> Environment:
    """Ask an interpreter about itself. It runs unconfined, so its path must be the operator's."""
    python = str(Path(python).expanduser().absolute())
    try:
        answer = subprocess.check_output([python, "-Ic", _DESCRIBE], env={}, timeout=60)
        return _environment(python, *json.loads(answer))
    except (OSError, subprocess.SubprocessError, ValueError):
        raise RunnerUnavailable(
            f"EMMA_CODE_PYTHON names {python}, which does not run as Python. "
            "Give the path of an environment's bin/python."
        ) from None


def environments() -> list[Environment]:
    """Return the environments that `EMMA_CODE_PYTHON` lists, and then EMMA's own."""
    named = filter(None, os.environ.get("EMMA_CODE_PYTHON", "").split(os.pathsep))
    return [*map(environment_of, named), own_environment()]


def _environment(python: str, version: str, prefixes: list[str], path: list[str]) -> Environment:
    folders = (each for each in map(Path, path) if each.name in _PACKAGE_FOLDERS)
    return Environment(python, version, tuple(map(Path, prefixes)), tuple(folders))
