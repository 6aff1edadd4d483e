"""Turns a model's raw outputs into predictions, with the checks that a file's values get."""

import numpy as np

from emma.answers import answer_type
from emma.answers.spelling import class_finder
from emma.data import Array, Predictions
from emma.errors import BadInput, Problem
from emma.formats.arrays import predictions_from_array
from emma.models.messages import Meaning, ModelOutputs, TaskOutput, unpack
from emma.spec import Spec, Task

_ROUNDING = 1e-4  # single precision can leave a probability this far outside 0 to 1
_SAY_WHICH = "End the output's name with '_logits' or '_probabilities' to say what it holds."


def read_outputs(answers: ModelOutputs, spec: Spec, rows: int) -> Predictions:
    """Return the predictions for every task, or raise `BadInput` with each task's problems."""
    predictions: dict[str, Array] = {}
    problems: list[Problem] = []
    for task, (source, cells) in zip(spec.tasks, answers.outputs, strict=True):
        try:
            values = _values(unpack(cells).reshape(rows, -1), task, source)
            predictions |= predictions_from_array(values, Spec((task,)), rows)
        except BadInput as error:
            unsure = source.meaning is Meaning.SCORES and answer_type(task).graded
            problems += [
                Problem(
                    f"Output {source.name[:80]!r}: {each.cause}",
                    _SAY_WHICH if unsure else each.remedy,
                )
                for each in error.problems[:3]
            ]
    if problems:
        raise BadInput(problems)
    return predictions


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Array = weights / weights.sum(axis=1, keepdims=True)
    return shares


def _values(output: Array, task: Task, source: TaskOutput) -> Array:
    """Return one output as numbers, class names, or a probability for each class of the task."""
    meaning, width = source.meaning, output.shape[1]
    if output.dtype.kind == "f":
        _check_finite(output, may_be_impossible=meaning is Meaning.LOGITS and width > 1)
    places = _places(source, task)
    if meaning is Meaning.VALUES:
        return output
    names = np.array(task.classes, dtype=object)
    if meaning is Meaning.POSITIONS:
        if output.min() < 0 or output.max() >= len(names):
            raise BadInput(f"It chooses among more than the task's {len(names)} classes.")
        return np.asarray(names[output])
    if width == 1 and meaning is Meaning.SCORES:
        if not answer_type(task).graded:
            return output  # class numbers, held as floats
        raise BadInput("It could be a probability or a logit.")
    scores = _for_each_class(output, meaning, len(places))
    if not answer_type(task).graded:
        return np.asarray(names[places][scores.argmax(axis=1)])
    probabilities = np.zeros((len(scores), len(names)))  # a class that it never saw gets none
    probabilities[:, places] = scores
    nearest = probabilities.clip(0, 1)
    return np.where(np.abs(probabilities - nearest) < _ROUNDING, nearest, probabilities)


def _check_finite(output: Array, *, may_be_impossible: bool) -> None:
    """Refuse NaN and infinity. A logit may be minus infinity if its row has a finite one."""
    checked = output.max(axis=1, keepdims=True) if may_be_impossible else output
    if bad := int((~np.isfinite(checked)).any(axis=1).sum()):
        cause = f"It is NaN or infinite on {bad:,} of {len(output):,} rows."
        remedy = "Look for a division by zero, a missing input or weights that diverged."
        raise BadInput([Problem(cause, remedy)])


def _places(source: TaskOutput, task: Task) -> list[int]:
    """Return the position of each of the model's classes in the task's list of classes."""
    if not (source.classes and task.classes):
        return list(range(len(task.classes)))
    places = list(map(class_finder(task.classes), source.classes))
    if -1 in places or len(set(places)) < len(places):
        own = [name[:40] for name in source.classes[:12]]
        cause = f"The model's classes are {own}, and the task's are {list(task.classes[:12])}."
        raise BadInput([Problem(cause, "Train on the class names as they are published.")])
    return places


def _for_each_class(output: Array, meaning: Meaning, count: int) -> Array:
    """Return a score for each class, turning logits into probabilities."""
    if output.shape[1] == 1 and count == 2:  # a single value is the second class's
        first = np.zeros_like(output) if meaning is Meaning.LOGITS else 1 - output
        output = np.hstack([first, output])
    if output.shape[1] != count:
        raise BadInput(f"It has {output.shape[1]} values a row, and needs {count}: one a class.")
    return softmax(output) if meaning is Meaning.LOGITS else output
