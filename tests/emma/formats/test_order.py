"""Files without ids follow the order of the published inputs."""

import polars as pl
import pytest

from emma.answers.base import Items
from emma.errors import BadInput
from emma.formats.ids import align
from emma.formats.order import labels_table, predictions_table
from emma.problems import Report

TOKENS = [f"word {n}" for n in range(20)]


def items(tokens):
    return Items(None, ["O O"] * len(tokens), {"tokens": tokens}, "sentence")


IDS = labels_table(items(TOKENS)).frame["id"]


def test_the_lengths_must_match():
    with pytest.raises(BadInput, match="19 sentences where 20 are expected"):
        predictions_table(items(TOKENS[1:]), IDS)


def test_altered_inputs_are_reported_and_accepted():
    assert predictions_table(items(TOKENS), IDS).note == ""
    table = predictions_table(items([*TOKENS[:5], *map(str.upper, TOKENS[5:])]), IDS)
    assert table.frame["id"].equals(IDS)
    assert "in 15 of the sentences, starting with number 6" in table.note


def test_inputs_in_another_order_are_refused():
    with pytest.raises(BadInput, match="order is wrong: 2 sentences"):
        predictions_table(items([TOKENS[1], TOKENS[0], *TOKENS[2:]]), IDS)


def test_ids_that_were_aligned_before_do_not_mislead_once_they_change():
    wanted = pl.Series(["a", "b", "c", "d"])
    given = wanted.reverse()
    assert list(align(given, wanted, Report())) == [3, 2, 1, 0]
    wanted[0], wanted[1] = "b", "a"  # the same object, as a new one at the old address would seem
    assert list(align(given, wanted, Report())) == [2, 3, 1, 0]
