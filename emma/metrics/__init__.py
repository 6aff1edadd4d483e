"""The metrics, by name. Only this package and `emma.answers` may branch on a task's metric.

To add a metric, write a subclass and list it in `METRICS`:

- `MeanMetric` if the score is the mean of a score for each row. Write `row_scores`.
- `SumMetric` if it is a function of statistics that are summed over the rows, as BLEU, WER and F1
  are. Write `row_statistics` and `score`. Each row's influence comes from the gradient of `score`,
  and row weights multiply the statistics.

Any other function of the rows can be uploaded or installed, as docs/scorer.md says.

Set `name`, `title` and `kind`, which names the answer type, and whichever attributes of `Metric`
differ from the default. Intervals, bands, the board's correction and the query audit follow.

- Work on the labels alone, such as tokenising references, goes in `prepare`.
- For a name such as `ndcg@10`, write `__init__`, which gets `"10"` and sets `name` and `title`, and
  `listed_names`.
- A choice that changes the score goes in `options`. The commands and the wizard then offer it, and
  it is sealed. Read it with `self.option(OPTION)`; the first choice is the default.
- What the metric ignores in an answer, such as letter case, is taken out by `views`.
- Two classes may share a name if they score different answer types. The first is the usual one.
- If a field's library defines the metric, name it in `libraries`, set `extra` and write `example`.
- Import a heavy library inside the method that needs it: `Holdout` must work with NumPy alone.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from msgspec import convert
from msgspec.structs import replace

from emma.errors import BadInput
from emma.metrics import (
    agreement,
    classes,
    correlation,
    detection,
    libraries,
    masks,
    numbers,
    overlap,
    probabilities,
    rankings,
    sets,
    texts,
)
from emma.metrics.base import UP_TO_ONE, Metric
from emma.metrics.own import OwnMetric
from emma.metrics.plugins import load_plugin, plugin_names
from emma.metrics.scorer import Uploaded, why_it_cannot_run
from emma.spec import Secondary, Spec, Task

METRICS: list[type[Metric]] = [
    classes.Accuracy,
    classes.BalancedAccuracy,
    classes.MacroF1,
    classes.MicroF1,
    agreement.F1,
    agreement.FBeta,
    agreement.Precision,
    agreement.Recall,
    agreement.Mcc,
    agreement.Kappa,
    agreement.QuadraticKappa,
    probabilities.RocAuc,
    probabilities.LogLoss,
    probabilities.Brier,
    probabilities.AveragePrecision,
    probabilities.Gini,
    probabilities.TopKAccuracy,
    numbers.Rmse,
    numbers.Mae,
    numbers.R2,
    numbers.Smape,
    texts.ExactMatch,
    texts.TokenF1,
    texts.NumericMatch,
    overlap.Bleu,
    overlap.Chrf,
    overlap.RougeL,
    overlap.Wer,
    overlap.Cer,
    numbers.Mse,
    numbers.Rmsle,
    numbers.Mape,
    numbers.MedianAe,
    numbers.Pinball,
    correlation.Pearson,
    correlation.Spearman,
    sets.SampleF1,
    sets.Jaccard,
    sets.MacroF1,
    sets.MicroF1,
    sets.SpanF1,
    rankings.Ndcg,
    rankings.MeanAveragePrecision,
    rankings.ReciprocalRank,
    rankings.Recall,
    masks.Dice,
    masks.Iou,
    detection.CocoAp,
    detection.CocoMaskAp,
    classes.JsonMatch,
]

_added: ContextVar[Mapping[str, Metric]] = ContextVar("added metrics")


class MetricChanged(BadInput):
    """The code of a sealed metric is missing or has changed, so nothing may be scored with it."""


def metric_names() -> list[str]:
    built_in = dict.fromkeys(name for metric in METRICS for name in metric.listed_names())
    return [*built_in, *sorted(plugin_names() - built_in.keys())]


@contextmanager
def adding(metrics: Mapping[str, Metric]) -> Iterator[None]:
    """Let `get_metric` find these metrics too within the block. Each `Holdout` adds its own."""
    token = _added.set(metrics)
    try:
        yield
    finally:
        _added.reset(token)


def get_metric(name: str, kind: str | None = None) -> Metric:
    """Return the metric of this name. If several share it, the answer type `kind` chooses."""
    return _added.get({}).get(name) or installed_metric(name, kind)


@cache
def installed_metric(name: str, kind: str | None) -> Metric:
    family, at, parameter = name.lower().partition("@")
    found = [metric for metric in METRICS if metric.name == family]
    # Any letter case will do, unless a plug-in has just that spelling.
    if found and (name.islower() or name not in plugin_names()):
        # `recall` is of classes, and `recall@10` of rankings.
        usual = [m for m in found if any(("@" in n) == bool(at) for n in m.listed_names())]
        metric = min(found, key=lambda m: (m not in usual, m.kind != kind))
        return metric(parameter if at else None)
    if kind is not None:
        return get_metric(name)  # one instance, so that its identity is that of the loaded code
    if name in plugin_names():
        return load_plugin(name)
    raise BadInput(
        f"There is no metric `{name}`. Choose from: {', '.join(metric_names())}. "
        "If it is a plug-in, install its package on this machine first."
    )


def metric_of(task: Task) -> Metric:
    found = Uploaded(task.scorer) if task.scorer else get_metric(task.metric, task.kind)
    return found.for_task(task)


def metrics_of(task: Task) -> list[Metric]:
    """Return the task's main metric, and then its secondary ones."""
    return [metric_of(each) for each in (task, *task.secondary)]


