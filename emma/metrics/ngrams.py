"""Counts the n-grams that answers share with their references, for many answers at once.

An n-gram is numbered by its first n-1 tokens and its last, starting from the group of references
that it is in. So the counts are exact, and an n-gram is looked up only if its start was found.
"""

from collections.abc import Sequence
from itertools import chain, count, repeat

import numpy as np

from emma.data import Array

Tokens = Sequence[str]  # words, or the characters of a string


class NgramIndex:
    """The n-gram counts of groups of references, for counting an answer's clipped matches.

    `groups` gives each reference's group. An n-gram can match at most as often as it occurs in any
    one reference of the group.
    """

    def __init__(self, references: Sequence[Tokens], groups: Array, orders: int) -> None:
        self._codes = dict(zip(dict.fromkeys(chain.from_iterable(references)), count(1)))
        self._base = len(self._codes) + 1
        self._orders: list[tuple[Array, Array]] = []  # the sorted n-grams, and their counts
        tokens, owners = self._encode(references)
        places, numbers = np.arange(len(tokens)), groups[owners]
        for _ in range(orders):
            goes_on = tokens[places] > 0
            places = places[goes_on]
            keys, numbers = np.unique(
                numbers[goes_on] * self._base + tokens[places], return_inverse=True
            )
            _, found, times = _tally(owners[places], numbers, len(keys))
            most = np.zeros(len(keys), np.int64)
            np.maximum.at(most, found, times)
            # The last key is above any other, so that a search always ends inside the array.
            self._orders.append((_narrow(np.append(keys, keys.max(initial=0) + 1)), _narrow(most)))
            places = places + 1

    def matches(self, answers: Sequence[Tokens], groups: Array) -> Array:
        """For each n and each answer, count the n-grams that match its group of references."""
        tokens, owners = self._encode(answers)
        places, numbers = np.arange(len(tokens)), groups[owners]
        matches = np.zeros((len(self._orders), len(answers)))
        for order, (keys, most) in enumerate(self._orders):
            wanted = numbers * self._base + tokens[places]
            numbers = np.searchsorted(keys[:-1], wanted)
            is_found = (keys[numbers] == wanted) & (numbers < len(most))
            places, numbers = places[is_found], numbers[is_found]
            owner, found, times = _tally(owners[places], numbers, len(keys))
            matches[order] = np.bincount(owner, np.minimum(times, most[found]), len(answers))
            places = places + 1
        return matches

    def _encode(self, texts: Sequence[Tokens]) -> tuple[Array, Array]:
        """Each token's code and its text's number. Zero is an unknown token, and ends each text."""
        sizes = lengths(texts)
        codes = map(self._codes.get, chain.from_iterable(texts), repeat(0))
        tokens = np.insert(np.fromiter(codes, np.int64, sizes.sum()), sizes.cumsum(), 0)
        return tokens, np.repeat(np.arange(len(texts)), sizes + 1)


def lengths(texts: Sequence[Sequence[object]]) -> Array:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def ngram_totals(sizes: Array, orders: int) -> Array:
    """For each order and text, how many n-grams a text of that size has."""
    totals: Array = np.maximum(sizes - np.arange(orders)[:, None], 0)
    return totals


def _tally(owners: Array, numbers: Array, limit: int) -> tuple[Array, Array, Array]:
    pairs, times = np.unique(owners * limit + numbers, return_counts=True)
    return *np.divmod(pairs, max(limit, 1)), times


def _narrow(values: Array) -> Array:
    for kind in (np.int8, np.int32):
        if values.max(initial=0) <= np.iinfo(kind).max:
            return values.astype(kind)
    return values
