"""Models to beat, trained with NumPy alone: a constant, a linear one and a small network."""

from emma.scenes.baselines.network import Network
from emma.scenes.baselines.recipes import BASELINES, Recipe
from emma.scenes.baselines.training import train

__all__ = ["BASELINES", "Network", "Recipe", "train"]
