"""Reads the rows' weights, from a file or from an array."""

from collections.abc import Iterable

from emma.answers.cells import Cells
from emma.data import Array
from emma.metrics import metrics_of
from emma.problems import Report
from emma.spec import Task


def read_weights(cells: Cells, tasks: Iterable[Task], report: Report) -> Array:
    """Read and check the weights, and scale the largest to 1, since only their ratios matter."""
    unfit = {m.name for task in tasks for m in metrics_of(task) if not m.takes_weights}
    for name in sorted(unfit):
        report.add(f"`{name}` takes no row weights.", "Leave them out, or choose another metric.")
    before = len(report.problems)
    weights = cells.finite_numbers(report)
    report.flag(weights < 0, cells, "The weight {value} {row} is negative.", "Give zero or more.")
    if len(report.problems) == before and not weights.any():
        report.add("Every weight is zero.", "Check that this is the right column.")
    scaled: Array = weights / weights.max() if len(report.problems) == before else weights
    return scaled
