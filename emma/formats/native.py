"""Parquet and xlsx, read in a process of their own.

Their native readers allocate whatever a file declares and abort when they cannot: one cell in
the far corner of a sheet asks for 500 GB. Only a process can be capped, and can die harmlessly.
"""

import os
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO, Literal

import polars as pl

from emma.errors import TooLarge
from emma.formats import limits
from emma.problems import refusal

Kind = Literal["Parquet", "xlsx"]
TOO_LARGE, DAMAGED = 10, 11  # the worker's exit codes
LENGTH = struct.Struct("<Q")
SECONDS = 120
_TO_START = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "SYSTEMROOT")
_FEW_AT_ONCE = threading.Semaphore(4)  # each process may take a gigabyte


def read_frames(
    kind: Kind, raw: bytes, budget: int, keeps_lists: bool = False
) -> list[pl.DataFrame]:
    """Return a Parquet file's columns, or each sheet of a workbook, as text.

    Parquet's floats stay as they are, which takes far less memory, until `as_text` is called.
    """
    return list(each_frame(kind, raw, budget, keeps_lists))


def each_frame(
    kind: Kind, raw: bytes, budget: int, keeps_lists: bool, block_cells: int = 0
) -> Iterator[pl.DataFrame]:
    """As `read_frames`. With `block_cells`, the rows come in blocks, and the rest wait on disk."""
    with TemporaryFile() as output:
        with _FEW_AT_ONCE:
            _run_worker(kind, raw, [budget, int(keeps_lists), limits.room(), block_cells], output)
        del raw
        while length := output.read(LENGTH.size):
            yield pl.read_ipc_stream(output.read(*LENGTH.unpack(length)))


def _run_worker(kind: Kind, raw: bytes, options: list[int], output: IO[bytes]) -> None:
    too_large = TooLarge(
        f"The {kind} file is damaged, or too large unpacked: it needs more time or memory than "
        "the limits allow. Delete unused rows and columns, or send CSV."
    )
    try:
        worker = subprocess.run(
            [sys.executable, "-P", "-m", "emma.formats.native_worker", kind, *map(str, options)],
            input=raw,
            stdout=output,
            stderr=subprocess.PIPE,
            timeout=SECONDS,
            check=False,
            env=_environment(),
        )
    except subprocess.TimeoutExpired:
        raise too_large from None
    output.seek(0)
    if worker.returncode == TOO_LARGE:
        raise TooLarge(output.read().decode())
    if worker.returncode == DAMAGED:
        raise refusal(f"The {kind} file is damaged or cut short.", "Save it again, or send CSV.")
    if worker.returncode == 1:  # Python itself failed, which is no fault of the file
        raise RuntimeError(worker.stderr.decode(errors="replace"))
    if worker.returncode:
        raise too_large


def _environment() -> dict[str, str]:
    """Return only the environment variables that the worker needs, since others hold keys."""
    needed = {name: os.environ[name] for name in _TO_START if name in os.environ}
    # The stack of every thread counts against the cap on memory.
    threads = {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    return needed | threads


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.cast(pl.String)
