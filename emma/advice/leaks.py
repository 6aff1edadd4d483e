"""Warns of ids, row order and duplicate rows that would help a team to guess the labels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from emma.answers import answer_type
from emma.data import Array, Dataset, class_codes
from emma.errors import Problem
from emma.secret import random_words
from emma.terms import SplitPlan

if TYPE_CHECKING:
    import polars as pl

ID_SAMPLE = 20_000
# Neighbours must agree more (or less) than chance by this share, and by this many deviations.
LEAST_EFFECT = 0.1
LEAST_DEVIATIONS = 4.5


def leak_warnings(dataset: Dataset, plan: SplitPlan) -> list[Problem]:
    return [*_telling_order(dataset, plan), *_duplicate_rows(dataset)]


def _telling_order(dataset: Dataset, plan: SplitPlan) -> Iterator[Problem]:
    labels = dataset.labels
    # Neighbours in time are alike by nature, and a split by time allows for it.
    if plan.by_time or not len(labels):
        return
    id_orders = _id_orders(dataset.ids)
    for task in dataset.spec.tasks:
        values = answer_type(task).strata(labels.values[task.name])
        if dataset.spec.keeps_order and values.dtype.kind == "f":
            continue  # the sentences of one document are alike in length, which tells nothing
        codes = _halves(values) if values.dtype.kind == "f" else class_codes(values)
        if any(_neighbours_tell(codes, labels.groups, order) for order in id_orders):
            yield Problem(
                f"The ids predict `{task.name}`: rows with similar ids have related labels.",
                "Teams see the ids. Replace them with random ones, or name the column that "
                "groups related rows.",
            )
        if _neighbours_tell(codes, labels.groups, np.arange(len(codes))):
            yield Problem(
                f"The row order predicts `{task.name}`: neighbouring rows have related labels.",
                "Shuffle the rows of any file that teams get. If the order is time, split by time.",
            )


def _duplicate_rows(dataset: Dataset) -> Iterator[Problem]:
    features, groups = dataset.features, dataset.labels.groups
    if features is None or features.is_empty():
        return
    rows = features.hash_rows().to_frame("inputs").with_columns(id=dataset.ids)
    if groups is not None:  # copies within a group stay in one part
        rows = rows.with_columns(group=groups).unique(["inputs", "group"], maintain_order=True)
    copies = rows.filter(~rows["inputs"].is_first_distinct())["id"]
    if copies.is_empty():
        return
    # A few coarse columns make equal rows by chance, and those are not copies.
    chance = math.prod(_match_chance(column) for column in features.iter_columns())
    if len(copies) > 10 * chance * math.comb(len(features), 2):
        yield Problem(
            f"Duplicate rows: {len(copies):,} repeat the inputs of an earlier row, such as "
            f"`{copies[0]}`. What is learnt about one in the feedback part carries over to its "
            "copy in another.",
            "Remove the copies, or put each set of copies in one group.",
        )


def _match_chance(column: pl.Series) -> float:
    counts = column.hash().unique_counts().to_numpy().astype(float)
    if not column.dtype.is_integer() and len(counts) > len(column) / 4:
        return 0.0  # free text or measurements, which do not repeat by chance
    return float(counts @ (counts - 1)) / (len(column) * (len(column) - 1))


def _halves(values: Array) -> Array:
    median = np.median(values)
    above, below = values > median, values < median
    return np.asarray(above if above.sum() >= below.sum() else below, np.intp)


def _id_orders(ids: pl.Series) -> list[Array]:
    """Sort a sample of rows by id in four ways: as numbers, as text, from the end, by letters."""
    words = random_words(b"", "id sample", min(len(ids), ID_SAMPLE))
    drawn = len(ids) > ID_SAMPLE
    sample = np.unique(words % len(ids)).astype(np.intp) if drawn else np.arange(len(ids))
    sample = sample[np.argsort(words[: len(sample)])]  # so that ties are not in row order
    text = ids.gather(sample)
    keys = (text.str.zfill(40), text, text.str.reverse(), text.str.replace_all(r"\d", ""))
    return [sample[key.arg_sort().to_numpy()] for key in keys]


def _neighbours_tell(codes: Array, groups: Array | None, order: Array) -> bool:
    """Test whether neighbours in this order share a label more, or less, than chance predicts.

    Rows of one group may well agree, so only neighbours from two groups count, once for each pair.
    """
    first, second = order[:-1], order[1:]
    if groups is not None:
        first, second = (rows[groups[order[:-1]] != groups[order[1:]]] for rows in (first, second))
        pair = (groups[first].astype(np.int64) << 32) + groups[second]
        distinct = np.unique(pair, return_index=True)[1]
        first, second = first[distinct], second[distinct]
    if not (pairs := len(first)):
        return False
    left, right = codes[first], codes[second]
    shares = np.bincount(np.concatenate([left, right])) / (2 * pairs)
    chance = float(shares @ shares)
    excess = np.count_nonzero(left == right) - pairs * chance
    variance = pairs * (chance + chance**2 - 2 * float(np.sum(shares**3)))
    # The added term keeps a chance meeting of a few rows of a rare class from counting.
    significant = abs(excess) > LEAST_DEVIATIONS * math.sqrt(max(variance, 0) + 3)
    room = 1 - chance if excess > 0 else min(chance, 1 - chance)
    return bool(significant and abs(excess) > LEAST_EFFECT * pairs * room)
