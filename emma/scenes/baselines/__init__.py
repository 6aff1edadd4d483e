"""Models to beat, trained with NumPy alone: a constant, a linear one and a small network."""

from emma.scenes.baselines.network import Network
from emma.scenes.baselines.training import BASELINES, Recipe, train

__all__ = ["BASELINES", "Network", "Recipe", "train"]
