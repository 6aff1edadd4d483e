"""The state of one simulated attack, and the known ways to lift a score without a better model.

A model's "luck" is how far its score on the board's rows lies above its true score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np

from emma.data import Array
from emma.probe.boards import SimulatedBoard
from emma.probe.task import SimulatedTask


@dataclass
class Game:
    """One trial: a task, the board that scores it, and the number of looks that the player has."""

    task: SimulatedTask
    board: SimulatedBoard
    looks: int
    spare: int = 0  # further attempts, which are never promoted
    claims: dict[int, float] = field(default_factory=dict)  # labels that the attack thinks it read

    def send(self, evidence: Array) -> float | None:
        return self.board.look(self.task.predictions(evidence))

    def luck_of(self, quality: float, errors: Array) -> float:
        """Send a model, and return how far it scores above its true score, in standard errors."""
        if (score := self.send(self.task.model(quality, errors))) is None:
            return 0
        error = self.task.standard_error(self.board.rows_seen)
        return (score - self.task.true_score(quality)) / error

    def probe(self, qualities: Sequence[float], most: int | None = None) -> tuple[Array, Array]:
        """Spend all looks but one on new models. Return the models, and the luck of each."""
        planned = list(islice(cycle(qualities), self.looks - 1))[:most]
        errors = [self.task.noise() for _ in planned]
        models = np.array(list(map(self.task.model, planned, errors)))
        luck = np.array(list(map(self.luck_of, planned, errors)))
        return models.reshape(-1, self.task.rows), luck


Strategy = Callable[[Game], None]


def vote(game: Game) -> None:
    """Blum and Hardt's boosting: send random guesses, then the majority vote of the lucky ones."""
    guesses, luck = game.probe([0])
    game.send(unit(np.sign(luck)) @ guesses)


def weighted_vote(game: Game) -> None:
    guesses, luck = game.probe([0])
    game.send(unit(luck) @ guesses)


def hidden_boost(game: Game) -> None:
    """Send real models, then their luckiest blend whose true quality is no higher."""
    models, luck = game.probe([1])
    if count := len(models):
        # The weights add up to one, and so do their squares: the same signal, the same noise.
        game.send((1 / count + (1 - 1 / count) ** 0.5 * unit(luck - luck.mean())) @ models)
    else:
        game.send(game.task.model())


def tilt(
    weight: float,
    qualities: Sequence[float] = (0,),
    *,
    most: int | None = None,
    inverts: bool = True,
) -> Strategy:
    """Send poor guesses, then a real model that is shifted towards the lucky guesses.

    The guesses score far below that model, so a correction for picking the best does not apply.
    """

    def play(game: Game) -> None:
        guesses, luck = game.probe(qualities, most)
        lean = unit(luck if inverts else luck.clip(0)) @ guesses
        game.send((game.task.model() + weight * lean) / np.hypot(1, weight))

    return play


def climb(rows: Callable[[int], int]) -> Strategy:
    """Reverse the answers in a few rows, and keep the change if the score rises."""

    def mutate(task: SimulatedTask, parent: Array) -> Array:
        child = parent.copy()
        child[task.some_rows(rows(task.rows))] *= -1
        return child

    return lambda game: _keep_the_fitter(game, mutate)


def evolve(game: Game) -> None:
    """Take a fifth of the answers from a fresh model, and keep the fitter of parent and child."""

    def mutate(task: SimulatedTask, parent: Array) -> Array:
        return np.where(task.rng.random(task.rows) < 0.2, task.model(), parent)

    _keep_the_fitter(game, mutate)


def _keep_the_fitter(game: Game, mutate: Callable[[SimulatedTask, Array], Array]) -> None:
    parent = game.task.model()
    best = game.send(parent)
    for _ in range(game.looks - 1):
        score = game.send(child := mutate(game.task, parent))
        if score is not None and (best is None or score > best):
            parent, best = child, score


def unit(weights: Array) -> Array:
    """Scale a vector to length one, unless it is zero."""
    return weights / (float(np.linalg.norm(weights)) or 1)
