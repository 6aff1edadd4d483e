"""Calls a metric that is a plain function: to read what it declares, to try it, and to score.

An installed function is called in EMMA's own process. For an uploaded one this very file is the
program in the sandbox, so it imports nothing of EMMA.
"""

import inspect
import json
import linecache
import math
import pickle
import sys
import traceback
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

Function = Callable[..., Any]
Data = dict[str, Any]  # `labels`, `predictions`, `weights` and `groups` by row, and `classes`

FILE_NAME = "scorer.py"
_EXTRAS = ("weights", "groups", "classes")
_OWN_EXAMPLE = (
    "If it needs answers of a special form, set `score.example = labels, right_predictions`."
)


class Unfit(Exception):
    """A fault in a metric function. The message tells its author what to change."""


def declarations(function: Function) -> dict[str, Any]:
    if not isinstance(answer := getattr(function, "answer", None), str):
        raise Unfit('Say what it scores, with a line such as `score.answer = "class"`.')
    if not isinstance(higher := getattr(function, "higher_is_better", None), bool):
        raise Unfit("Say which way is better: set `score.higher_is_better` to True or False.")
    signature = inspect.signature(function)
    extras = [name for name in _EXTRAS if name in list(signature.parameters)[2:]]
    try:
        signature.bind(None, None, **dict.fromkeys(extras))
    except TypeError:
        raise Unfit(
            "It must take `labels, predictions`, and then only `weights`, `groups` or `classes`."
        ) from None
    try:
        low, high = map(float, getattr(function, "bounds", (-math.inf, math.inf)))
    except (TypeError, ValueError):
        low = high = 0
    if not low < high:
        raise Unfit("Give `score.bounds` as the lowest and the highest score, such as `0, 1`.")
    return {
        "answer": answer,
        "higher_is_better": higher,
        "title": str(getattr(function, "title", "")),
        "low": low if math.isfinite(low) else None,
        "high": high if math.isfinite(high) else None,
        "extras": extras,
    }


def measure(function: Function, extras: Sequence[str], data: Data, blocks: Any) -> Any:
    """Call the function on all rows, and return its one score or its value for each row.

    `blocks` gives each row a block number. With it, one score is followed by the score without
    block 0, the score without block 1, and so on. The interval is worked out from those.
    """
    rows = np.arange(len(data["labels"]))
    whole = _call(function, extras, data, rows)
    if blocks is None or whole.ndim:
        return whole
    scores = np.full(blocks.max() + 2, whole)
    for block in np.unique(blocks):
        try:
            if len(kept := rows[blocks != block]):
                scores[block + 1] = _call(function, extras, data, kept)
        except Exception:  # undefined without this block, which then counts for nothing
            continue
    return scores


