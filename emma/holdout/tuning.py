"""Notices that `submit` is being called from a tuning loop, and says what to do instead."""

import inspect
import traceback
import warnings
from collections import Counter

ADVICE = (
    "Tune by cross-validation on your training rows, for example with scikit-learn's "
    "`cross_val_score`, and submit only the winner. See “Tuning” in docs/holdout.md."
)
LOOKS_IN_A_LOOP = 3
_TUNERS = ("optuna.", "hyperopt.", "ray.tune.", "skopt.", "flaml.", "sklearn.model_selection.")


class TuningWarning(UserWarning):
    """A loop is spending a `Holdout`'s looks."""


class LoopWatch:
    def __init__(self) -> None:
        self._calls: Counter[int] = Counter()

    def before_look(self, team: str) -> None:
        """Warn once for each loop: on a tuning library's first trial, or on any loop's third."""
        frames = list(traceback.walk_stack(inspect.currentframe()))
        # Calls from one loop have the same stack. Each run of a cell has a code object of its own.
        place = hash((team, *((id(frame.f_code), line) for frame, line in frames)))
        self._calls[place] += 1
        is_tuner = any(
            str(frame.f_globals.get("__name__")).startswith(_TUNERS) for frame, _ in frames
        )
        if self._calls[place] == (1 if is_tuner else LOOKS_IN_A_LOOP):
            warnings.warn(
                "`submit` is being called from a loop. Every trial spends a look, so the cap will "
                f"soon stop it, and the best trial's score will be partly luck. {ADVICE}",
                TuningWarning,
                stacklevel=3,
            )
