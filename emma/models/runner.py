"""Runs a model on practice rows or held-out rows. Only errors on practice rows are explained."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from emma.data import Predictions
from emma.errors import BadInput, Problem, TooLarge
from emma.models.limits import (
    MAX_ANSWER_BYTES,
    Limits,
    ModelFailed,
    at_a_round_time,
)
from emma.models.messages import Cells, ModelOutputs, RunRequest, RunStopped, pack
from emma.models.process import ask_child
from emma.models.reading import read_outputs
from emma.models.signature import Feature, FeatureType, Signature
from emma.problems import printable
from emma.sandbox import MIB, FailureKind, RunnerUnavailable

if TYPE_CHECKING:
    import polars as pl

_DEFAULT_LIMITS = Limits()
_MAX_PROBLEMS = 20
_MAX_MESSAGE = 600


def require_runtime() -> None:
    """Raise `RunnerUnavailable` unless the optional ONNX packages are installed."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise RunnerUnavailable(
            "Models need onnx and onnxruntime. In EMMA's folder, run: pip install '.[models]'"
        )


def check_model(
    model: bytes,
    signature: Signature,
    batch: pl.DataFrame,
    limits: Limits = _DEFAULT_LIMITS,
    *,
    held_out_rows: int = 0,
) -> Predictions:
    """Run a model on public rows, or raise BadInput with all that is wrong.

    Given `held_out_rows`, a model that is too slow for that many is refused here, at no cost.
    """
    reply = _run(model, signature, batch, limits, practice=True)
    if isinstance(reply, RunStopped):
        raise _explain(reply, limits)
    predictions = read_outputs(reply, signature.spec, batch.height)
    needed = reply.seconds_a_row * held_out_rows
    if needed > limits.seconds:
        raise TooLarge(
            f"The model would need about {needed:,.0f} s for {held_out_rows:,} held-out rows, and "
            f"the limit is {limits.seconds:g} s. Make it smaller, or export it for a batch of one."
        )
    return predictions


def run_model(
    model: bytes, signature: Signature, features: pl.DataFrame, limits: Limits = _DEFAULT_LIMITS
) -> Predictions:
    """Run a model on held-out rows, and return its predictions or raise `ModelFailed`.

    It waits until 1, 2, 4, 8… seconds have passed, so that the model cannot signal by its run time.
    """
    with at_a_round_time():
        outcome = _outcome(model, signature, features, limits)
    if isinstance(outcome, FailureKind):
        raise ModelFailed(outcome)  # outside any handler, so that no chained error leaks data
    return outcome


def _outcome(
    model: bytes, signature: Signature, features: pl.DataFrame, limits: Limits
) -> Predictions | FailureKind:
    try:
        reply = _run(model, signature, features, limits, practice=False)
    except TooLarge:
        return FailureKind.MEMORY
    if isinstance(reply, RunStopped):
        return reply.category
    try:
        return read_outputs(reply, signature.spec, features.height)
    except Exception:  # whatever a model's output provokes must not pass for the server's fault
        return FailureKind.OUTPUT


def _run(
    model: bytes, signature: Signature, rows: pl.DataFrame, limits: Limits, *, practice: bool
) -> ModelOutputs | RunStopped:
    require_runtime()
    if len(model) > limits.model_bytes:
        raise TooLarge(
            f"The model has {len(model):,} bytes, and the limit is {limits.model_bytes:,}."
        )
    if absent := [each.name for each in signature.features if each.name not in rows]:
        raise BadInput(f"The inputs lack these columns: {', '.join(absent)}.")
    if rows.is_empty():
        raise BadInput("The inputs have no rows.")
    columns = [_cells(feature, rows[feature.name]) for feature in signature.features]
    seconds = limits.check_seconds if practice else limits.seconds
    request = RunRequest(model, signature, columns, seconds, limits.memory_bytes, practice)
    row_bytes = sum(MAX_ANSWER_BYTES + 8 * len(task.classes) for task in signature.spec.tasks)
    return ask_child(request, MIB + rows.height * row_bytes)


def _cells(feature: Feature, column: pl.Series) -> Cells:
    match feature.type:
        case FeatureType.TEXT:
            return column.cast(str).fill_null("").to_list()
        case FeatureType.INTEGER:
            return pack(column.cast(int).to_numpy())
        case FeatureType.BOOLEAN:
            return pack(column.cast(bool).to_numpy())
        case FeatureType.NUMBER:
            return pack(column.cast(float).to_numpy())


def _explain(stopped: RunStopped, limits: Limits) -> BadInput:
    """Turn a failed practice run into an error that tells the author what to change."""
    if stopped.category is FailureKind.TIME:
        return TooLarge(
            f"The model did not finish the practice batch in the time limit of "
            f"{limits.check_seconds:g} s. Look for a loop that never ends."
        )
    if stopped.category is FailureKind.MEMORY:
        return TooLarge(
            f"The model asked for more than the memory limit of {limits.memory_bytes // MIB:,} MiB."
        )
    if stopped.problems:
        shown = stopped.problems[:_MAX_PROBLEMS]
        return BadInput([Problem(_tidy(each.cause), _tidy(each.remedy)) for each in shown])
    if stopped.category is FailureKind.OUTPUT:
        return TooLarge("The model's output is far larger than one prediction a row.")
    return BadInput("The model crashed onnxruntime on the practice batch.")


def _tidy(text: str) -> str:
    """Cut a message short and keep it on one line, since it may quote text from the model."""
    return printable(text[:_MAX_MESSAGE])
