"""Reads a file on disk, for the commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from emma.data import Dataset
from emma.errors import BadInput, Problem
from emma.formats import limits
from emma.formats.predictions import PredictionFile, read_prediction_file

T = TypeVar("T")


def read_path(path: Path, read: Callable[[bytes], T]) -> T:
    """Hands the file's bytes to `read`, and names the file in any refusal."""
    try:
        limits.check_size(path.stat().st_size)
        return read(path.read_bytes())
    except BadInput as error:
        raise type(error)([Problem(f"{path} cannot be used."), *error.problems]) from None


def read_predictions_for(dataset: Dataset, path: Path, column: str = "") -> PredictionFile:
    """A refusal also says how the labels were read, since the fault may lie there."""
    spec, ids = dataset.spec, dataset.ids
    try:
        return read_path(path, lambda raw: read_prediction_file(raw, spec, ids, column))
    except BadInput as error:
        labels = [Problem(f"Labels: {dataset.read_as}")] if dataset.read_as else []
        raise type(error)([*error.problems, *labels]) from None