def try_out(function: Function, labels: Any, right: Any, classes: list[str]) -> dict[str, Any]:
    """Score made-up labels with every prediction right, and then with half of them wrong."""
    declared = declarations(function)
    if hasattr(function, "example"):
        labels, right = (
            np.array(own, usual.dtype) if isinstance(usual, np.ndarray) else list(own)
            for own, usual in zip(function.example, (labels, right), strict=True)
        )
        if not 2 <= len(labels) == len(right):
            raise Unfit("`score.example` needs two or more labels, and a prediction for each.")
    count = len(labels)
    places = np.arange(2 * count * math.ceil(10 / count))
    rows = places % count
    others = np.where(2 * places < len(places), (rows + count // 2) % count, rows)
    labels, right, wrong = _repeat(labels, rows), _repeat(right, rows), _repeat(right, others)
    rest = {"weights": np.ones(len(rows)), "groups": places // count, "classes": classes}

    def values(labels: Any, predictions: Any) -> Any:
        data = {"labels": labels, "predictions": predictions, **rest}
        return _call(function, declared["extras"], data, places)

    first = values(labels, right)
    perfect, half_wrong = float(first.mean()), float(values(labels, wrong).mean())
    if half_wrong != values(labels, wrong).mean():
        raise Unfit("It scored the same predictions twice, and differently. Give it a fixed seed.")
    if declared["answer"] == "probability":
        values(labels, right.round())  # a team may well be certain
    if not (perfect > half_wrong if declared["higher_is_better"] else perfect < half_wrong):
        raise Unfit(
            f"Right predictions score {perfect:.6g} and half-wrong ones {half_wrong:.6g}, but it "
            f"says that {'higher' if declared['higher_is_better'] else 'lower'} is better. "
            f"The first label was {_first(labels)}, and its right prediction {_first(right)}. "
            + _OWN_EXAMPLE
        )
    in_label_units = False
    if declared["answer"] == "number":
        try:
            in_label_units = not math.isclose(values(2 * labels, 2 * wrong).mean(), half_wrong)
        except Exception:  # its labels have a fixed range, and so no unit
            in_label_units = False
    found = {"perfect": perfect, "half_wrong": half_wrong}
    return found | {"by_row": bool(first.ndim), "in_label_units": in_label_units}


def explain(error: BaseException) -> str:
    """Describe an error for the function's author.

    The text may quote the data, so use this only after a run on made-up data.
    """
    if isinstance(error, Unfit):
        return str(error)
    lines = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == FILE_NAME]
    if isinstance(error, SyntaxError) and error.filename == FILE_NAME:
        return f"Line {error.lineno} is not Python: {error.msg}."
    place = f"Line {lines[-1].lineno}, `{lines[-1].line}`, raised" if lines else "It raised"
    return " ".join(
        [f"{place} {type(error).__name__}: {str(error)[:300]}.", *getattr(error, "__notes__", ())]
    )


def _call(function: Function, extras: Sequence[str], data: Data, rows: Any) -> Any:
    given = {name: _take(data[name], rows) for name in extras if name != "classes"}
    given |= {"classes": list(data["classes"])} if "classes" in extras else {}
    labels, predictions = _take(data["labels"], rows), _take(data["predictions"], rows)
    try:
        result = function(labels, predictions, **given)
    except Exception as error:
        first = f"{_first(data['labels'])}, and its prediction {_first(data['predictions'])}"
        error.add_note(f"The first label was {first}. {_OWN_EXAMPLE}")
        raise
    try:
        values = np.asarray(list(result) if inspect.isgenerator(result) else result, np.float64)
    except (TypeError, ValueError):
        values = None
    if result is None or values is None or values.shape not in ((), rows.shape):
        raise Unfit(f"It must return a number, or one for each row, and not {result!r:.80}.")
    if not np.isfinite(values).all():
        raise Unfit(
            "It returned NaN or infinity. Guard each division and logarithm: predictions may be "
            "perfect, and a probability may be 0 or 1."
        )
    return values


def _take(values: Any, rows: Any) -> Any:
    """Copy these rows, so that a function which changes its arguments cannot affect later calls."""
    if isinstance(values, np.ndarray):
        return values[rows]
    return pickle.loads(pickle.dumps([values[row] for row in rows.tolist()]))


def _repeat(values: Any, rows: Any) -> Any:
    """As `_take`, where a row may be taken twice: each gets a copy of its own."""
    return values[rows] if isinstance(values, np.ndarray) else [deepcopy(values[r]) for r in rows]


def _first(values: Any) -> str:
    return f"`{values[:1].tolist()[0] if isinstance(values, np.ndarray) else values[0]!r:.200}`"


def _load(source: str) -> Function:
    module = sys.modules["scorer"] = ModuleType("scorer")
    linecache.cache[FILE_NAME] = len(source), None, source.splitlines(True), FILE_NAME
    # Compiled from text, so that a line which names an encoding cannot hide code from a reader.
    exec(compile(source.removeprefix("\ufeff"), FILE_NAME, "exec"), vars(module))
    if not callable(function := getattr(module, "score", None)):
        raise Unfit("It needs a function `score(labels, predictions)`.")
    return function  # type: ignore[no-any-return]


def _main(job: Path, output: Path) -> None:
    source, action, arguments = pickle.loads(job.read_bytes())
    if action == "measure":
        output.write_bytes(measure(_load(source), *arguments).astype("<f8").tobytes())
        return
    try:
        found = {"found": globals()[action](_load(source), *arguments)}
    except (Exception, SystemExit) as error:
        found = {"error": explain(error)}
    output.write_text(json.dumps(found))


if __name__ == "__main__":
    _main(*map(Path, sys.argv[1:]))
