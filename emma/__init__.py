"""EMMA's library. `Holdout` guards a held-out set in a notebook as the server does on a board."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emma.client import Client
    from emma.holdout import Holdout
    from emma.terms import Policy, SplitPlan

__all__ = ["Client", "Holdout", "Policy", "SplitPlan"]

# Loaded on first use, so that `import emma.errors` never waits for NumPy or polars.
_HOMES = {"Client": "client", "Holdout": "holdout", "Policy": "terms", "SplitPlan": "terms"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
