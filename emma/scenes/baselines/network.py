"""A trained baseline: dense layers, with one head for each task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from emma.answers import answer_type
from emma.data import Array, Predictions
from emma.models.reading import softmax
from emma.spec import Spec, Task

Layer = tuple[Array, Array]  # weights and bias
_ROWS_AT_ONCE = 65_536


@dataclass(frozen=True)
class Network:
    spec: Spec
    features: tuple[str, ...]
    centre: Array  # subtracted from the features before the first layer
    layers: tuple[Layer, ...]  # the last gives each number, and a logit for each class

    def predict(self, features: pl.DataFrame) -> Predictions:
        blocks = features.select(self.features).cast(pl.Float32).iter_slices(_ROWS_AT_ONCE)
        outputs = np.vstack(
            [activations(self.layers, block.to_numpy() - self.centre)[-1] for block in blocks]
        ).astype(np.float64)
        return {task.name: _prediction(task, outputs[:, head]) for task, head in heads(self.spec)}


def heads(spec: Spec) -> Iterator[tuple[Task, slice]]:
    """Yield each task with the columns of the last layer that answer it."""
    start = 0
    for task in spec.tasks:
        width = len(task.classes) or 1
        yield task, slice(start, start + width)
        start += width


def activations(layers: Sequence[Layer], inputs: Array) -> list[Array]:
    """Return the inputs, followed by the output of each layer."""
    values = [inputs]
    for depth, (weights, bias) in enumerate(layers, start=1):
        output = values[-1] @ weights + bias
        values.append(output if depth == len(layers) else np.maximum(output, 0))
    return values


def _prediction(task: Task, outputs: Array) -> Array:
    if not task.classes:
        return outputs[:, 0]
    if not answer_type(task).graded:
        positions: Array = outputs.argmax(axis=1).astype(np.int32)
        return positions
    probabilities = softmax(outputs)
    return probabilities[:, 1] if len(task.classes) == 2 else probabilities
