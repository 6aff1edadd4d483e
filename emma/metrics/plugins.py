"""Plug-in metrics, which are installed and found by entry point. They run in this process."""

import hashlib
import math
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from emma.data import Array
from emma.errors import BadInput
from emma.metrics import calling
from emma.metrics.calling import Data, Function
from emma.metrics.own import OwnMetric
from emma.metrics.real_answers import made_up, nearly_certain
from emma.spec import Declared, TaskKind, Trial
from emma.values import from_json

GROUP = "emma.metrics"


def plugin_names() -> set[str]:
    return entry_points(group=GROUP).names


def load_plugin(name: str) -> "Plugin":
    entry = entry_points(group=GROUP)[name]
    return from_function(name, entry.load(), _identity(entry))


def from_function(name: str, function: Function, identity: str = "") -> "Plugin":
    if not hasattr(function, "answer"):
        return IndexPlugin(name, function, identity)
    try:
        declared = from_json(calling.declarations(function), Declared)
    except calling.Unfit as error:
        raise BadInput(f"The metric `{name}` cannot be used. {error}") from None
    return Plugin(name, function, declared, identity)


class Plugin(OwnMetric):
    def __init__(self, name: str, function: Function, declared: Declared, identity: str) -> None:
        super().__init__(name, declared, identity)
        self._function = function

    def _try_out(self, names: tuple[str, ...]) -> Trial:
        try:
            return Trial(**calling.try_out(self._function, *made_up(self.kind, names), list(names)))
        except Exception as error:
            cause = calling.explain(error)
            raise BadInput(f"The metric `{self.name}` fails on made-up labels. {cause}") from None

    def _numbers(self, data: Data, blocks: Array | None) -> Array | None:
        try:
            found: Array = calling.measure(self._function, self._declared.extras, data, blocks)
        except Exception:  # its message could quote a label, and a failure would refund the look
            return None
        return found


class IndexPlugin(Plugin):
    """A function with no `answer`, which gets class indexes and returns one score.

    Releases are sealed to the code of such functions, so their authors cannot rewrite them.
    """

    needs_class_names = has_measured_unit = False
    scores_unknown, unit = True, 1.0

    def __init__(self, name: str, function: Function, identity: str) -> None:
        low, high = getattr(function, "bounds", (None, None))
        kind, title = getattr(function, "kind", TaskKind.NUMBER), getattr(function, "title", "")
        super().__init__(name, function, Declared(kind, True, title, low, high), identity)
        self.trial = Trial(math.nan, math.nan)
        labels, right = self._example(2)
        wrong = np.concatenate([right[9::-1], right[10:]])  # in half of the rows
        perfect, half_wrong = self.score(labels, right), self.score(labels, wrong)
        in_label_units = self.kind == TaskKind.NUMBER and not math.isclose(
            self.score(2 * labels, 2 * wrong), half_wrong
        )
        self.trial = Trial(perfect, half_wrong, in_label_units=in_label_units)
        higher = getattr(function, "higher_is_better", None)
        if higher is None and not abs(perfect - half_wrong) > 0:
            raise BadInput(  # a guess could turn a board upside down
                f"Cannot tell whether a higher {name} is better. "
                "Set `higher_is_better` and `answer` on its function."
            )
        self.higher_is_better = perfect > half_wrong if higher is None else higher

    def _arguments(self, labels: Array, predictions: Array) -> tuple[Any, Any]:
        return labels, predictions

    def _are_in_bounds(self, scores: Any) -> bool:
        return True  # its score is clipped to them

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

    def _example(self, classes: int) -> tuple[Array, Array]:
        """Labels, and predictions that are right."""
        if self.kind == TaskKind.NUMBER:
            return np.arange(1.0, 21), np.arange(1.0, 21)
        labels = np.arange(max(20, 2 * classes)) % classes
        if self.kind != TaskKind.PROBABILITY:
            return labels, labels
        return labels, nearly_certain(classes)[labels]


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
