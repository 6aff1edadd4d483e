"""Labels and predictions, as arrays in one row order.

| Task                 | Labels                        | Predictions                         |
|----------------------|-------------------------------|-------------------------------------|
| class, declared      | int32 index into `classes`    | the same                            |
| class, open answers  | int64 hash of the answer      | the same                            |
| probability, binary  | int32 index into `classes`    | float64 (rows,): the last class     |
| probability, k > 2   | int32 index into `classes`    | float64 (rows, k), rows sum to one  |
| number               | float64                       | float64                             |
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from emma.spec import Spec

if TYPE_CHECKING:
    import polars as pl

Array = NDArray[Any]
Predictions = Mapping[str, Array]  # by task name


@dataclass(frozen=True, repr=False)  # a traceback or log line must not print labels
class Labels:
    values: Mapping[str, Array]  # by task name
    groups: NDArray[np.int32] | None = None  # one code for the rows that stand or fall together
    environments: NDArray[np.int32] | None = None  # index into Spec.environments
    times: NDArray[np.float64] | None = None  # days since 1970, or the column's own numbers

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def take(self, rows: Array) -> Labels:
        groups, environments, times = self.groups, self.environments, self.times
        return Labels(
            take(self.values, rows),
            None if groups is None else groups[rows],
            None if environments is None else environments[rows],
            None if times is None else times[rows],
        )


@dataclass(frozen=True, repr=False)
class Dataset:
    spec: Spec
    ids: pl.Series  # unique text
    labels: Labels
    features: pl.DataFrame | None = None  # the inputs, where they are columns
    read_as: str = ""  # a line that says how its file was read, if it came from one

    def take(self, rows: Array) -> Dataset:
        features = None if self.features is None else self.features[rows]
        return Dataset(self.spec, self.ids.gather(rows), self.labels.take(rows), features)


def take(columns: Mapping[str, Array], rows: Array) -> dict[str, Array]:
    return {name: values[rows] for name, values in columns.items()}
