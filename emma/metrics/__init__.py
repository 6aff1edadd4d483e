"""The metrics, by name."""

from functools import cache

from emma.errors import BadInput
from emma.metrics import classes, numbers, probabilities
from emma.metrics.base import POSITIVE, UNIT, UP_TO_ONE, Metric
from emma.metrics.classes import commonest
from emma.metrics.plugins import load_plugin, plugin_names
from emma.metrics.probabilities import prevalence
from emma.spec import Spec, TaskKind

__all__ = [
    "Metric",
    "get_metric",
    "higher_is_better",
    "metric_names",
    "score_bounds",
    "score_title",
]

_CLASS, _PROBABILITY, _NUMBER = TaskKind.CLASS, TaskKind.PROBABILITY, TaskKind.NUMBER
_BUILT_IN = {
    measure.__name__: Metric(measure.__name__, title, kind, higher, bounds, measure, constant)
    for measure, title, kind, higher, bounds, constant in [
        (classes.accuracy, "Accuracy", _CLASS, True, UNIT, commonest),
        (classes.balanced_accuracy, "Balanced accuracy", _CLASS, True, UNIT, commonest),
        (classes.macro_f1, "Macro F1", _CLASS, True, UNIT, commonest),
        (probabilities.roc_auc, "ROC AUC", _PROBABILITY, True, UNIT, prevalence),
        (probabilities.log_loss, "Log loss", _PROBABILITY, False, POSITIVE, prevalence),
        (probabilities.brier, "Brier score", _PROBABILITY, False, (0.0, 2.0), prevalence),
        (numbers.rmse, "RMSE", _NUMBER, False, POSITIVE, numbers.mean),
        (numbers.mae, "MAE", _NUMBER, False, POSITIVE, numbers.median),
        (numbers.r2, "R²", _NUMBER, True, UP_TO_ONE, numbers.mean),
        (numbers.smape, "sMAPE", _NUMBER, False, (0.0, 2.0), numbers.least_smape),
    ]
}


def metric_names() -> list[str]:
    return [*_BUILT_IN, *sorted(plugin_names() - _BUILT_IN.keys())]


@cache
def get_metric(name: str) -> Metric:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if name in plugin_names():
        return load_plugin(name)
    raise BadInput(f"There is no metric `{name}`. Choose from: {', '.join(metric_names())}.")


def higher_is_better(spec: Spec) -> bool:
    return spec.is_aggregate or get_metric(spec.tasks[0].metric).higher_is_better


def score_bounds(spec: Spec) -> tuple[float, float]:
    return UP_TO_ONE if spec.is_aggregate else get_metric(spec.tasks[0].metric).bounds


def score_title(spec: Spec) -> str:
    return "Mean skill" if spec.is_aggregate else get_metric(spec.tasks[0].metric).title
