"""Reads a file on disk, for the commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from emma.data import Dataset, Predictions
from emma.errors import BadInput, Problem
from emma.formats import limits
from emma.formats.predictions import read_predictions

T = TypeVar("T")


def read_path(path: Path, read: Callable[[bytes], T]) -> T:
    """Hands the file's bytes to `read`, and names the file in any refusal."""
    try:
        limits.check_size(path.stat().st_size)
        return read(path.read_bytes())
    except BadInput as error:
        raise type(error)([Problem(f"{path} cannot be used."), *error.problems]) from None


def read_predictions_for(dataset: Dataset, path: Path) -> Predictions:
    """Where they do not fit the labels, the fault may lie in the labels' own garbled text."""
    try:
        return read_path(path, lambda raw: read_predictions(raw, dataset.spec, dataset.ids))
    except BadInput as error:
        if not dataset.doubts:
            raise
        blame = Problem("The labelled file may be the cause.")
        raise type(error)([*error.problems, blame, *dataset.doubts]) from None
