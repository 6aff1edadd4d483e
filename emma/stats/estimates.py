"""Exact figures. They stay in custody until they have passed the disclosure rule."""

from dataclasses import dataclass

from emma.stats.figures import Cell
from emma.stats.intervals import Bounds, interval


@dataclass(frozen=True, repr=False)  # a traceback or log line must not print an exact score
class Estimate:
    score: float
    standard_error: float
    margin: float  # of the 95% interval, before it leans away from a bound
    bounds: Bounds  # the metric's range
    units: int  # how many independent groups or rows it rests on
    cells: tuple["CellEstimate", ...] = ()

    @property
    def interval(self) -> Bounds:
        return interval(self.score, self.margin, self.bounds)

    @property
    def breakdown(self) -> tuple[Cell, ...]:
        return tuple(Cell(cell.task, cell.environment, cell.estimate.score) for cell in self.cells)


@dataclass(frozen=True, repr=False)
class CellEstimate:
    """One task's own metric in one environment."""

    task: str
    environment: str | None
    estimate: Estimate
    rows: int
    floor: float  # from the labels alone, so the same for every attempt
