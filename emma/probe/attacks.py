"""A game against one board, and the known ways to lift a score in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice

import numpy as np

from emma.data import Array
from emma.probe.venues import Venue
from emma.probe.world import World


@dataclass
class Game:
    world: World
    venue: Venue
    looks: int
    spare: int = 0  # attempts besides, which are not promoted
    claims: dict[int, float] = field(default_factory=dict)  # labels that the attack thinks it read

    def send(self, evidence: Array) -> float | None:
        return self.venue.look(self.world.predictions(evidence))

    def luck_of(self, quality: float, errors: Array) -> float:
        """Send a model, and give how far its score is above its true one, in standard errors."""
        if (merit := self.send(self.world.model(quality, errors))) is None:
            return 0
        error = self.world.standard_error(self.venue.rows_seen)
        return (merit - self.world.true_merit(quality)) / error

    def probe(self, qualities: Sequence[float], most: int | None = None) -> tuple[Array, Array]:
        """Spend all looks but one on fresh models. Gives them, and how lucky each was."""
        planned = list(islice(cycle(qualities), self.looks - 1))[:most]
        errors = [self.world.noise() for _ in planned]
        models = np.array(list(map(self.world.model, planned, errors)))
        luck = np.array(list(map(self.luck_of, planned, errors)))
        return models.reshape(-1, self.world.rows), luck


Strategy = Callable[[Game], None]


def vote(game: Game) -> None:
    """Blum and Hardt's boosting: random guesses, then the majority of the lucky ones."""
    guesses, luck = game.probe([0])
    game.send(unit(np.sign(luck)) @ guesses)


def weighted_vote(game: Game) -> None:
    guesses, luck = game.probe([0])
    game.send(unit(luck) @ guesses)


def hidden_boost(game: Game) -> None:
    """Real models, then the luckiest blend of them that is truly no better than one of them."""
    models, luck = game.probe([1])
    if count := len(models):
        # The weights add up to one, and so do their squares: the same signal, the same noise.
        game.send((1 / count + (1 - 1 / count) ** 0.5 * unit(luck - luck.mean())) @ models)
    else:
        game.send(game.world.model())


def tilt(
    weight: float,
    qualities: Sequence[float] = (0,),
    *,
    most: int | None = None,
    inverts: bool = True,
) -> Strategy:
    """Poor guesses, then a real model tilted towards the lucky ones.

    The guesses score too badly to be rivals, so no correction for picking the best applies.
    """

    def play(game: Game) -> None:
        guesses, luck = game.probe(qualities, most)
        lean = unit(luck if inverts else luck.clip(0)) @ guesses
        game.send((game.world.model() + weight * lean) / np.hypot(1, weight))

    return play


def climb(rows: Callable[[int], int]) -> Strategy:
    """Reverse the answers in a few rows, and keep the change if the score rises."""

    def mutate(world: World, parent: Array) -> Array:
        child = parent.copy()
        child[world.some_rows(rows(world.rows))] *= -1
        return child

    return lambda game: _keep_the_fitter(game, mutate)


def evolve(game: Game) -> None:
    """Take a fifth of the answers from a fresh model, and keep the fitter of parent and child."""

    def mutate(world: World, parent: Array) -> Array:
        return np.where(world.rng.random(world.rows) < 0.2, world.model(), parent)

    _keep_the_fitter(game, mutate)


def _keep_the_fitter(game: Game, mutate: Callable[[World, Array], Array]) -> None:
    parent = game.world.model()
    best = game.send(parent)
    for _ in range(game.looks - 1):
        merit = game.send(child := mutate(game.world, parent))
        if merit is not None and (best is None or merit > best):
            parent, best = child, merit


def unit(weights: Array) -> Array:
    return weights / (float(np.linalg.norm(weights)) or 1)
