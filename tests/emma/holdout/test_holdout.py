import pickle
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import emma.holdout
from emma import Holdout, Policy, SplitPlan
from emma.errors import BadInput
from emma.terms import Part

ROWS = 2000
LABELS = np.random.default_rng(1).integers(2, size=ROWS)
UNCAPPED = Policy(per_day=None, budget=None)


def model(seed, accuracy=0.7):
    return LABELS ^ (np.random.default_rng([2, seed]).random(ROWS) > accuracy)


def one_row_from(values):
    return np.r_[1 - values[0], values[1:]]


@pytest.fixture
def holdout():
    return Holdout(LABELS, "accuracy", UNCAPPED, seed=0)


def test_each_part_gives_a_figure_near_the_models_accuracy(holdout):
    feedback = holdout.submit(model(0), team="a")
    assert (feedback.attempt, feedback.reason, feedback.ranking_looks) == (1, None, 1)
    results = [feedback, holdout.promote(1, "a"), holdout.standing("a"), holdout.close()["a"]]
    assert [result.kind for result in results] == ["validation", "ranking", "board", "test"]
    for result in results:
        assert result.score == pytest.approx(0.7, abs=0.06)
        assert result.interval[0] < result.score < result.interval[1]
    assert holdout.standing("a") == results[-1]


def test_a_seed_fixes_the_split_and_no_seed_draws_a_new_one():
    def test_score(seed):
        holdout = Holdout(LABELS * 1.0, "rmse", seed=seed)
        holdout.submit(np.arange(ROWS))
        return holdout.close()["team"].figure

    assert test_score(3) == test_score(3)
    assert len({test_score(None) for _ in range(5)}) > 1


def test_the_cap_follows_the_clock_and_each_team_has_its_own():
    now = datetime(2030, 1, 1, tzinfo=UTC)
    holdout = Holdout(LABELS, policy=Policy(per_day=2, budget=3), clock=lambda: now)
    assert [holdout.submit(model(i), "a").reason for i in range(3)] == [None, None, "rate_limit"]
    assert holdout.submit(model(0), "b").reason is None
    now += timedelta(days=1)
    assert [holdout.submit(model(i), "a").reason for i in (2, 3)] == [None, "budget"]


def test_a_repeat_returns_the_earlier_result_even_with_no_attempts_left():
    holdout = Holdout(LABELS, policy=Policy(budget=1))
    first = holdout.submit(model(0))
    assert holdout.submit(model(0).astype(float).tolist()) == first
    assert holdout.standing().looks == 1


def test_changing_an_array_after_sending_it_changes_nothing(holdout):
    holdout.submit(values := model(0))
    values[:] = LABELS
    assert holdout.close()["team"].score < 0.8


def test_a_refused_attempt_spends_nothing_and_may_be_final_but_not_promoted():
    holdout = Holdout(LABELS, policy=Policy(budget=2))
    holdout.submit(model(0))
    refused = holdout.submit(one_row_from(model(0)))
    assert (refused.attempt, refused.score, refused.reason) == (2, None, "context")
    assert holdout.submit(one_row_from(model(0))).reason == "context"
    assert holdout.submit(model(1)).looks == 2
    promoted = holdout.promote(2)
    assert (promoted.score, promoted.reason, promoted.ranking_looks) == (None, "context", 1)
    holdout.pick_final(2)
    assert holdout.close()["team"].attempt == 2


def test_ranking_looks_run_out_but_a_ranked_attempt_stays_free(holdout):
    results = [holdout.promote(holdout.submit(model(i)).attempt) for i in range(6)]
    assert [result.reason for result in results] == [None] * 5 + ["budget"]
    assert holdout.promote(3).score == results[2].score


@pytest.mark.parametrize(("last", "final"), [(0.95, 4), (0.65, 2)])
def test_the_default_final_entry_is_the_best_attempt_promoted_or_not(holdout, last, final):
    for seed, accuracy in enumerate([0.6, 0.8, 0.7, last]):
        holdout.submit(model(seed, accuracy))
    holdout.promote(2)
    holdout.promote(3)
    assert holdout.standing().attempt == 2
    assert holdout.close()["team"].attempt == final


def test_after_close_nothing_more_is_answered(holdout):
    holdout.submit(model(0))
    holdout.submit(model(1))
    tested = holdout.close()
    assert holdout.submit(model(2)).reason == holdout.promote(2).reason == "closed"
    with pytest.raises(BadInput, match="closed"):
        holdout.pick_final(2)
    assert holdout.close() == tested


