"""The scorer that docs/scorer.md shows, and its score worked out another way."""

import re
from pathlib import Path

import numpy as np

from apps.benchmarks.custody import embedded
from emma.terms import Part
from tests import world

GUIDE = (Path(__file__).parents[1] / "docs" / "scorer.md").read_text()
EXAMPLE = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]


def expected(guesses, rows=slice(None), truth=world.TRUTH):
    """In `world`, a cat is 0 and a dog is 1."""
    return np.array([[0, 1], [5, 0]])[truth, guesses][rows].mean()


def reserve_rows(release):

    ids, parts = embedded().load_rows(release.seal).ids, embedded().vault(release.seal).parts
    return np.array([int(name[4:]) for name in ids])[parts == Part.RESERVE]
