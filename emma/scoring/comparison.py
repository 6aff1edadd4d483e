"""Paired tests between ranked attempts, for the bands and for the baseline.

A test's result could leak labels too. So it tests the disclosed lead, and a lead of one step never
counts: two near copies share a band whatever the labels of the rows where they differ.
"""

import math
from collections.abc import Sequence

import numpy as np

from emma.scoring.ranked import Ranked
from emma.scoring.units import Units
from emma.stats.figures import Comparison
from emma.stats.intervals import t_quantile

ALPHA = 0.05


def compare_entries(
    entries: Sequence[Ranked], baseline: Ranked | None, looks: int, blocks: Units, higher: bool
) -> Comparison:
    freedom = max(len(blocks) - 1, 1)
    scale = blocks.pulls(np.ones(len(blocks)))

    def beats(first: Ranked, second: Ranked, quantile: float) -> bool:
        lead = (first.figure.score - second.figure.score) * (1 if higher else -1)
        steps = first.figure.step, second.figure.step
        if len(blocks) < 2 or lead <= 1.001 * max(steps):
            return False
        pulls = (first.influence - second.influence) * scale
        rounding = math.hypot(*steps) / math.sqrt(12)
        return lead > quantile * math.hypot(math.sqrt(pulls @ pulls), rounding)

    two_sided = t_quantile(freedom, ALPHA / 2)
    bands, band, top = [], 0, None
    for entry in entries:
        if top is None or beats(top, entry, two_sided):
            band, top = band + 1, entry
        bands.append(band)
    if baseline is None:
        return Comparison(tuple(bands))
    # Bonferroni's correction holds however the looks are correlated.
    corrected = t_quantile(freedom, ALPHA / max(looks, 1))
    verdict = beats(entries[0], baseline, corrected) if entries else None
    return Comparison(tuple(bands), baseline.figure.score, verdict)
