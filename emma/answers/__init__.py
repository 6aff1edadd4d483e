"""The answer types. Only this package and `emma.metrics` may branch on a task's answer type.

To add a type, write a subclass of `AnswerType` in a file of its own, and list it in `TYPES`. Set
`name` and `title`, write `parse`, and give it a metric whose `kind` is that name. It can then be
read from files and lists, split, sealed, audited and scored. Override more only where needed:

- `parse_label` and `perfect`, if a label is not of the same form as a prediction, as with several
  references. `read_labels`, `read_predictions` and `is_valid`, to read a whole column at once.
- `columns` and `placeholders`, if a prediction spans several columns.
- `read_file`, for a file format of the type's own, and `input_files` to publish the inputs in it.
- `options` and `declare`, for what is sealed with the task.
- `strata`, for what the split should balance. The default is the size of the answer.

Subclass `GradedType` for answers that are floats. `emma.data` says what an array may hold. Import
neither polars nor SciPy here: `Holdout` must work with NumPy alone.
"""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from emma.answers.base import AnswerType
from emma.answers.boxes import BoxAnswers
from emma.answers.cells import Cells
from emma.answers.classes import ClassAnswers
from emma.answers.documents import JsonAnswers
from emma.answers.masks import MaskAnswers
from emma.answers.numbers import NumberAnswers
from emma.answers.probabilities import ProbabilityAnswers
from emma.answers.rankings import RankingAnswers
from emma.answers.sets import SetAnswers
from emma.answers.spans import SpanAnswers
from emma.answers.texts import TextAnswers
from emma.data import Predictions
from emma.errors import BadInput
from emma.metrics import METRICS, get_metric, metric_names, tried_out, with_identity
from emma.metrics.base import Metric
from emma.metrics.scorer import Uploaded
from emma.problems import Report
from emma.spec import MAX_CLASSES, SCORER, Option, Scorer, Secondary, Spec, Task

# Every further figure tells a little more about the same labels.
MOST_SECONDARY = 5

TYPES: list[type[AnswerType]] = [
    ClassAnswers,
    ProbabilityAnswers,
    NumberAnswers,
    TextAnswers,
    SetAnswers,
    SpanAnswers,
    RankingAnswers,
    MaskAnswers,
    BoxAnswers,
    JsonAnswers,
]


def type_named(name: str) -> type[AnswerType]:
    for each in TYPES:
        if each.name == name:
            return each
    raise BadInput(f"There is no answer type `{name}`: only {', '.join(t.name for t in TYPES)}.")


def answer_type(task: Task) -> AnswerType:
    return type_named(task.kind).for_task(task)


def all_options() -> list[Option]:
    """Every option that some answer type or metric has."""
    options = [option for owner in TYPES for option in owner.options]
    options += [option for metric in METRICS for option in metric.options]
    return list({option.name: option for option in options}.values())


def metrics_for(answer: str) -> list[Metric]:
    """The metrics that are offered for a type of answer."""
    found = (get_metric(name, answer) for name in metric_names())
    return [metric for metric in found if metric.kind == answer]


def metric_for(name: str, answer: str | None = None, scorer: Scorer | None = None) -> Metric:
    """The metric of this name for that type of answer, or for its usual type if none is given."""
    found = Uploaded(scorer) if scorer and name == SCORER else get_metric(name, answer)
    if isinstance(found, Uploaded) and answer not in (None, found.kind):
        raise BadInput(f"The scorer's `score.answer` is `{found.kind}`, and not `{answer}`.")
    if answer is not None and found.kind != answer:
        fitting = [metric.name for metric in metrics_for(answer)]
        raise BadInput(
            f"`{name}` does not score {type_named(answer).title}. "
            f"Choose from: {', '.join(fitting)}."
        )
    return found


def secondary_metric(ranked: Metric, name: str) -> Metric | None:
    """The metric of this name, if it can score the answers that `ranked` asks for."""
    for kind in filter(None, (ranked.kind, type_named(ranked.kind).implies)):
        found = get_metric(name, kind)
        if found.kind == kind and found.columns == ranked.columns:
            return found
    return None


def for_secondary(spec: Spec, secondary: Spec, predictions: Predictions) -> Predictions:
    """Predictions for `spec`, in the form that one of its secondary metrics scores."""
    ranked = {task.name: task for task in spec.tasks}
    return {
        task.name: predictions[task.name]
        if task.kind == ranked[task.name].kind
        else answer_type(ranked[task.name]).implied(predictions[task.name])
        for task in secondary.tasks
    }


def options_of(found: Metric) -> dict[str, Option]:
    """The options of a task that has this metric, by name."""
    return {option.name: option for option in (*type_named(found.kind).options, *found.options)}


def draft_task(
    name: str,
    metric: str,
    classes: Iterable[str] = (),
    weight: float = 1.0,
    options: Iterable[tuple[str, str]] = (),
    answer: str | None = None,
    also: Iterable[str] = (),
    scorer: Scorer | None = None,
) -> Task:
    """A task as it was asked for, before any label is read. `declare_task` completes it."""
    found, classes = metric_for(metric, answer, scorer), tuple(each.strip() for each in classes)
    kind = type_named(found.kind)
    if not (math.isfinite(weight) and weight > 0):
        raise BadInput(f"A task's weight must be above zero, not {weight}.")
    if classes and not kind.takes_classes:
        raise BadInput(f"{metric} scores {kind.title}, so it takes no classes.")
    named_once = "" not in classes and len(set(classes)) == len(classes)
    if classes and not (2 <= len(classes) <= MAX_CLASSES and named_once):
        raise BadInput(f"Give 2 to {MAX_CLASSES:,} classes, each named once.")
    task = Task(name, found.kind, found.name, classes, weight, scorer=scorer)
    others = _secondary_metrics(found, also)
    own = {option.name: option for metric in (*others, found) for option in metric.options}
    defaults = {name: next(iter(option.choices)) for name, option in own.items()}
    for key, value in (defaults | dict(options)).items():
        if not (option := (options_of(found) | own).get(key)):
            raise BadInput(f"`{key}` does not apply to {metric}.")
        if value not in option.choices:
            raise BadInput(f"`{key}` must be one of {', '.join(option.choices)}, not {value!r}.")
        task = task.with_option(key, value)
    return with_identity(replace(task, also=tuple(Secondary(m.kind, m.name) for m in others)))


def _secondary_metrics(ranked: Metric, names: Iterable[str]) -> list[Metric]:
    found = {}
    for name in names:
        if not (metric := secondary_metric(ranked, name)):
            raise BadInput(f"`{name}` cannot score the answers that `{ranked.name}` asks for.")
        found[metric.name] = metric
    found.pop(ranked.name, None)
    if len(found) > MOST_SECONDARY:
        raise BadInput(f"Give at most {MOST_SECONDARY} secondary metrics, not {len(found)}.")
    return list(found.values())


def declare_task(
    draft: Task, labels: Cells, report: Report, *, open_answers: bool = False, public: bool = True
) -> Task:
    """Complete a draft task from its labels, for sealing. `public` is false only for `Holdout`."""
    kind = type_named(draft.kind)
    if open_answers and (draft.classes or not kind.may_be_open):
        raise BadInput(
            "Open answers need a metric of classes, such as accuracy, and no class list."
        )
    # The labels may have settled an option, which changes the score of the metric's example.
    task = kind(draft).declare(labels, report, open_answers=open_answers, public=public)
    return with_identity(tried_out(task))
