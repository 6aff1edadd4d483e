"""An operator's own metric: a function `f(labels, predictions) -> float`, named by an entry point.

docs/scoring.md lists the attributes that the function may have. What it does not declare is found
by scoring small examples.
"""

import hashlib
import math
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from emma.data import Array
from emma.errors import BadInput
from emma.metrics.base import JackknifeMetric
from emma.metrics.numbers import share_of_spread
from emma.metrics.probabilities import prevalence
from emma.spec import TaskKind

GROUP = "emma.metrics"


def plugin_names() -> set[str]:
    return entry_points(group=GROUP).names


class Plugin(JackknifeMetric):
    def __init__(self, name: str) -> None:
        entry = entry_points(group=GROUP)[name]
        function = self._function = entry.load()
        self.name, self.identity = name, _identity(entry)
        self.kind = getattr(function, "kind", TaskKind.NUMBER)
        self.title = getattr(function, "title", name.replace("_", " ").capitalize())
        self.bounds = getattr(function, "bounds", (-math.inf, math.inf))
        self.needs_class_indexes = True

        labels, right = self._example(2)
        wrong = np.concatenate([right[9::-1], right[10:]])  # in half of the rows
        self._perfect, self._half_wrong = self.score(labels, right), self.score(labels, wrong)
        self._is_in_label_units = self.kind == TaskKind.NUMBER and not math.isclose(
            self.score(2 * labels, 2 * wrong), self._half_wrong
        )
        higher = getattr(function, "higher_is_better", None)
        if higher is None and not abs(self._perfect - self._half_wrong) > 0:
            raise BadInput(  # a guess could turn a board upside down
                f"Cannot tell whether a higher {name} is better. "
                "Set `higher_is_better` and `kind` on its function."
            )
        self.higher_is_better = self._perfect > self._half_wrong if higher is None else higher

    def score(self, labels: Array, predictions: Array) -> float:
        try:
            return float(self._function(labels.copy(), predictions.copy()))
        except Exception:  # its message could quote a label, and a failure would refund the look
            return math.nan

    @cached_property
    def needs_class_order(self) -> bool:  # type: ignore[override]
        """Whether the score changes when the classes change places."""
        count = max(len(self.classes), 3)
        labels, right = self._example(count)
        # Many rows and uneven mistakes, so that no two classes fare alike by accident.
        rows = np.random.default_rng(0).integers(len(labels), size=(2, 10 * len(labels)))
        labels, guesses = labels[rows[0]], right[np.where(rows[1] % 3, rows[0], rows[1] // 2)]
        score = self.score(labels, guesses)
        # Every order can be reached by rotating the classes and swapping the first two.
        for order in np.roll(np.arange(count), 1), np.array([1, 0, *range(2, count)]):
            moved = order[guesses] if guesses.ndim == 1 else guesses[:, np.argsort(order)]
            if not math.isclose(score, self.score(order[labels], moved)):
                return True
        return False

    def best_constant(self, labels: Array, perfect: Array) -> Array:
        if self.kind == TaskKind.PROBABILITY:
            return prevalence(labels, perfect)
        if self.kind != TaskKind.NUMBER:
            return super().best_constant(labels, perfect)
        constants = [np.broadcast_to(c, labels.shape) for c in (labels.mean(), np.median(labels))]
        pick = max if self.higher_is_better else min
        return pick(constants, key=lambda constant: self.score(labels, constant))

    def shortfall(self, score: float) -> float:
        """Read against the examples, so that neither the direction nor the scale matters."""
        if not abs(gap := self._perfect - self._half_wrong) > 0:
            return super().shortfall(score)
        if self._is_in_label_units:
            return abs(self._perfect - score)
        return min(max((self._perfect - score) / gap / 2, 0), 1)

    def error_size(self, score: float, predictions: Array, spread: float) -> float:
        shortfall = self.shortfall(score)
        return shortfall if self._is_in_label_units else spread * math.sqrt(shortfall)

    def relative_error(self, score: float, contrast: float, spread: float) -> float:
        shortfall = self.shortfall(score)
        return share_of_spread(shortfall, spread) if self._is_in_label_units else 2 * shortfall

    def _example(self, classes: int) -> tuple[Array, Array]:
        """Labels, and predictions that are right."""
        if self.kind == TaskKind.NUMBER:
            return np.arange(1.0, 21), np.arange(1.0, 21)
        labels = np.arange(max(20, 2 * classes)) % classes
        if self.kind != TaskKind.PROBABILITY:
            return labels, labels
        chances = 0.2 / classes + 0.8 * np.eye(classes)[labels]
        return labels, chances[:, 1] if classes == 2 else chances


def _identity(entry: EntryPoint) -> str:
    """The function's name, and a digest of the Python source of the packages that it came in."""
    files = entry.dist.files if entry.dist else None
    installed = {file.parts[0].removesuffix(".py") for file in files or () if file.suffix == ".py"}
    # An editable install adds a module of its own, which holds this machine's paths.
    packages = {name for name in installed if name.isidentifier() and not name.startswith("__")}
    digest = hashlib.sha256()
    for package in sorted(packages | {entry.module.partition(".")[0]}):
        for name, path in _source_files(package):
            # Git and editors change line ends from one machine to the next.
            source = path.read_bytes().replace(b"\r\n", b"\n")
            digest.update(name.encode() + b"\0" + hashlib.sha256(source).digest())
    return f"{entry.module}:{entry.attr} sha256:{digest.hexdigest()}"


def _source_files(package: str) -> list[tuple[str, Path]]:
    found = find_spec(package)
    if found and found.submodule_search_locations:
        return sorted(
            (path.relative_to(Path(folder).parent).as_posix(), path)
            for folder in found.submodule_search_locations
            for path in Path(folder).rglob("*.py")
        )
    if not (found and found.origin and Path(found.origin).is_file()):
        raise BadInput(f"The source of `{package}` cannot be read, so its metric cannot be sealed.")
    return [(package, Path(found.origin))]
