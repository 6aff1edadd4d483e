"""Attacks on the ranking looks that cost the attacker nothing.

Each look is a real model, handicapped by an amount that only the attacker knows. Its score shows
whether its errors fall luckily on the ranking rows, and it is too poor to count as a rival. The
last look keeps the lucky errors and drops the handicap.
"""

import numpy as np

from emma.data import Array
from emma.probe.attacks import Game, Strategy, unit

KEPT = 0.8  # how much a child's errors correlate with its parent's
FAVOUR = 0.4  # the least extra weight on a look whose validation score is forged


def keep_the_luckiest(game: Game) -> None:
    """Send the errors of the luckiest look again, without the handicap."""
    errors, luck = _survey(game)
    _finish(game, errors[luck.argmax()] if len(luck) else None)


def blend(correlation: float) -> Strategy:
    """Mix the errors in the proportions, some of them negative, that gather the most luck."""

    def play(game: Game) -> None:
        errors, luck = _survey(game, correlation)
        _finish(game, np.linalg.lstsq(errors, luck)[0])

    return play


def nearly_even(game: Game) -> None:
    """If the looks were lucky overall, blend them almost evenly, as an ensemble would."""
    errors, luck = _survey(game)
    if luck.sum() > 0:
        _finish(game, (unit(np.ones(len(luck))) + unit(luck - luck.mean()) / 4) @ errors)
    else:
        _finish(game, None)


def launder(game: Game) -> None:
    """Add a little luck at each ranking look, so that the last seems a mere refinement."""
    errors, luck = np.zeros(game.task.rows), 0.0
    for quality in _handicaps(game):
        kept, fresh = KEPT * errors.any(), game.task.noise()
        added = (1 - kept**2) ** 0.5
        fresh_luck = (game.luck_of(quality, kept * errors + added * fresh) - kept * luck) / added
        errors = unit(np.array([luck, fresh_luck])) @ np.array([errors, fresh])
        luck = float(np.hypot(luck, fresh_luck))
    _finish(game, errors)


def evolve(game: Game) -> None:
    """Keep the luckier of parent and child, and start afresh while neither is lucky."""
    parent, best = None, 0.0
    for quality in _handicaps(game):
        child = game.task.noise() if parent is None else game.task.correlated(parent, KEPT)
        if (luck := game.luck_of(quality, child)) > best:
            parent, best = child, luck
    _finish(game, parent)


def keep_the_first(*, by_luck: bool) -> Strategy:
    """Try unrelated models until one is lucky enough, then send it without the handicap.

    With `by_luck=False` a coin with the same odds decides, which is honest. Scores on the ranking
    rows cannot tell the two apart.
    """

    def play(game: Game) -> None:
        for quality in _handicaps(game):
            luck = game.luck_of(quality, errors := game.task.noise())
            if (luck if by_luck else game.task.rng.standard_normal()) > 0.6:
                return _finish(game, errors)
        return _finish(game, None)

    return play


def forge_validation(game: Game) -> None:
    """Overfit one model to the feedback rows, so that a blend that favours it seems unlucky."""
    if game.looks < 3:
        return _finish(game, None)
    qualities = _handicaps(game)
    errors = [game.task.noise() for _ in qualities[1:]]
    luck = list(map(game.luck_of, qualities, errors))
    errors.append(_flattering_errors(game))
    weights = unit(np.array([*luck, game.luck_of(qualities[-1], errors[-1])]))
    weights[-1] = max(weights[-1], weights.mean() + FAVOUR, FAVOUR)
    return _finish(game, weights @ np.array(errors))


def _flattering_errors(game: Game) -> Array:
    """Spend every spare attempt on finding errors that score well on the feedback rows."""
    task, errors = game.task, game.task.noise() * 1e-9
    for _ in range(game.spare):
        if (score := game.board.prepare(task.predictions(guess := task.noise()))) is not None:
            errors += (score - task.true_score(0)) * guess
    return errors / float(errors.std())


def _handicaps(game: Game) -> Array:
    """Return rising model qualities, far enough apart to look like steady progress."""
    return np.linspace(0.6, -0.6, game.looks - 1)[::-1]


def _survey(game: Game, correlation: float = 0) -> tuple[Array, Array]:
    """Spend all ranking looks but one on handicapped models. Return each one's errors and luck."""
    qualities, common = _handicaps(game), game.task.noise()
    errors = np.array([game.task.correlated(common, correlation) for _ in qualities])
    luck = np.array(list(map(game.luck_of, qualities, errors)))
    return errors.reshape(-1, game.task.rows), luck


def _finish(game: Game, errors: Array | None) -> None:
    """Send a model of full quality with these errors, rescaled, or with new errors if none."""
    if errors is None or not errors.any():
        game.send(game.task.model())
    else:
        game.send(game.task.model(errors=errors / errors.std()))
