"""Warnings for an organiser before sealing. They are derived from the labels, so are secret."""

from collections.abc import Iterator

import numpy as np

from emma.advice.leaks import leak_warnings
from emma.advice.sizing import PartResolution, Resolution, resolution, small_parts
from emma.answers import answer_type
from emma.data import Array, Dataset, is_constant
from emma.errors import Problem
from emma.stats.split import draw_split, fitted, shares
from emma.terms import Part, SplitPlan

__all__ = ["PartResolution", "Resolution", "advise", "resolution"]

MIN_CLASS_ROWS = 5


def advise(dataset: Dataset, plan: SplitPlan) -> list[Problem]:
    """List what could leak labels or mislead. Raise `BadInput` if the split cannot be drawn."""
    problems = [*leak_warnings(dataset, plan), *_constant_labels(dataset)]
    split = draw_split(dataset.spec, dataset.labels, plan, b"")
    parts = list(shares(fitted(plan, dataset.labels)))
    return [
        *problems,
        *_warnings_of_type(dataset),
        *_rare_classes(dataset, split, parts),
        *_missing_environments(dataset, split, parts),
        *small_parts(dataset.spec, dataset.labels, split),
    ]


def _constant_labels(dataset: Dataset) -> Iterator[Problem]:
    for name, values in dataset.labels.values.items():
        if len(values) and is_constant(values):
            yield Problem(
                f"Every row has the same value of `{name}`, so a constant scores perfectly.",
                "Check that this is the right column.",
            )


def _warnings_of_type(dataset: Dataset) -> Iterator[Problem]:
    for task in dataset.spec.tasks:
        yield from answer_type(task).warnings(dataset.labels.values[task.name])


def _rare_classes(dataset: Dataset, split: Array, parts: list[Part]) -> Iterator[Problem]:
    for task in dataset.spec.tasks:
        if not task.classes:
            continue
        fewest = _fewest_rows(dataset.labels.values[task.name], len(task.classes), split, parts)
        if rare := [task.classes[code] for code in np.flatnonzero(fewest < MIN_CLASS_ROWS)]:
            yield Problem(
                f"Too rare: a part would have under {MIN_CLASS_ROWS} rows of the "
                f"{'class' if len(rare) == 1 else 'classes'} {_listed(rare)} of `{task.name}`.",
                "Add rows, merge rare classes, or use fewer parts.",
            )


def _missing_environments(dataset: Dataset, split: Array, parts: list[Part]) -> Iterator[Problem]:
    names, codes = dataset.spec.environments, dataset.labels.environments
    if codes is not None and names:
        fewest = _fewest_rows(codes, len(names), split, parts)
        if missing := [names[code] for code in np.flatnonzero(fewest == 0)]:
            yield Problem(
                f"A part would have no rows from {_listed(missing)}, so the parts' scores would "
                "not be comparable.",
                "Add rows to each environment, or use fewer parts.",
            )


def _fewest_rows(codes: Array, size: int, split: Array, parts: list[Part]) -> Array:
    fewest: Array = np.min([np.bincount(codes[split == p], minlength=size) for p in parts], axis=0)
    return fewest


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(f"`{name}`" for name in names[:5]) + more
