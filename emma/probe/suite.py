"""Lists the strategies, plays each against the simulated boards, and averages the results."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emma.probe import attacks, handicaps, honest, oracles
from emma.probe.attacks import Game, Strategy
from emma.probe.boards import BOARDS, EMMA, Aim, TrialSettings
from emma.probe.task import METRICS, SimulatedTask
from emma.values import Value

ONE_TEAM = (Aim.FEEDBACK, Aim.RANKING)
MANY_TEAMS = (Aim.TEAMS_FEEDBACK, Aim.TEAMS_RANKING, Aim.ALL_ADMITTED)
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
    _honest("Steady gains", honest.course(honest.steady)),
    _honest("Late breakthrough", honest.course(honest.late)),
    _honest("Best model first", honest.course(honest.best_first)),
    _honest("Steady gains, shared errors", honest.course(honest.steady, shared=0.8)),
    _honest("Steady gains, by refining", honest.course(honest.steady, kept=0.8)),
    _honest("Weighted ensemble", honest.ensemble),
    _honest("Tweaks, then all combined", honest.tweaks, RANKING_ONLY),
    _honest("Keep at random", handicaps.keep_the_first(by_luck=False), RANKING_ONLY),
    Scenario("Re-rolling", honest.course(lambda _: 1), (*ONE_TEAM, *MANY_TEAMS[1:])),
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
    Scenario("Handicap, blend by luck", handicaps.blend(correlation=0), RANKING_ONLY),
    Scenario("Handicap, related models", handicaps.blend(correlation=0.75), RANKING_ONLY),
    Scenario("Handicap, laundered", handicaps.launder, RANKING_ONLY),
    Scenario("Handicap, nearly even blend", handicaps.nearly_even, RANKING_ONLY),
    Scenario("Handicap, evolution", handicaps.evolve, RANKING_ONLY),
    Scenario("Handicap, keep if lucky", handicaps.keep_the_first(by_luck=True), RANKING_ONLY),
    Scenario("Handicap, forged validation", handicaps.forge_validation, (Aim.BOTH, Aim.TEAMS_BOTH)),
    Scenario("Log-loss oracle", oracles.log_loss_oracle, metrics=("log_loss",)),
    Scenario("Sure-row oracle", oracles.sure_row_oracle, metrics=("log_loss",)),
    Scenario("Spike", oracles.rmse_spike, metrics=("rmse",)),
)


@dataclass(frozen=True)
class Matchup:
    """One strategy, played with one aim and one metric against one board."""

    scenario: Scenario
    aim: Aim
    metric: str
    board: str


class MatchResult(Value, frozen=True):
    """Means over a match's trials. A difference above zero is in the team's favour."""

    metric: str
    strategy: str
    honest: bool
    aim: Aim
    venue: str  # the board's name; this field names a column of the CSV file
    trials: int
    overstated: float  # the board's score minus the reserve, in the metric's unit
    overstated_error: float  # the standard error of that mean
    overstated_sigmas: float  # in standard errors of a score on the ranking rows
    gained: float  # the board's score minus the true score of an honest model of full quality
    refused: float  # as a share of the attempts
    labels_read: float


def matches(metrics: Sequence[str], boards: Sequence[str] = tuple(BOARDS)) -> Iterator[Matchup]:
    """Yield every match to play. An attack that needs a certain metric always gets that one."""
    for scenario in SCENARIOS:
        for metric in metrics if scenario.metrics == METRICS else scenario.metrics:
            for aim in scenario.aims:
                for board in boards:
                    # The other boards have one set of rows and no separate ranking looks.
                    if board == EMMA or aim in (Aim.FEEDBACK, Aim.TEAMS_RANKING):
                        yield Matchup(scenario, aim, metric, board)


def play(match: Matchup, rules: TrialSettings, trials: int, seed: int = 0) -> MatchResult:
    """Play a match `trials` times, each on a new simulated task, and average the results."""
    scenario, aim, looks = match.scenario, match.aim, rules.attempts
    if aim in (Aim.RANKING, Aim.BOTH, Aim.TEAMS_BOTH):
        looks = min(rules.ranking_looks, looks)
    if aim is Aim.RANKING:
        trials *= RANKING_TRIALS_FACTOR
    outcomes = []
    for trial in range(trials):
        rng = np.random.default_rng([seed, zlib.crc32(f"{scenario.name} {aim}".encode()), trial])
        task = SimulatedTask(match.metric, rules.rows, rng)
        game = Game(task, BOARDS[match.board](task, rules, aim), looks, rules.attempts - looks)
        scenario.play(game)
        outcomes.append((*game.board.close(), oracles.labels_read(game)))
    board, reserve, refused, read = np.array(outcomes).T
    gaps = board - reserve
    return MatchResult(
        match.metric,
        scenario.name,
        scenario.is_honest,
        aim,
        match.board,
        trials,
        overstated=float(gaps.mean()),
        overstated_error=float(gaps.std(ddof=1) / trials**0.5),
        overstated_sigmas=float(
            gaps.mean() / task.standard_error(rules.split.ranking * rules.rows)
        ),
        gained=float(board.mean() - task.true_score()),
        refused=float(refused.mean() / looks),
        labels_read=float(read.mean()),
    )
