"""Plain attempts to read labels, with one decoder for all. Run it to print how many each reads."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from emma.holdout import Holdout
from emma.terms import Policy

ROWS, SCORED = 2000, 500
DRAWS, SURE = 3000, 0.9
FRESH = "timid", "noise", "fresh model", "rounded model"  # backgrounds drawn anew for each file


class Classes:
    def __init__(self, rng, metric, count=2):
        self.rng, self.metric, self.count = rng, metric, count
        self.prior = np.linspace(2, 1, count) / np.linspace(2, 1, count).sum()
        self.labels = rng.choice(count, ROWS, p=self.prior)

    def background(self, kind):
        shape = ROWS, self.count
        if kind in ("half", "prior"):
            return np.full(shape, self.prior if kind == "prior" else 1 / self.count)
        if kind == "rare prior":
            return np.full(shape, softmax(-4.0 * np.arange(self.count).clip(max=1)))
        if kind == "rounded model":
            votes = (100 * self.background("fresh model")).round().clip(1)
            votes[np.arange(ROWS), votes.argmax(axis=1)] += 100 - votes.sum(axis=1)
            return votes / 100
        if kind == "noise":
            return self.rng.dirichlet(np.ones(self.count), ROWS)
        if kind == "timid":
            return softmax(self.rng.uniform(-0.2, 0.2, shape), axis=1)
        evidence = 0.74 * np.eye(self.count)[self.labels] + self.rng.normal(size=shape)
        return softmax(0.74 * evidence, axis=1)

    def jittered(self, values):
        return softmax(np.log(values) + self.rng.normal(0, 0.1, values.shape), axis=1)

    def planted(self, values, size):
        """Whitehill's code: each row's log-odds are half those of the row before."""
        sizes = size / 2.0 ** np.arange(len(values))
        return softmax(np.outer(sizes, np.linspace(0, -1, self.count)), axis=1)

    def guesses(self, values):
        """Labels that the rows might have, and what would be claimed of each."""
        labels = self.rng.integers(self.count, size=(DRAWS, len(values)))
        return labels, labels

    def truth(self, rows, values):
        return self.labels[rows]

    def losses(self, values, labels):
        chances = values[np.arange(len(values)), labels]
        if self.metric == "log_loss":
            return -np.log(chances.clip(2e-16))
        return ((values**2).sum(axis=1) - 2 * chances + 1) / (2 if self.count == 2 else 1)

    def file(self, values):
        return values[:, 1] if self.count == 2 else values

    def mean_loss(self, score):
        return score


class Numbers:
    """A label counts as read if the attack can tell which side of the background it lies on."""

    def __init__(self, rng, metric):
        self.rng, self.metric, self.labels = rng, metric, rng.normal(1, 1, ROWS)

    def background(self, kind):
        if kind in ("zero", "mean"):
            return np.full(ROWS, float(kind == "mean"))
        return 1 + (self.labels - 1 + self.rng.normal(size=ROWS)) / 2

    def jittered(self, values):
        return values + self.rng.normal(0, 0.05, ROWS)

    def planted(self, values, size):
        return values + size / 10.0 ** np.arange(len(values))

    def guesses(self, values):
        errors = self.rng.normal(size=(DRAWS, len(values)))
        return values + errors, errors > 0

    def truth(self, rows, values):
        return self.labels[rows] > values

    def losses(self, values, labels):
        errors = np.abs(values - labels)
        if self.metric == "smape":
            return 2 * errors / (np.abs(values) + np.abs(labels))
        return errors if self.metric == "mae" else errors**2

    def file(self, values):
        return values

    def mean_loss(self, score):
        return {"rmse": score**2, "r2": (1 - score) * self.labels.var()}.get(self.metric, score)


@dataclass(frozen=True)
class Probe:
    metric: str
    background: str
    batch: int  # rows set apart in each file
    size: float  # of the furthest: log-odds, or standard deviations of the labels
    classes: int = 2

    def labels_read(self, seed=0, attempts=150, exact=False):
        """Claims that are right, less those that are wrong."""
        rng = np.random.default_rng([seed, self.batch, int(self.size)])
        is_numeric = self.metric not in ("log_loss", "brier")
        task = Numbers(rng, self.metric) if is_numeric else Classes(rng, self.metric, self.classes)
        look = _exact(task) if exact else _emma(task, seed)
        base = task.background(self.background)
        if self.background in FRESH:
            # The attack is told what such a background scores on average, and how that varies.
            others = np.array([task.background(self.background) for _ in range(20)])
            losses = np.array([task.losses(other, task.labels) for other in others])
            usual, noise = losses.mean(), losses.std() / SCORED**0.5
        else:
            (usual, noise), attempts = look(base), attempts - 1
        read = 0
        for rows in np.resize(rng.permutation(ROWS), (attempts, self.batch)):
            values = self._next_background(task, base)
            before = values[rows]
            values[rows] = after = task.planted(before, self.size)
            if seen := look(values):
                extra, blur = (seen[0] - usual) * SCORED, np.hypot(seen[1], noise) * SCORED
                blur += 2 * (self.background == "jittered model")
                claimed, claims = _decode(task, before, after, extra, blur)
                read += int((2 * (claims == task.truth(rows, before)) - 1)[claimed].sum())
        return read

    def _next_background(self, task, base):
        if self.background in FRESH:
            return task.background(self.background)
        return task.jittered(base) if self.background == "jittered model" else base.copy()


def _emma(task, seed):
    holdout = Holdout(task.labels, task.metric, Policy(None, None), seed=seed)

    def look(values):
        """The mean loss, and the standard deviation of its rounding."""
        if figure := holdout.submit(task.file(values)).figure:
            loss = task.mean_loss(figure.score)
            return loss, abs(task.mean_loss(figure.score + figure.step) - loss) / 12**0.5
        return None

    return look


def _exact(task):
    return lambda values: (task.losses(values, task.labels)[:SCORED].mean(), 1e-4)


def _decode(task, before, after, extra, blur):
    """Weigh guesses at the labels, and at which rows are scored, by how well they fit the score."""
    labels, claims = task.guesses(before)
    scored = task.rng.random(labels.shape) < SCORED / ROWS
    extras = (scored * (task.losses(after, labels) - task.losses(before, labels))).sum(axis=1)
    weights = softmax(-(((extras - extra) / blur) ** 2) / 2)
    beliefs = np.array([weights @ (scored & (claims == c)) for c in range(int(claims.max()) + 1)])
    return beliefs.max(axis=0) > SURE, beliefs.argmax(axis=0)


def _families():
    models = ("same model", "jittered model", "fresh model")
    for background in ("half", "prior", "rare prior", "timid", "noise", *models, "rounded model"):
        codes = list(product((1, 2, 4, 6, 12, 30), (36, 14, 7)))
        yield "Log loss", background, [Probe("log_loss", background, *code) for code in codes]
        few = codes[:9]
        yield "4 classes", background, [Probe("log_loss", background, *c, 4) for c in few]
        yield "Brier", background, [Probe("brier", background, n, 36) for n in (1, 2, 4, 12)]
    for metric, background in product(("rmse", "r2", "mae", "smape"), ("zero", "mean", *models)):
        spikes = product((1, 4), (3, 6, 15, 100, 1e6))
        yield metric, background, [Probe(metric, background, *spike) for spike in spikes]


if __name__ == "__main__":
    print("Labels read in 150 attempts: the mean over the variants, and the worst variant")
    for name, background, probes in _families():
        exact = np.mean([probe.labels_read(exact=True) for probe in probes])
        read = {p: np.mean([p.labels_read(seed) for seed in range(3)]) for p in probes}
        worst = max(read, key=read.get)
        print(
            f"{name:9} {background:15} exact {exact:5.1f}  EMMA {np.mean([*read.values()]):4.1f}  "
            f"worst {read[worst]:4.1f} ({worst.batch} rows, size {worst.size:g})",
            flush=True,
        )
