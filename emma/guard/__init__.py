"""What stands between an upload and the scorer. Nothing here sees labels or the split."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emma.guard.anti_overfit import AntiOverfit
    from emma.guard.history import PastAttempt

__all__ = ["AntiOverfit", "PastAttempt"]

# Loaded on first use, so that a page that only shows the cap never waits for NumPy.
_HOMES = {"AntiOverfit": "anti_overfit", "PastAttempt": "history"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
