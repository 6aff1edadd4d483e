"""An operator's own metric: a function `f(labels, predictions) -> float`, named by an entry point.

It scores numbers unless its attribute `kind` says "class" or "probability". The attributes `title`,
`bounds` and `higher_is_better` are optional too.
"""

import math
from importlib.metadata import entry_points

import numpy as np

from emma.data import Array
from emma.errors import BadInput
from emma.metrics import classes, numbers, probabilities
from emma.metrics.base import Jackknife, Metric
from emma.spec import TaskKind

GROUP = "emma.metrics"


def plugin_names() -> set[str]:
    return entry_points(group=GROUP).names


def load_plugin(name: str) -> Metric:
    function = entry_points(group=GROUP)[name].load()
    kind = TaskKind(getattr(function, "kind", TaskKind.NUMBER))
    jackknife = Jackknife(function)
    higher = getattr(function, "higher_is_better", None)
    if higher is None:
        higher = _rises_with_skill(name, jackknife, kind)

    def best_constant(labels: Array, predictions: Array) -> Array:
        constants = [constant(labels, predictions) for constant in _CONSTANTS[kind]]
        return (max if higher else min)(constants, key=lambda c: jackknife.score(labels, c))

    title = getattr(function, "title", name.replace("_", " ").capitalize())
    bounds = getattr(function, "bounds", (-math.inf, math.inf))
    return Metric(name, title, kind, higher, bounds, jackknife, best_constant)


_CONSTANTS = {
    TaskKind.CLASS: [classes.commonest],
    TaskKind.PROBABILITY: [probabilities.prevalence],
    TaskKind.NUMBER: [numbers.mean, numbers.median],
}


def _rises_with_skill(name: str, jackknife: Jackknife, kind: TaskKind) -> bool:
    """A guessed direction would turn a board upside down, so try good and bad predictions."""
    labels: Array = np.arange(1.0, 21) if kind is TaskKind.NUMBER else np.arange(20) % 2
    good = 0.1 + 0.8 * labels if kind is TaskKind.PROBABILITY else labels
    bad = np.concatenate([good[9::-1], good[10:]])
    gain = jackknife.score(labels, good) - jackknife.score(labels, bad)
    if math.isnan(gain) or gain == 0:
        raise BadInput(
            f"Cannot tell whether a higher {name} is better. "
            "Set `higher_is_better` and `kind` on its function."
        )
    return gain > 0