def with_identity(task: Task) -> Task:
    """Return the task with a record of its metrics' code digests and library versions."""
    metric, others = metric_of(task), map(with_identity, task.secondary)
    also = tuple(convert(other, Secondary, from_attributes=True) for other in others)
    return libraries.with_libraries(
        replace(task, metric_identity=metric.identity, also=also), metric
    )


def tried_out(task: Task) -> Task:
    """Test the task's user-written metrics on made-up labels, and raise `BadInput` if one fails.

    Return the task, with the result of that test stored in its scorer if it has one.
    """
    trials = [metric.trial for metric in metrics_of(task) if isinstance(metric, OwnMetric)]
    return replace(task, scorer=task.scorer and replace(task.scorer, trial=trials[0]))


def check_sealed_metrics(spec: Spec) -> None:
    """Raise `MetricChanged` unless the installed plug-ins and libraries score as those sealed."""
    if spec.scorer and spec.scorer.source and (cause := why_it_cannot_run(spec.scorer)):
        raise MetricChanged(f"Nothing is scored, and no attempt is spent. {cause}")
    for task in _with_secondary(spec):
        if task.libraries and (cause := libraries.incompatibility(task, metric_of(task))):
            raise MetricChanged(f"Nothing is scored, and no attempt is spent. {cause}")
        if not task.metric_identity:
            continue
        try:
            found = metric_of(task).identity
        except Exception:  # a plug-in's module may raise anything while it is imported
            found = "missing, or fails to load"
        if found != task.metric_identity:
            raise MetricChanged(
                f"The plug-in metric `{task.metric}` is not the one that was sealed, so nothing is "
                f"scored and no attempt is spent. Install the sealed code again, and restart. "
                f"Sealed: {task.metric_identity}. Installed: {found or 'a built-in metric'}."
            )


def missing_libraries() -> list[str]:
    """What to install for each built-in metric that cannot be used here."""
    causes = []
    for name in (name for each in METRICS if each.libraries for name in each.listed_names()):
        try:
            libraries.installed(get_metric(name))
        except BadInput as missing:
            causes.append(str(missing))
    return causes


def upgraded_libraries(spec: Spec) -> list[str]:
    """The libraries that are installed in another version than the sealed one."""
    found = {
        library
        for task in _with_secondary(spec)
        if task.libraries
        for library in libraries.installed(metric_of(task))
        if library not in task.libraries
    }
    return sorted(found)


def _with_secondary(spec: Spec) -> list[Task]:
    return [each for task in spec.tasks for each in (task, *task.secondary)]


def higher_is_better(spec: Spec) -> bool:
    return spec.is_mean_skill or metric_of(spec.tasks[0]).higher_is_better


def score_bounds(spec: Spec) -> tuple[float, float]:
    return UP_TO_ONE if spec.is_mean_skill else metric_of(spec.tasks[0]).bounds


def score_title(spec: Spec) -> str:
    if spec.is_mean_skill:
        return "Mean skill"
    title = metric_of(spec.tasks[0]).title
    qualities = ["weighted"] * spec.weighted + ["mean"] * spec.is_aggregate
    return f"{title} ({', '.join(qualities)})" if qualities else title
