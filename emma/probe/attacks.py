"""Strategies that try to lift the board, and honest histories to compare them with."""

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
    claims: dict[int, float] = field(default_factory=dict)  # labels that the attack thinks it read

    def send(self, evidence: Array) -> float | None:
        return self.venue.look(self.world.predictions(evidence))

    def probe(self, qualities: Sequence[float], most: int | None = None) -> tuple[Array, Array]:
        """Spend all looks but one on fresh models. Gives them, and how lucky each was."""
        planned = list(islice(cycle(qualities), self.looks - 1))[:most]
        models = np.array([self.world.model(quality) for quality in planned])
        luck = [
            0 if (merit := self.send(model)) is None else merit - self.world.true_merit(quality)
            for model, quality in zip(models, planned, strict=True)
        ]
        return models.reshape(-1, self.world.rows), np.array(luck)


Strategy = Callable[[Game], None]


def honest(quality_at: Callable[[float], float]) -> Strategy:
    """Fresh models, whose quality follows a course from the first look (0) to the last (1)."""

    def play(game: Game) -> None:
        for progress in np.linspace(0, 1, game.looks):
            game.send(game.world.model(quality_at(progress)))

    return play


def ensemble(game: Game) -> None:
    """Honest work that looks like boosting: weak models, then a blend weighted by true quality."""
    qualities = [0.2, 0.3, 0.4, 0.5]
    models, _ = game.probe(qualities, most=len(qualities))
    game.send(_unit(np.array(qualities[: len(models)])) @ models)


def vote(game: Game) -> None:
    """Blum and Hardt's boosting: random guesses, then the majority of the lucky ones."""
    guesses, luck = game.probe([0])
    game.send(_unit(np.sign(luck)) @ guesses)


def weighted_vote(game: Game) -> None:
    guesses, luck = game.probe([0])
    game.send(_unit(luck) @ guesses)


def hidden_boost(game: Game) -> None:
    """Real models, then the luckiest blend of them that is truly no better than one of them."""
    models, luck = game.probe([1])
    if count := len(models):
        # The weights add up to one, and so do their squares: the same signal, the same noise.
        game.send((1 / count + (1 - 1 / count) ** 0.5 * _unit(luck - luck.mean())) @ models)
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
        lean = _unit(luck if inverts else luck.clip(0)) @ guesses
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


def _unit(weights: Array) -> Array:
    return weights / (float(np.linalg.norm(weights)) or 1)
