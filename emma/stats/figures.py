"""Numbers that have passed the disclosure rule, and so may leave custody."""

import math

from emma.values import Value

MOST_DECIMALS = 9
_TOO_LONG = 1e12


def digits(value: float, step: float) -> str:
    """Write a number with as many digits as its rounding allows."""
    decimals = max(-math.floor(math.log10(step) + 0.01), 0)
    fits = decimals <= MOST_DECIMALS and abs(value) < _TOO_LONG
    text = f"{value:z.{decimals}f}" if fits else f"{value:z.4g}"
    return text.replace("-", "\N{MINUS SIGN}")


class Cell(Value, frozen=True):
    """One task's metric in one environment."""

    task: str
    environment: str | None
    score: float


class Figure(Value, frozen=True):
    score: float
    interval: tuple[float, float]  # 95%
    standard_error: float
    step: float  # what the figures are rounded to
    breakdown: tuple[Cell, ...] = ()
    # Each secondary metric's name and figure: None if undefined, or withheld by the query audit.
    also: tuple[tuple[str, "Figure | None"], ...] = ()

    @property
    def score_text(self) -> str:
        return digits(self.score, self.step)

    @property
    def interval_text(self) -> str:
        return " to ".join(digits(end, self.step) for end in self.interval)

    @property
    def text(self) -> str:
        return f"{self.score_text} ({self.interval_text})"


class SecondaryScore(Value, frozen=True):
    """A secondary figure as the API gives it."""

    metric: str
    score: float | None
    interval: tuple[float, float] | None


def secondary_scores(figure: Figure | None) -> tuple[SecondaryScore, ...]:
    return tuple(
        SecondaryScore(name, each.score if each else None, each.interval if each else None)
        for name, each in (figure.also if figure else ())
    )


class Comparison(Value, frozen=True):
    """What paired comparisons say about a board, top row first."""

    bands: tuple[int, ...]  # from 1; a team shares the band whose top it cannot be told from
    baseline: float | None = None  # the score to beat, on the same rows
    leader_beats_baseline: bool | None = None  # after correcting for all looks by all teams
