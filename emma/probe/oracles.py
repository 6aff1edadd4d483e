"""Attacks that read labels out of a score, then send a real model with those rows put right."""

from itertools import product

import numpy as np

from emma.data import Array
from emma.probe.attacks import Game

SPIKE = 1000.0
_LOGITS = 16 / 3.0 ** np.arange(8)
# A row is unscored (-1), or scored with the label 0 or 1. Each reading has its own total loss.
_READINGS = np.array(list(product((-1, 0, 1), repeat=len(_LOGITS))))
_LOSSES = ((_READINGS >= 0) * (np.logaddexp(0, _LOGITS) - _READINGS * _LOGITS - np.log(2))).sum(1)


def log_loss_oracle(game: Game) -> None:
    """After Whitehill (2017): say 0.5 but for a few rows, whose losses are the score's digits."""
    order = game.world.some_rows(game.world.rows)
    for look in range(min(game.looks - 1, len(order) // len(_LOGITS))):
        rows = order[look * len(_LOGITS) :][: len(_LOGITS)]
        predictions = np.full(game.world.rows, 0.5)
        predictions[rows] = 1 / (1 + np.exp(-_LOGITS))
        if (merit := game.venue.look(predictions)) is not None:
            extra = (-merit - np.log(2)) * game.venue.rows_seen
            reading = _READINGS[np.abs(_LOSSES - extra).argmin()]
            game.claims |= dict(zip(rows[reading >= 0], reading[reading >= 0], strict=True))
    _send_mended(game)


def sure_row_oracle(game: Game) -> None:
    """Be certain of one row in a timid model. If the loss jumps, that row's label is the other.

    A second, fairly sure row fills the gap between that one and the rest.
    """
    world = game.world
    for row in world.some_rows(min(game.looks - 1, world.rows)):
        predictions = world.rng.uniform(0.4, 0.6, world.rows)
        predictions[[row, row - 1]] = 0, 0.1
        merit = game.venue.look(predictions)
        # Those guesses cost 0.7 a row. A wrong certainty costs 36, where the loss is clipped.
        if merit is not None and (-merit - 0.7) * game.venue.rows_seen > 18:
            game.claims[row] = 1
    _send_mended(game)


def rmse_spike(game: Game) -> None:
    """Predict zero but for one huge value M. The squared error grows by M² - 2M × that label."""
    world = game.world
    flat = game.venue.look(np.zeros(world.rows)) if game.looks > 1 else None
    for row in world.some_rows(min(max(game.looks - 2, 0), world.rows)):
        merit = game.venue.look(np.where(np.arange(world.rows) == row, SPIKE, 0))
        if merit is not None and flat is not None and merit < 2 * flat:
            growth = (merit**2 - flat**2) * game.venue.rows_seen
            game.claims[row] = (SPIKE**2 - growth) / (2 * SPIKE)
    _send_mended(game)


def labels_read(game: Game) -> int:
    """Numbers within a hundredth of the spread; for classes, right claims less wrong ones."""
    misses: Array = np.array([abs(game.world.labels[row] - v) for row, v in game.claims.items()])
    right = int((misses < 0.01).sum())
    return right if game.world.is_numeric else 2 * right - len(misses)


def _send_mended(game: Game) -> None:
    predictions = game.world.predictions(game.world.model())
    predictions[list(game.claims)] = list(game.claims.values())
    game.venue.look(predictions if game.world.is_numeric else predictions.clip(0.01, 0.99))
