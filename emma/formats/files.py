"""Reads a file on disk, for the commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from emma import limits
from emma.errors import BadInput, Problem

T = TypeVar("T")


def read_path(path: Path, read: Callable[[bytes], T]) -> T:
    """Hands the file's bytes to `read`, and names the file in any refusal."""
    try:
        limits.check_size(path.stat().st_size)
        return read(path.read_bytes())
    except BadInput as error:
        raise type(error)([Problem(f"{path} cannot be used."), *error.problems]) from None
