import numpy as np
import pytest

from emma.data import Labels
from emma.metrics import get_metric
from emma.scoring import HoldoutScorer, Ranked
from emma.spec import Spec, Task, TaskKind
from emma.stats.split import draw_split
from emma.terms import Part, ShipRule, SplitPlan, Terms, Track


class Benchmark:
    def __init__(self, metric="accuracy", rows=2000, seed=0, environments=(), **terms):
        self.rng, self.kind, self.rows = np.random.default_rng(seed), get_metric(metric).kind, rows
        number = self.kind == TaskKind.NUMBER
        self.truth = self.rng.normal(size=rows) if number else self.rng.integers(0, 2, rows)
        task = Task("label", self.kind, metric, () if number else ("0", "1"))
        self.terms, self.secret = Terms(Spec((task,), environments), **terms), bytes([seed])
        labels = self.labels(self.truth)
        self.split = draw_split(self.terms.spec, labels, self.terms.split, self.secret)
        self.scorer = self.scorer_for(self.truth)

    def labels(self, truth):
        return Labels({"label": truth}, environments=np.arange(self.rows) % 2)

    def scorer_for(self, truth, **options):
        return HoldoutScorer(self.terms, self.labels(truth), self.split, self.secret, **options)

    def model(self, noise=1.0):
        """About 69% accurate at the default noise."""
        guess = self.truth + noise * self.rng.normal(size=self.rows)
        if self.kind == TaskKind.PROBABILITY:
            return {"label": 1 / (1 + np.exp(0.5 - guess))}
        return {"label": (guess > 0.5).astype(int) if self.kind == TaskKind.CLASS else guess}

    def ranked(self, *noises):
        return [self.scorer.rank(self.model(noise)) for noise in noises]


@pytest.mark.parametrize("environments", [(), ("a", "b")])
@pytest.mark.parametrize(
    "metric", ["accuracy", "macro_f1", "f1", "roc_auc", "brier", "rmse", "r2", "median_ae"]
)
def test_nothing_before_close_depends_on_a_reserve_label(metric, environments):
    bench = Benchmark(metric, environments=environments)
    models = [bench.model() for _ in range(3)]
    changed = 1000 * bench.truth + 1 if bench.kind == TaskKind.NUMBER else 1 - bench.truth
    other = bench.scorer_for(np.where(bench.split == Part.RESERVE, changed, bench.truth))

    def outputs(scorer):
        ranked = [scorer.rank(model) for model in models]
        stored, scores = [r.to_bytes() for r in ranked], [scorer.score(model) for model in models]
        comparison = scorer.compare(ranked, looks=9, closed=False)
        return scorer.floor, stored, scores, scorer.board(ranked), comparison

    assert outputs(other) == outputs(bench.scorer)
    assert other.test(models[0]) != bench.scorer.test(models[0])


def test_each_figure_comes_from_its_own_part():
    bench = Benchmark()
    model = {"label": np.where(bench.split == Part.RANKING, bench.truth, 1 - bench.truth)}
    assert bench.scorer.rank(model).figure.score == 1
    assert bench.scorer.score(model).score == bench.scorer.test(model).score == 0
    assert bench.scorer.final(model).figure == bench.scorer.test(model)


def test_a_reserve_alone_answers_nothing_before_close():
    bench = Benchmark(split=SplitPlan(0, 0, 1))
    assert bench.scorer.score(bench.model()) is bench.scorer.rank(bench.model()) is None
    assert bench.scorer.compare([], looks=0, closed=False).baseline is None
    assert bench.scorer.test(bench.model()).score == pytest.approx(0.69, abs=0.03)


def test_the_sealed_floor_is_the_one_used():
    bench = Benchmark()
    assert bench.scorer_for(bench.truth, floor=0.1).score(bench.model()).step == 0.1


def test_ranking_looks_give_no_breakdown_to_pick_lucky_cells_from():
    bench = Benchmark(environments=("a", "b"))
    assert len(bench.scorer.score(bench.model()).breakdown) == 2
    assert bench.scorer.board(bench.ranked(1, 1))[1].breakdown == ()


def test_a_stored_attempt_is_small_and_serves_another_scorer():
    bench = Benchmark(rows=40_000)
    ranked = bench.ranked(1, 1, 1)
    stored = [attempt.to_bytes() for attempt in ranked]
    restored = [Ranked.from_bytes(data) for data in stored]
    assert len(stored[0]) < 2500
    assert bench.scorer_for(bench.truth).board(restored) == bench.scorer.board(ranked)
    with pytest.raises(ValueError, match="another version"):
        Ranked.from_bytes(b"\x00" + stored[0][1:])


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
def test_a_lone_or_clear_best_attempt_is_not_corrected(metric):
    bench = Benchmark(metric)
    poor, good = bench.ranked(2, 0.4)
    assert bench.scorer.board([poor]) == (0, poor.figure)
    assert bench.scorer.board([poor, good, good]) == (1, good.figure)


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "log_loss", "rmse"])
def test_rerolling_lifts_the_best_attempt_but_not_the_board(metric):
    sign, lifts = 1 if get_metric(metric).higher_is_better else -1, []
    for seed in range(120):
        bench = Benchmark(metric, seed=seed)
        ranked = bench.ranked(1, 1, 1, 1, 1)
        index, board = bench.scorer.board(ranked)
        typical = np.mean([attempt.estimate.score for attempt in ranked])
        gains = np.array([ranked[index].figure.score, board.score]) - typical
        lifts.append(sign * gains / board.standard_error)
    best, board = np.mean(lifts, axis=0)
    assert best > 0.9
    assert abs(board) < 0.25


