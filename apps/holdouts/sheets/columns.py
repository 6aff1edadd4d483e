"""Suggests a sheet's date, score, model and decision columns by their names."""

import re

from emma.formats.names import name_key
from emma.spec import Spec

_METRICS = {
    "balanced_accuracy": "balanced acc(uracy)?|bal acc",
    "accuracy": "acc(uracy)?",
    "macro_f1": "f ?1",
    "roc_auc": "auc|auroc|roc",
    "log_loss": "log ?loss|cross entropy",
    "brier": "brier",
    "rmse": "rmse",
    "mae": "mae",
    "r2": "r ?2|r squared",
    "smape": "s ?mape",
    "another": "precision|recall|mse|mape|error|loss",
}
# For each role, from the surest name to the least sure.
_NAMES = {
    "date": ["date|datum|fecha", "when|day|timestamp|evaluated|created", "time"],
    "decision": ["decisions?|decided", "action|outcome|conclusion|next steps?", "notes?|comments?"],
    "model": ["models?", "candidate|experiment|run|checkpoint|version", "name|description"],
}
_SCORE = ["scores?", "metric|results?|value|performance"]
_THESE_ROWS = "test|hold ?out|held ?out"
_OTHER_ROWS = (
    "train(ing)?|cv|cross ?val(idation|idated)?|oof|val|valid(ation)?|dev|baseline|delta|std"
)


def suggest_columns(columns: list[str], spec: Spec) -> dict[str, list[str]]:
    """Return the columns whose names suit each role. The lead chooses among them."""
    found = {"score": _scores(columns, spec)}
    for role, tiers in _NAMES.items():
        taken = {name for names in found.values() for name in names}
        fitting = _surest([name for name in columns if name not in taken], tiers)
        found[role] = [name for name in fitting if name_key(name) == role] or fitting
    return found


def is_role(name: str) -> bool:
    """Whether the name is usual for the date, the model or the decision."""
    return any(_has(name, words) for tiers in _NAMES.values() for words in tiers)


def is_known(name: str) -> bool:
    """Whether the name is usual for any column of such a sheet."""
    words = "|".join([*_SCORE, *_METRICS.values(), _THESE_ROWS, _OTHER_ROWS])
    return is_role(name) or _has(name, words)


def _scores(columns: list[str], spec: Spec) -> list[str]:
    """Return the columns that could hold the score: not those of another metric or other rows."""
    metric = None if spec.is_aggregate else spec.tasks[0].metric
    own = _METRICS.get(metric or "") or re.escape(name_key(metric or "skill"))
    fitting = [
        name
        for name in columns
        if _metric_in(name) in (None, metric)
        and (_has(name, _THESE_ROWS) or not _has(name, _OTHER_ROWS))
        and not _has(name, _NAMES["date"][0])
    ]
    likely = [name for name in fitting if _has(name, f"{own}|{_SCORE[0]}|{_THESE_ROWS}")]
    likely = [name for name in likely if _has(name, own) or not is_role(name)]
    return likely or _surest(fitting, [_SCORE[1]])


def _metric_in(name: str) -> str | None:
    return next((metric for metric, words in _METRICS.items() if _has(name, words)), None)


def _surest(columns: list[str], tiers: list[str]) -> list[str]:
    """Return the columns that match the first pattern that any column matches."""
    matches = ([name for name in columns if _has(name, words)] for words in tiers)
    return next(filter(None, matches), [])


def _has(name: str, words: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", name_key(name)))
