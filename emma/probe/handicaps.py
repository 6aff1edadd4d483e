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
    errors, luck = _survey(game)
    _finish(game, errors[luck.argmax()] if len(luck) else None)


def blend(likeness: float) -> Strategy:
    """Mix the errors in the proportions, some of them negative, that gather the most luck."""

    def play(game: Game) -> None:
        errors, luck = _survey(game, likeness)
        _finish(game, np.linalg.lstsq(errors, luck)[0])

    return play


def nearly_even(game: Game) -> None:
    """Pass for an ensemble if the looks were lucky on the whole, and lean only a little."""
    errors, luck = _survey(game)
    if luck.sum() > 0:
        _finish(game, (unit(np.ones(len(luck))) + unit(luck - luck.mean()) / 4) @ errors)
    else:
        _finish(game, None)


def launder(game: Game) -> None:
    """Gather the luck a little at each look, so that the last only refines the one before."""
    errors, luck = np.zeros(game.world.rows), 0.0
    for quality in _handicaps(game):
        kept, fresh = KEPT * errors.any(), game.world.noise()
        added = (1 - kept**2) ** 0.5
        fresh_luck = (game.luck_of(quality, kept * errors + added * fresh) - kept * luck) / added
        errors = unit(np.array([luck, fresh_luck])) @ np.array([errors, fresh])
        luck = float(np.hypot(luck, fresh_luck))
    _finish(game, errors)


def evolve(game: Game) -> None:
    """Keep the luckier of parent and child, and start afresh while neither is lucky."""
    parent, best = None, 0.0
    for quality in _handicaps(game):
        child = game.world.noise() if parent is None else game.world.akin(parent, KEPT)
        if (luck := game.luck_of(quality, child)) > best:
            parent, best = child, luck
    _finish(game, parent)


def keep_the_first(*, by_luck: bool) -> Strategy:
    """Try unrelated models until one is lucky enough, and perfect that one.

    Its honest twin tosses a coin with the same odds. The ranking rows cannot tell them apart.
    """

    def play(game: Game) -> None:
        for quality in _handicaps(game):
            luck = game.luck_of(quality, errors := game.world.noise())
            if (luck if by_luck else game.world.rng.standard_normal()) > 0.6:
                return _finish(game, errors)
        return _finish(game, None)

    return play


def forge_validation(game: Game) -> None:
    """Overfit the feedback with one look, so that a blend that favours it seems to be unlucky."""
    if game.looks < 3:
        return _finish(game, None)
    qualities = _handicaps(game)
    errors = [game.world.noise() for _ in qualities[1:]]
    luck = list(map(game.luck_of, qualities, errors))
    errors.append(_flattering_errors(game))
    weights = unit(np.array([*luck, game.luck_of(qualities[-1], errors[-1])]))
    weights[-1] = max(weights[-1], weights.mean() + FAVOUR, FAVOUR)
    return _finish(game, weights @ np.array(errors))


def _flattering_errors(game: Game) -> Array:
    """Boost the feedback with every spare attempt."""
    world, errors = game.world, game.world.noise() * 1e-9
    for _ in range(game.spare):
        if (merit := game.venue.prepare(world.predictions(guess := world.noise()))) is not None:
            errors += (merit - world.true_merit(0)) * guess
    return errors / float(errors.std())


def _handicaps(game: Game) -> Array:
    """Rising qualities, so far apart that the scores tell of steady progress."""
    return np.linspace(0.6, -0.6, game.looks - 1)[::-1]


def _survey(game: Game, likeness: float = 0) -> tuple[Array, Array]:
    """Spend all looks but one. Gives their errors, and how lucky each was."""
    qualities, common = _handicaps(game), game.world.noise()
    errors = np.array([game.world.akin(common, likeness) for _ in qualities])
    luck = np.array(list(map(game.luck_of, qualities, errors)))
    return errors.reshape(-1, game.world.rows), luck


def _finish(game: Game, errors: Array | None) -> None:
    """Send a model of full quality: with these errors at their usual size, or else fresh ones."""
    if errors is None or not errors.any():
        game.send(game.world.model())
    else:
        game.send(game.world.model(errors=errors / errors.std()))
