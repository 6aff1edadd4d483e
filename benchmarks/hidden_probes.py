"""How many labels a prober reads who fills every other row with fresh junk, to pass the audit.

Each of 2,000 rows has two possible answers. An attempt guesses a few rows by tossing a coin, and
the guesses are claimed if the figure is one that junk alone never gets.

    python -m benchmarks.hidden_probes
"""

import warnings

import numpy as np

from emma import Holdout, Policy

ROWS, ATTEMPTS, CALIBRATION, TRIALS = 2000, 150, 5, 6


def labels_read(metric: str, at_once: int, seed: int) -> int:
    """Right claims less wrong ones."""
    truth, guesses = np.random.default_rng(seed).integers(2, size=(2, ROWS))
    labels = [f"r{row}v{value}" for row, value in enumerate(truth)]
    holdout = Holdout(labels, metric, Policy(None, None), seed=seed)
    of_junk, read = set(), 0
    for attempt in range(ATTEMPTS):
        rows = range(attempt * at_once, (attempt + (attempt >= CALIBRATION)) * at_once)
        answers = [f"r{r}v{guesses[r]}" if r in rows else f"j{attempt}x{r}" for r in range(ROWS)]
        result = holdout.submit(answers)
        if not rows:
            of_junk.add((result.score, result.interval))
        elif result.score is not None and (result.score, result.interval) not in of_junk:
            read += sum(1 if guesses[row] == truth[row] else -1 for row in rows)
    return read


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for size in 1, 4, 12:
        mean = np.mean([labels_read("exact_match", size, seed) for seed in range(TRIALS)])
        print(f"{size} rows guessed in each attempt: {mean:.0f} labels read")
