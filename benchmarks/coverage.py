"""How often the 95% intervals hold the true score: `python benchmarks/coverage.py [TRIALS] [ROWS]`.

Prints a Markdown table of exact / disclosed coverage. The true score is that of ROWS rows.
"""

import sys
from dataclasses import dataclass

import numpy as np
from rich.console import Console
from rich.progress import track

from emma.data import Array, Labels, Predictions
from emma.disclosure import disclose
from emma.metrics import get_metric, metric_names
from emma.scoring.evaluation import Evaluator
from emma.spec import Spec, Task, TaskKind

AGGREGATE, MEAN = "aggregate", "mean of 2 environments"
METRICS = [name for name in metric_names() if get_metric(name).kind in tuple(TaskKind)]
# Micro F1 is accuracy, and the others need more classes or columns than the worlds have.
METRICS = [name for name in METRICS if not name.endswith(("micro_f1", "@3", "@5", "0.5,0.9"))]


@dataclass(frozen=True)
class World:
    rows: int
    groups: int | None = None  # a group shares its difficulty, and leans towards some labels
    uneven: bool = False  # group sizes are lognormal
    shares: tuple[float, ...] = (0.6, 0.4)  # of the classes
    heavy_tails: bool = False  # errors follow Student's t with 5 degrees of freedom
    skill: float = 1.0
    weighted: bool = False  # weights are lognormal


WORLDS = {
    "200 rows": World(200),
    "2,000 rows": World(2000),
    "4 classes": World(1000, shares=(0.5, 0.25, 0.15, 0.1)),
    "3% class, heavy tails": World(1000, shares=(0.97, 0.03), heavy_tails=True),
    "Strong model": World(1000, skill=3),
    "1% class": World(1000, shares=(0.99, 0.01), skill=2),
    "Weights": World(2000, weighted=True),
    "30 groups": World(900, 30),
    "30 uneven groups": World(900, 30, uneven=True),
    "200 uneven groups": World(2000, 200, uneven=True),
}


def spec_for(metric: str, world: World) -> Spec:
    classes = tuple(map(str, range(len(world.shares))))
    names = ("accuracy", "brier", "rmse") if metric == AGGREGATE else (metric,)
    names = ("roc_auc",) if metric == MEAN else names
    kinds = {name: get_metric(name).kind for name in names}
    tasks = [Task(k, k, name, () if k == TaskKind.NUMBER else classes) for name, k in kinds.items()]
    places = ("calm", "rough") if metric in (AGGREGATE, MEAN) else ()
    return Spec(tuple(tasks), places, plain_mean=metric == MEAN)


def fits(metric: str, world: World) -> bool:
    return len(world.shares) == 2 or metric not in METRICS or get_metric(metric).takes_many_classes


def draw(world: World, rng: np.random.Generator, times: int = 1) -> tuple[Labels, Predictions]:
    """Labels and one model's predictions, for a task of each kind."""
    rows, classes = world.rows * times, len(world.shares)
    groups, lean, ease = None, np.zeros(rows), np.ones(rows)
    if world.groups:
        count = world.groups * times
        sizes = rng.lognormal(0, 0.7 * world.uneven, count)
        extra = rng.multinomial(rows - count, sizes / sizes.sum())
        groups = np.repeat(np.arange(count, dtype=np.int32), 1 + extra)
        lean, ease = rng.normal(0, 0.5, count)[groups], rng.uniform(0.5, 1.5, count)[groups]

    def noise(*shape: int) -> Array:
        return rng.standard_t(5, shape) * 0.77 if world.heavy_tails else rng.normal(size=shape)

    odds = np.log(world.shares) + np.outer(lean, np.arange(classes) == 0)
    truth = np.argmax(odds + rng.gumbel(size=odds.shape), axis=1).astype(np.int32)
    evidence = noise(rows, classes) + world.skill * ease[:, None] * (
        truth[:, None] == np.arange(classes)
    )
    chances = np.exp(evidence) * world.shares
    chances /= chances.sum(axis=1, keepdims=True)
    number = 10 + lean + rng.normal(size=rows)
    predictions = {
        "class": np.argmax(evidence + np.log(world.shares) / 2, axis=1),
        "probability": chances[:, 1] if classes == 2 else chances,
        "number": np.abs(number + 0.5 * noise(rows) / np.sqrt(ease) / world.skill),
    }
    values = {"class": truth, "probability": truth, "number": number}
    places = rng.integers(0, 2, rows, np.int32)
    weights = rng.lognormal(0, 0.8, rows) if world.weighted else None
    return Labels(values, groups, places, weights=weights), predictions


def coverage(
    world: World, metrics: list[str], trials: int, population: int = 2_000_000
) -> dict[str, Array]:
    """For each metric, the shares of exact and of disclosed intervals that hold the truth."""
    rng = np.random.default_rng(0)
    specs = {metric: spec_for(metric, world) for metric in metrics}
    labels, predictions = draw(world, rng, population // world.rows)
    truths = {}
    for metric, spec in specs.items():
        scored = Evaluator(spec, labels).score(predictions)
        assert scored
        truths[metric] = scored.estimate.score
    held: dict[str, list[list[bool]]] = {metric: [] for metric in metrics}
    for _ in range(trials):
        labels, predictions = draw(world, rng)
        for metric, spec in specs.items():
            evaluator = Evaluator(spec, labels)
            if scored := evaluator.score(predictions):
                both = scored.estimate, disclose(scored.estimate, evaluator.floor)
                held[metric].append(
                    [e.interval[0] <= truths[metric] <= e.interval[1] for e in both]
                )
    return {metric: np.mean(outcomes, axis=0) for metric, outcomes in held.items()}


def main(trials: int = 4000, population: int = 2_000_000) -> None:
    metrics = [*METRICS, AGGREGATE, MEAN]
    worlds = track(WORLDS.values(), "Simulating", console=Console(stderr=True))
    results = [
        coverage(world, [m for m in metrics if fits(m, world)], trials, population)
        for world in worlds
    ]
    print(f"| Metric | {' | '.join(WORLDS)} |\n{'|---' * (len(WORLDS) + 1)}|")
    for metric in metrics:
        cells = (" / ".join(f"{100 * s:.1f}" for s in result.get(metric, ())) for result in results)
        print(f"| `{metric}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
