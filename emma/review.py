"""Estimates how much luck is in the best of several scores that were already seen on one set."""

from collections.abc import Iterable
from functools import partial

from emma.data import Labels, Predictions
from emma.disclosure import disclose
from emma.errors import BadInput, Reason
from emma.guard import AntiOverfit, PastAttempt
from emma.guard.audit import ADVICE
from emma.metrics import higher_is_better
from emma.scoring import corrected_best
from emma.scoring.evaluation import Evaluator
from emma.spec import Spec
from emma.stats.luck import false_win_chance, optimism_bound
from emma.values import Value

CAVEAT = (
    "These rows were used to choose, so every figure here is a validation score and none is a test "
    "score. The correction takes out the luck of picking the best. What was learnt from the "
    "feedback cannot be measured on the same rows: only rows that nobody has looked at can show it."
)


class ReviewedAttempt(Value, frozen=True):
    name: str
    score: float
    reason: Reason | None = None  # if the query audit would have refused it
    detail: str | None = None
    also: dict[str, float | None] = {}  # by secondary metric


class HistoryReview(Value, frozen=True):
    looks: int
    best: float
    best_attempt: int  # counted from 1
    adjusted: float  # the best, less the luck of picking it
    standard_error: float  # of the best
    optimism_bound: float
    alpha: float
    false_win_chance: float
    attempts: tuple[ReviewedAttempt, ...]
    caveat: str


def review(
    spec: Spec, labels: Labels, looks: Iterable[tuple[str, Predictions]], alpha: float = 0.05
) -> HistoryReview:
    """Review named predictions, oldest first. Each counts as a look, as its score was seen."""
    evaluator = Evaluator(spec, labels)
    history: list[PastAttempt] = []
    attempts, errors = [], []
    for number, (name, predictions) in enumerate(looks, 1):
        if not (scored := evaluator.score(predictions)):
            raise BadInput(f"The score of {name} is undefined on these labels.")
        refusal = AntiOverfit.check_predictions(spec, predictions, history)
        figure = None if refusal else disclose(scored.estimate, evaluator.floor)
        history.append(PastAttempt(number, partial(dict, predictions), figure, bool(refusal)))
        reason, seen = (
            (refusal.reason, refusal.detail.removesuffix(ADVICE)) if refusal else (None, None)
        )
        others = {each: evaluator.score_secondary(each, predictions) for each in spec.secondary}
        also = {each: found.score if found else None for each, found in others.items()}
        attempts.append(ReviewedAttempt(name, scored.estimate.score, reason, seen, also))
        errors.append(scored.estimate.standard_error)
    if not attempts:
        raise BadInput("There are no predictions to review.")
    pick = max if higher_is_better(spec) else min
    best = pick(range(len(attempts)), key=lambda index: attempts[index].score)
    return HistoryReview(
        looks=len(attempts),
        best=attempts[best].score,
        best_attempt=best + 1,
        adjusted=corrected_best(spec, labels, [past.load() for past in history]),
        standard_error=errors[best],
        optimism_bound=optimism_bound(errors[best], len(attempts)),
        alpha=alpha,
        false_win_chance=false_win_chance(alpha, len(attempts)),
        attempts=tuple(attempts),
        caveat=CAVEAT,
    )