def test_bands_split_only_where_the_difference_is_real():
    bench = Benchmark(rows=8000)
    good, poor = bench.ranked(0.5, 1)
    assert bench.scorer.compare([good, good, poor, poor], looks=4, closed=False).bands == (
        1,
        1,
        2,
        2,
    )


def test_equal_models_are_seldom_told_apart():
    bench = Benchmark()
    pairs = (sorted(bench.ranked(1, 1), key=lambda r: -r.figure.score) for _ in range(600))
    apart = [bench.scorer.compare(pair, looks=2, closed=False).bands == (1, 2) for pair in pairs]
    assert 0.02 < np.mean(apart) < 0.08


def test_pairing_sees_a_gain_that_two_intervals_would_hide():
    bench = Benchmark()
    parent = bench.model()
    child = {"label": np.where(np.arange(2000) < 260, bench.truth, parent["label"])}
    ahead, behind = bench.scorer.rank(child), bench.scorer.rank(parent)
    assert ahead.figure.interval[0] < behind.figure.interval[1]
    assert bench.scorer.compare([ahead, behind], looks=2, closed=False).bands == (1, 2)


@pytest.mark.parametrize("metric", ["brier", "log_loss"])
def test_bands_do_not_tell_which_of_two_near_copies_is_right(metric):
    bench = Benchmark(metric)
    model = bench.model()["label"]
    nudged = model + 1e-4 * (bench.truth - 0.5)  # better on every row, so an exact test would pass
    entries = [bench.scorer.rank({"label": values}) for values in (nudged, model)]
    assert bench.scorer.compare(entries, looks=2, closed=False).bands == (1, 1)


def test_a_thin_lead_over_the_baseline_does_not_survive_many_looks():
    bench = Benchmark("roc_auc")
    leader = next(r for r in bench.ranked(*[4] * 50) if 0.56 <= r.figure.score <= 0.58)
    once, often = (bench.scorer.compare([leader], looks=k, closed=False) for k in (1, 10_000))
    assert once.baseline == 0.5
    assert (once.leader_beats_baseline, often.leader_beats_baseline) == (True, False)


def test_an_uploaded_baseline_replaces_the_constant_after_close_too():
    bench = Benchmark()
    leader, strong = (bench.scorer.final(bench.model(noise)) for noise in (1, 0.5))
    assert bench.scorer.compare([leader], looks=1, closed=True).leader_beats_baseline
    against = bench.scorer.compare([leader], looks=1, closed=True, baseline=strong)
    assert (against.baseline, against.leader_beats_baseline) == (strong.figure.score, False)


@pytest.mark.parametrize(
    ("metric", "rule", "ships"),
    [
        ("accuracy", ShipRule(0.65), True),
        ("accuracy", ShipRule(0.65, whole_interval=True), False),
        ("accuracy", ShipRule(0.75), False),
        ("rmse", ShipRule(1.2, whole_interval=True), True),
        ("rmse", ShipRule(0.9), False),
    ],
)
def test_the_ship_rule_follows_the_metrics_direction(metric, rule, ships):
    bench = Benchmark(metric, ship_rule=rule)
    assert bench.scorer.verdict(bench.model()) is ships


def test_an_undefined_score_never_ranks_or_ships():
    bench = Benchmark("rmse", ship_rule=ShipRule(1e300))
    overflowing = {"label": np.full(2000, 1e300)}
    assert bench.scorer.rank(overflowing) is None
    assert not bench.scorer.verdict(overflowing)


def test_a_spike_in_another_attempt_does_not_reach_the_board_score():
    bench = Benchmark("mae")
    honest, spiked = bench.ranked(1)[0], bench.model(0.9)
    boards = set()
    for size in (1e6, 2e6, 1e9):
        spiked["label"][np.argmax(bench.split == Part.RANKING)] = size
        boards.add(bench.scorer.board([honest, bench.scorer.rank(spiked)])[1])
    (board,) = boards
    assert 0 <= board.score - honest.figure.score < 4 * board.standard_error


@pytest.mark.parametrize("metric", ["mae", "rmse"])
def test_a_model_cannot_spell_out_its_inputs_in_a_huge_error(metric):
    benchmark = Benchmark(metric)
    truth, noise = benchmark.truth, benchmark.rng.normal(size=2000)
    plain, hiding = benchmark.scorer, Benchmark(metric, track=Track.MODELS).scorer
    messages = [{"label": np.full(2000, 1e12 + 1000.0 * each)} for each in range(5)]
    assert len(set(map(plain.score, messages))) == 5
    assert len(set(map(hiding.score, messages))) == 1
    for honest in truth + noise / 100, truth + noise, 1000 * truth, noise + 10:
        assert hiding.score({"label": honest}) == plain.score({"label": honest})
