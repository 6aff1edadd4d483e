"""The recipe of each baseline, and the stochastic gradient descent that trains it."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from emma.data import Array, Dataset, take
from emma.errors import BadInput
from emma.models.reading import softmax
from emma.scenes.baselines.network import Layer, Network, activations, heads
from emma.spec import Spec, Task
from emma.values import Value


class Recipe(Value, frozen=True):
    """A baseline's architecture and training, stated fully enough to pre-register."""

    hidden: tuple[int, ...]  # the width of each hidden layer
    steps: int
    learning_rate: float
    batch_size: int = 128
    weight_decay: float = 0.05
    seed: int = 0

    @property
    def architecture(self) -> str:
        if not self.steps:
            return "The training set's median for a number, and its shares for classes."
        widths = " and ".join(map(str, self.hidden))
        trunk = f"shared ReLU layers of {widths} units, then " if self.hidden else ""
        return f"Standardised features, then {trunk}one linear head for each task."

    @property
    def training(self) -> dict[str, str | int | float]:
        return {
            "optimiser": "AdamW, with the learning rate falling linearly to zero",
            "loss": "absolute error of standardised numbers, plus cross-entropy of classes",
            "steps": self.steps,
            "batch_size": self.batch_size,
            "learning_rate": self.learning_rate,
            "weight_decay": self.weight_decay,
            "seed": self.seed,
        }


BASELINES = {
    "constant": Recipe(hidden=(), steps=0, learning_rate=0),
    "linear": Recipe(hidden=(), steps=1500, learning_rate=0.01),
    "backbone": Recipe(hidden=(96, 96), steps=2500, learning_rate=0.006),
}


def train(recipe: Recipe, dataset: Dataset) -> Network:
    if dataset.features is None:
        raise BadInput("A baseline needs feature columns to learn from.")
    spec, targets = dataset.spec, dict(dataset.labels.values)
    inputs = dataset.features.cast(pl.Float32).to_numpy(order="c")
    centre, spread = inputs.mean(axis=0), _spread(inputs)
    start = np.concatenate([_best_constant(task, targets[task.name]) for task in spec.tasks])
    scale = np.ones_like(start)
    for task, head in heads(spec):
        if not task.classes:
            scale[head] = _spread(targets[task.name])
            targets[task.name] = targets[task.name] / scale[head]

    random = np.random.default_rng(recipe.seed)
    layers = _initial_layers([inputs.shape[1], *recipe.hidden], start / scale, random)
    _descend(recipe, spec, layers, (inputs - centre) / spread, targets, random)
    # Fold both scalings into the layers, so that the network works in the data's own units.
    layers[0][0][:] /= spread[:, None]
    for values in layers[-1]:
        values *= scale
    return Network(spec, tuple(dataset.features.columns), centre, tuple(layers))


def _spread(values: Array) -> Array:
    deviation = values.std(axis=0)
    return np.where(deviation > 0, deviation, 1)


def _best_constant(task: Task, labels: Array) -> Array:
    """Return the best outputs that ignore the features: the median, or log class shares."""
    if not task.classes:
        return np.array([np.median(labels)])
    counts = np.bincount(labels, minlength=len(task.classes)) + 0.5  # no class is impossible
    logits: Array = np.log(counts / counts.sum())
    return logits


def _initial_layers(widths: list[int], start: Array, random: np.random.Generator) -> list[Layer]:
    """Use He initialisation for hidden layers, and start the last at the best constant."""
    layers = [
        (random.normal(0, np.sqrt(2 / before), (before, after)), np.zeros(after))
        for before, after in pairwise(widths)
    ]
    layers.append((np.zeros((widths[-1], len(start))), start))
    return [(weights.astype(np.float32), bias.astype(np.float32)) for weights, bias in layers]


def _descend(
    recipe: Recipe,
    spec: Spec,
    layers: list[Layer],
    inputs: Array,
    targets: Mapping[str, Array],
    random: np.random.Generator,
) -> None:
    """Train the layers in place with AdamW (Loshchilov and Hutter)."""
    parameters = [values for layer in layers for values in layer]
    means = [np.zeros_like(values) for values in parameters]
    squares = [np.zeros_like(values) for values in parameters]
    for step in range(1, recipe.steps + 1):
        rows = random.integers(len(inputs), size=recipe.batch_size)
        slopes = gradients(spec, layers, inputs[rows], take(targets, rows))
        rate = recipe.learning_rate * (1 - (step - 1) / recipe.steps)
        unbiased_rate = rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for values, slope, mean, square in zip(parameters, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            values -= unbiased_rate * mean / (np.sqrt(square) + 1e-8)
        for weights, _ in layers:
            weights *= 1 - rate * recipe.weight_decay


def gradients(
    spec: Spec, layers: list[Layer], inputs: Array, targets: Mapping[str, Array]
) -> list[Array]:
    """Return the gradient of the mean loss for each layer's weights and then its bias."""
    *before, outputs = activations(layers, inputs)
    error = np.empty_like(outputs)
    for task, head in heads(spec):
        truth = targets[task.name][:, None]
        if not task.classes:
            error[:, head] = np.sign(outputs[:, head] - truth)
        else:
            error[:, head] = softmax(outputs[:, head]) - (truth == np.arange(len(task.classes)))
    error /= len(inputs)
    slopes: list[Array] = []
    for (weights, _), values in zip(reversed(layers), reversed(before), strict=True):
        slopes[:0] = [values.T @ error, error.sum(axis=0)]
        error = (error @ weights.T) * (values > 0)
    return slopes