def test_a_team_with_only_refused_attempts_has_no_score(holdout):
    assert holdout.submit(one_row_from(np.zeros(ROWS, int))).reason == "context"
    assert holdout.standing().score is None
    assert holdout.close() == {}


def test_with_no_ranking_part_the_best_validation_score_is_final():
    holdout = Holdout(LABELS, split=SplitPlan(0.5, 0, 0.5))
    for seed, accuracy in enumerate([0.6, 0.8, 0.7]):
        holdout.submit(model(seed, accuracy))
    with pytest.raises(BadInput, match="no ranking part"):
        holdout.promote(2)
    assert holdout.close()["team"].attempt == 2


def test_with_only_a_reserve_the_latest_attempt_is_final_and_nothing_is_audited():
    holdout = Holdout(LABELS, split=SplitPlan(0, 0, 1))
    for values in (model(0), one_row_from(model(0))):
        result = holdout.submit(values)
        assert (result.score, result.reason) == (None, None)
    final = holdout.close()["team"]
    assert final.score == pytest.approx((one_row_from(model(0)) == LABELS).mean(), abs=1e-4)
    assert final.attempt == 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda h: h.submit(model(1)[:-1]), "1,999 predictions for 2,000 labels"),
        (lambda h: h.promote(0), "no attempt 0"),
        (lambda h: h.promote(None), "no attempt None"),
        (lambda h: h.pick_final(2), "no attempt 2"),
        (lambda h: h.standing("nobody"), "'nobody' has made no attempt"),
        (lambda h: Holdout(LABELS, "acuracy"), "no metric"),
    ],
)
def test_a_mistake_is_named_and_spends_nothing(holdout, mistake, message):
    holdout.submit(model(0))
    with pytest.raises(BadInput, match=message):
        mistake(holdout)
    assert holdout.standing().looks == 1


def test_text_labels_in_pandas_score_as_numbers_do(holdout):
    names = np.array(["cat", "dog"])
    worded = Holdout(pd.Series(names[LABELS]), classes=["cat", "dog"], seed=0)
    assert worded.submit(pd.Series(names[model(0)])) == holdout.submit(model(0))


def test_rows_that_fail_together_widen_the_interval(holdout):
    groups = np.arange(ROWS) // 20
    values = LABELS ^ (groups % 3 == 0)
    by_group = Holdout(LABELS, groups=groups, seed=0).submit(values).figure
    assert by_group.standard_error > 3 * holdout.submit(values).figure.standard_error


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1", "roc_auc", "log_loss", "rmse", "r2"])
def test_nothing_before_close_depends_on_a_reserve_label(monkeypatch, metric):
    split = np.resize([Part.FEEDBACK, Part.RANKING, Part.RESERVE, Part.RESERVE], ROWS)
    monkeypatch.setattr(emma.holdout, "draw_split", lambda *_: split)

    def session(labels):
        holdout, seen = Holdout(labels, metric, Policy(None, 8), seed=0), []
        for seed in range(10):
            values = model(seed)
            if metric not in ("accuracy", "macro_f1"):
                values = 0.5 * values + np.random.default_rng(seed).uniform(0.1, 0.4, ROWS)
            seen += [result := holdout.submit(values), holdout.submit(one_row_from(values))]
            seen += [holdout.promote(result.attempt or 1), holdout.standing()]
        return seen, holdout.close()["team"].score

    others = 1000 + LABELS if metric in ("rmse", "r2") else 1 - LABELS
    before, test_score = session(LABELS)
    after, other_test_score = session(np.where(split == Part.RESERVE, others, LABELS))
    assert before == after
    assert test_score != other_test_score


def test_a_holdout_keeps_its_count_through_a_pickle():
    rng = np.random.default_rng(0)
    holdout = Holdout(rng.integers(0, 2, 400), policy=Policy(budget=2), split=(0.3, 0.3, 0.4))
    first = holdout.submit(rng.integers(0, 2, 400))
    restored = pickle.loads(pickle.dumps(holdout))
    assert restored.standing() == holdout.standing()
    assert restored.submit(rng.integers(0, 2, 400)).attempt == first.attempt + 1
    assert restored.submit(rng.integers(0, 2, 400)).reason == "budget"
