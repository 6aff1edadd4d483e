"""Finds a sheet's date, score, model and decision columns by their names."""

import re

from emma.formats.names import name_key
from emma.problems import Report, listing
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
_OTHER_ROWS = "train(ing)?|cv|cross ?val(idation|idated)?|oof|baseline|delta|std"


def find_columns(columns: list[str], spec: Spec, *, with_score: bool) -> dict[str, str]:
    """Return the column for each role. The model and the decision may be missing.

    Raises `BadInput` if several columns could have one role.
    """
    report, found = Report(), dict[str, str]()
    scores = _scores(columns, spec)
    for role in ("score", *_NAMES) if with_score else _NAMES:
        free = [name for name in columns if name not in found.values() and name not in scores]
        fitting = scores if role == "score" else _surest(free, _NAMES[role])
        fitting = [name for name in fitting if name_key(name) == role] or fitting
        if len(fitting) == 1:
            found[role] = fitting[0]
        elif fitting:
            cause = f"More than one column could hold the {role}: {listing(fitting, len(fitting))}."
            report.add(cause, f"Name just the right one `{role}`.")
        elif role in ("date", "score"):
            cause = f"No column holds the {role}, among {listing(columns, len(columns), 12)}."
            report.add(cause, f"Name it `{role}` in the header row.")
    report.raise_any()
    return found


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
    named = [name for name in fitting if _has(name, f"{own}|{_SCORE[0]}")]
    named = named or _surest(fitting, [_SCORE[1], _THESE_ROWS])
    return [name for name in named if _has(name, _THESE_ROWS)] or named


def _metric_in(name: str) -> str | None:
    return next((metric for metric, words in _METRICS.items() if _has(name, words)), None)


def _surest(columns: list[str], tiers: list[str]) -> list[str]:
    """Return the columns that match the first pattern that any column matches."""
    matches = ([name for name in columns if _has(name, words)] for words in tiers)
    return next(filter(None, matches), [])


def _has(name: str, words: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", name_key(name)))
