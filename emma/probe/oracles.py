"""Attacks that work out labels from a score, then send a real model with those rows corrected."""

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
    """Predict 0.5 except in a few rows, whose labels then show in the score's digits.

    This follows Whitehill (2017).
    """
    order = game.task.some_rows(game.task.rows)
    for look in range(min(game.looks - 1, len(order) // len(_LOGITS))):
        rows = order[look * len(_LOGITS) :][: len(_LOGITS)]
        predictions = np.full(game.task.rows, 0.5)
        predictions[rows] = 1 / (1 + np.exp(-_LOGITS))
        if (score := game.board.look(predictions)) is not None:
            extra = (-score - np.log(2)) * game.board.rows_seen
            reading = _READINGS[np.abs(_LOSSES - extra).argmin()]
            game.claims |= dict(zip(rows[reading >= 0], reading[reading >= 0], strict=True))
    _send_corrected(game)


def sure_row_oracle(game: Game) -> None:
    """Predict near 0.5 except for one certain row. If the loss jumps, that row is wrong.

    A second, fairly sure row keeps the certain one from standing out as an outlier.
    """
    task = game.task
    for row in task.some_rows(min(game.looks - 1, task.rows)):
        predictions = task.rng.uniform(0.4, 0.6, task.rows)
        predictions[[row, row - 1]] = 0, 0.1
        score = game.board.look(predictions)
        # Those guesses cost 0.7 a row. A wrong certainty costs 36, where the loss is clipped.
        if score is not None and (-score - 0.7) * game.board.rows_seen > 18:
            game.claims[row] = 1
    _send_corrected(game)


def rmse_spike(game: Game) -> None:
    """Predict zero except for one huge value M, and read that row's label from the score.

    The summed squared error grows by M² - 2M × the label.
    """
    task = game.task
    flat = game.board.look(np.zeros(task.rows)) if game.looks > 1 else None
    for row in task.some_rows(min(max(game.looks - 2, 0), task.rows)):
        score = game.board.look(np.where(np.arange(task.rows) == row, SPIKE, 0))
        if score is not None and flat is not None and score < 2 * flat:
            growth = (score**2 - flat**2) * game.board.rows_seen
            game.claims[row] = (SPIKE**2 - growth) / (2 * SPIKE)
    _send_corrected(game)


def labels_read(game: Game) -> int:
    """Count the labels that the attack read. For classes, wrong claims are subtracted.

    A number counts as read if it is within a hundredth of the labels' standard deviation.
    """
    misses: Array = np.array([abs(game.task.labels[row] - v) for row, v in game.claims.items()])
    right = int((misses < 0.01).sum())
    return right if game.task.is_numeric else 2 * right - len(misses)


def _send_corrected(game: Game) -> None:
    predictions = game.task.predictions(game.task.model())
    predictions[list(game.claims)] = list(game.claims.values())
    game.board.look(predictions if game.task.is_numeric else predictions.clip(0.01, 0.99))
