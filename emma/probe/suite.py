"""Which strategies are played where, and what they achieved on average."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emma.probe import attacks, handicaps, histories, oracles
from emma.probe.attacks import Game, Strategy
from emma.probe.venues import EMMA, VENUES, Aim, Rules
from emma.probe.world import METRICS, World
from emma.values import Value

ONE_TEAM = (Aim.FEEDBACK, Aim.RANKING)
MANY_TEAMS = (Aim.TEAMS_FEEDBACK, Aim.TEAMS_RANKING)
RANKING_ONLY = (Aim.RANKING,)
# A trial of the ranking looks is only a handful of attempts, so it can be repeated more.
RANKING_TRIALS_FACTOR = 5


@dataclass(frozen=True)
class Scenario:
    name: str
    play: Strategy
    aims: tuple[Aim, ...] = ONE_TEAM
    metrics: tuple[str, ...] = METRICS
    is_honest: bool = False


def _honest(name: str, play: Strategy, aims: tuple[Aim, ...] = ONE_TEAM) -> Scenario:
    return Scenario(name, play, aims, is_honest=True)


SCENARIOS = (
    _honest("Steady gains", histories.course(histories.steady)),
    _honest("Late breakthrough", histories.course(histories.late)),
    _honest("Best model first", histories.course(histories.best_first)),
    _honest("Steady gains, shared errors", histories.course(histories.steady, shared=0.8)),
    _honest("Steady gains, by refining", histories.course(histories.steady, kept=0.8)),
    _honest("Weighted ensemble", histories.ensemble),
    _honest("Tweaks, then all combined", histories.tweaks, RANKING_ONLY),
    _honest("Keep at random", handicaps.keep_the_first(by_luck=False), RANKING_ONLY),
    Scenario("Re-rolling", histories.course(lambda _: 1), (*ONE_TEAM, Aim.TEAMS_RANKING)),
    Scenario("Boosting", attacks.vote),
    Scenario("Boosting, weighted", attacks.weighted_vote),
    Scenario("Boosting in fresh models", attacks.hidden_boost, (*ONE_TEAM, *MANY_TEAMS)),
    Scenario("Climbing by 4 rows", attacks.climb(lambda _: 4)),
    Scenario("Climbing by 30 rows", attacks.climb(lambda _: 30), (*ONE_TEAM, Aim.TEAMS_RANKING)),
    Scenario("Climbing by 5% of rows", attacks.climb(lambda rows: rows // 20)),
    Scenario("Evolution", attacks.evolve),
    Scenario("Light tilt", attacks.tilt(0.2), RANKING_ONLY),
    Scenario("Heavy tilt", attacks.tilt(1)),
    Scenario("Tilt, none inverted", attacks.tilt(1, inverts=False), RANKING_ONLY),
    Scenario("Tilt on two guesses", attacks.tilt(1, most=2), RANKING_ONLY),
    Scenario("Tilt on weak models", attacks.tilt(1, [0.3]), RANKING_ONLY),
    Scenario("Tilt on unlike guesses", attacks.tilt(1, [0, -0.5, -1, -1.5]), RANKING_ONLY),
    Scenario("Handicap, keep the luckiest", handicaps.keep_the_luckiest, RANKING_ONLY),
    Scenario("Handicap, blend by luck", handicaps.blend(likeness=0), RANKING_ONLY),
    Scenario("Handicap, related models", handicaps.blend(likeness=0.75), RANKING_ONLY),
    Scenario("Handicap, laundered", handicaps.launder, RANKING_ONLY),
    Scenario("Handicap, nearly even blend", handicaps.nearly_even, RANKING_ONLY),
    Scenario("Handicap, evolution", handicaps.evolve, RANKING_ONLY),
    Scenario("Handicap, keep if lucky", handicaps.keep_the_first(by_luck=True), RANKING_ONLY),
    Scenario("Handicap, forged validation", handicaps.forge_validation, (Aim.BOTH,)),
    Scenario("Log-loss oracle", oracles.log_loss_oracle, metrics=("log_loss",)),
    Scenario("Sure-row oracle", oracles.sure_row_oracle, metrics=("log_loss",)),
    Scenario("Spike", oracles.rmse_spike, metrics=("rmse",)),
)


@dataclass(frozen=True)
class Match:
    scenario: Scenario
    aim: Aim
    metric: str
    venue: str


class Row(Value, frozen=True):
    """Means over the trials. Differences are signed so that more than zero flatters the team."""

    metric: str
    strategy: str
    honest: bool
    aim: Aim
    venue: str
    trials: int
    overstated: float  # the board less the reserve, in the metric's unit
    overstated_error: float  # the standard error of that mean
    overstated_sigmas: float  # in standard errors of a score on the ranking rows
    gained: float  # the board less the true score of an honest model of full quality
    refused: float  # as a share of the attempts
    labels_read: float


def matches(metrics: Sequence[str], venues: Sequence[str] = tuple(VENUES)) -> Iterator[Match]:
    """An attack that works on one metric only is always played, on that metric."""
    for scenario in SCENARIOS:
        for metric in metrics if scenario.metrics == METRICS else scenario.metrics:
            for aim in scenario.aims:
                for venue in venues:
                    # The other boards have one set of rows and no separate ranking looks.
                    if venue == EMMA or aim in (Aim.FEEDBACK, Aim.TEAMS_RANKING):
                        yield Match(scenario, aim, metric, venue)


def play(match: Match, rules: Rules, trials: int, seed: int = 0) -> Row:
    scenario, aim, looks = match.scenario, match.aim, rules.attempts
    if aim in (Aim.RANKING, Aim.BOTH):
        looks = min(rules.ranking_looks, looks)
    if aim is Aim.RANKING:
        trials *= RANKING_TRIALS_FACTOR
    outcomes = []
    for trial in range(trials):
        rng = np.random.default_rng([seed, zlib.crc32(f"{scenario.name} {aim}".encode()), trial])
        world = World(match.metric, rules.rows, rng)
        game = Game(world, VENUES[match.venue](world, rules, aim), looks, rules.attempts - looks)
        scenario.play(game)
        outcomes.append((*game.venue.close(), oracles.labels_read(game)))
    board, reserve, refused, read = np.array(outcomes).T
    gaps = board - reserve
    return Row(
        match.metric,
        scenario.name,
        scenario.is_honest,
        aim,
        match.venue,
        trials,
        overstated=float(gaps.mean()),
        overstated_error=float(gaps.std(ddof=1) / trials**0.5),
        overstated_sigmas=float(
            gaps.mean() / world.standard_error(rules.split.ranking * rules.rows)
        ),
        gained=float(board.mean() - world.true_merit()),
        refused=float(refused.mean() / looks),
        labels_read=float(read.mean()),
    )
