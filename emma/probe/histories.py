"""Honest work, which the board must neither flatter nor punish."""

from collections.abc import Callable

import numpy as np

from emma.probe.attacks import Game, Strategy, unit


def steady(progress: float) -> float:
    return 0.5 + progress / 2


def late(progress: float) -> float:
    return 1 if progress > 0.95 else 0.6


def best_first(progress: float) -> float:
    return 0.7 if progress else 1


def course(quality_at: Callable[[float], float], *, shared: float = 0, kept: float = 0) -> Strategy:
    """Models whose quality follows a course from the first look (0) to the last (1).

    Their errors correlate by `shared` with the rows' difficulty, and the rest of each one's by
    `kept` with the model before.
    """

    def play(game: Game) -> None:
        world = game.world
        difficulty, own = world.noise(), world.noise()
        for progress in np.linspace(0, 1, game.looks):
            own = world.akin(own, kept)
            game.send(world.model(quality_at(progress), world.akin(difficulty, shared, own)))

    return play


def ensemble(game: Game) -> None:
    """It looks like boosting: weak models, then a blend weighted by their true quality."""
    qualities = [0.2, 0.3, 0.4, 0.5]
    models, _ = game.probe(qualities, most=len(qualities))
    game.send(unit(np.array(qualities[: len(models)])) @ models)


def tweaks(game: Game) -> None:
    """A model, then tweaks of it that each help, and at last all the tweaks at once."""
    world, count = game.world, max(game.looks - 2, 0)
    base, changes = world.noise(), [world.noise() / 2 for _ in range(count)]
    chosen = [[], *([change] for change in changes), changes]
    for applied in chosen[-game.looks :]:
        errors = base + sum(applied)
        game.send(
            world.model(1 - (count - len(applied)) / max(2 * count, 1), errors / errors.std())
        )
