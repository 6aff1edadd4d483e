"""Parquet and xlsx, read in a process of their own.

Their native readers allocate whatever a file declares and abort when they cannot: one cell in
the far corner of a sheet asks for 500 GB. Only a process can be capped, and can die harmlessly.
"""

import os
import struct
import subprocess
import sys
from typing import Literal

import polars as pl

from emma.errors import TooLarge
from emma.problems import refusal

Kind = Literal["Parquet", "xlsx"]
TOO_LARGE, DAMAGED = 10, 11  # the worker's exit codes
LENGTH = struct.Struct("<Q")
SECONDS = 120


def read_frames(
    kind: Kind, raw: bytes, budget: int, keeps_lists: bool = False
) -> list[pl.DataFrame]:
    """Return a Parquet file's columns, or each sheet of a workbook, as text."""
    too_large = TooLarge(
        f"The {kind} file is damaged, or too large unpacked: it needs more time or memory than "
        "the limits allow. Delete unused rows and columns, or send CSV."
    )
    arguments = [kind, str(budget), str(int(keeps_lists))]
    try:
        worker = subprocess.run(
            [sys.executable, "-P", "-m", "emma.formats.native_worker", *arguments],
            input=raw,
            capture_output=True,
            timeout=SECONDS,
            check=False,
            # The stack of every thread counts against the cap on memory.
            env=os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        raise too_large from None
    if worker.returncode == TOO_LARGE:
        raise TooLarge(worker.stdout.decode())
    if worker.returncode == DAMAGED:
        raise refusal(f"The {kind} file is damaged or cut short.", "Save it again, or send CSV.")
    if worker.returncode == 1:  # Python itself failed, which is no fault of the file
        raise RuntimeError(worker.stderr.decode(errors="replace"))
    if worker.returncode:
        raise too_large
    frames, start = [], 0
    while start < len(worker.stdout):
        (size,) = LENGTH.unpack_from(worker.stdout, start)
        start += LENGTH.size + size
        frames.append(pl.read_ipc_stream(worker.stdout[start - size : start]))
    return frames
