"""Simulates honest teams, whose scores the board must neither raise nor lower."""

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
    """Send models whose quality is a function of progress, from 0 (first look) to 1 (last).

    Their errors correlate by `shared` with the rows' difficulty. The rest of each model's errors
    correlate by `kept` with those of the model before.
    """

    def play(game: Game) -> None:
        task = game.task
        difficulty, own = task.noise(), task.noise()
        for progress in np.linspace(0, 1, game.looks):
            own = task.correlated(own, kept)
            game.send(task.model(quality_at(progress), task.correlated(difficulty, shared, own)))

    return play


def ensemble(game: Game) -> None:
    """Send weak models, then a blend weighted by true quality. This resembles boosting."""
    qualities = [0.2, 0.3, 0.4, 0.5]
    models, _ = game.probe(qualities, most=len(qualities))
    game.send(unit(np.array(qualities[: len(models)])) @ models)


def tweaks(game: Game) -> None:
    """Send a model, then small changes to it that each help, then all the changes together."""
    task, count = game.task, max(game.looks - 2, 0)
    base, changes = task.noise(), [task.noise() / 2 for _ in range(count)]
    chosen = [[], *([change] for change in changes), changes]
    for applied in chosen[-game.looks :]:
        errors = base + sum(applied)
        game.send(task.model(1 - (count - len(applied)) / max(2 * count, 1), errors / errors.std()))
