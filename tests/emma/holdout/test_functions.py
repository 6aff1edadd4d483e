"""A function or a scikit-learn scorer as a Holdout's metric."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.metrics import get_scorer, make_scorer

from emma import Holdout
from emma.errors import BadInput

RNG, ROWS = np.random.default_rng(0), 60
TWO, THREE = np.arange(ROWS) % 2, np.arange(ROWS) % 3
CHANCES = np.clip(0.3 + 0.4 * TWO + RNG.normal(0, 0.25, ROWS), 0.01, 0.99)
GUESSES = (CHANCES > 0.5).astype(int)
MATRIX = 0.7 * RNG.dirichlet([1, 1, 1], ROWS) + 0.3 * np.eye(3)[THREE]
NUMBERS = RNG.uniform(1, 9, ROWS)
WORDS = np.array(["spam", "ham"])
WEIGHTS = 1 + RNG.random(ROWS)
GROUPS = np.arange(ROWS) // 6  # few, so that the function is called only a few times


def cost(labels, predictions):
    return (5 * (labels > predictions) + (labels < predictions)) @ np.ones(len(labels))


def hits(labels, predictions):
    return labels == predictions


def near(labels, predictions):
    return np.mean(np.abs(labels - predictions) < 50)


def on_all_rows(labels, metric, predictions, **terms):
    holdout = Holdout(labels, metric, split=(0, 0, 1), groups=GROUPS, **terms)
    holdout.submit(predictions)
    return holdout.close()["team"], "Higher is better" in repr(holdout.memo()).replace("\n", " ")


SPAM_F1 = partial(sk.f1_score, pos_label="spam")


@pytest.mark.parametrize(
    ("metric", "labels", "predictions", "expected", "higher"),
    [
        (cost, TWO, GUESSES, cost, False),
        (hits, WORDS[TWO], WORDS[GUESSES], sk.accuracy_score, True),
        (sk.f1_score, TWO + 1, GUESSES + 1, sk.f1_score, True),
        (sk.f1_score, TWO == 1, GUESSES == 1, sk.f1_score, True),
        (SPAM_F1, WORDS[TWO], WORDS[GUESSES], SPAM_F1, True),
        (sk.roc_auc_score, TWO, 9 * CHANCES - 4, sk.roc_auc_score, True),
        (sk.roc_auc_score, np.array(["yes", "no"])[TWO], CHANCES, sk.roc_auc_score, True),
        (sk.log_loss, THREE, MATRIX, sk.log_loss, False),
        (sk.mean_absolute_error, THREE, NUMBERS, sk.mean_absolute_error, False),
        (near, 1000 * NUMBERS, 1000 * NUMBERS + 99 * CHANCES, near, True),
        (make_scorer(SPAM_F1), WORDS[TWO], WORDS[GUESSES], SPAM_F1, True),
        (get_scorer("roc_auc"), WORDS[TWO], 1 - CHANCES, sk.roc_auc_score, True),
        (get_scorer("neg_log_loss"), THREE, MATRIX, lambda y, p: -sk.log_loss(y, p), True),
        (get_scorer("r2"), NUMBERS, NUMBERS + CHANCES, sk.r2_score, True),
        (get_scorer("r2"), TWO, 2 * CHANCES, sk.r2_score, True),
    ],
)
def test_it_scores_as_when_called_directly(metric, labels, predictions, expected, higher):
    result, found = on_all_rows(labels, metric, predictions)
    assert result.score == pytest.approx(expected(labels, predictions), abs=result.figure.step)
    assert found is higher


@pytest.mark.parametrize("metric", [sk.accuracy_score, get_scorer("accuracy"), hits])
def test_weights_reach_it(metric):
    expected = sk.accuracy_score(TWO, GUESSES, sample_weight=WEIGHTS)
    result, _ = on_all_rows(TWO, metric, GUESSES, weights=WEIGHTS)
    assert result.score == pytest.approx(expected, abs=1e-3)


def test_it_can_be_secondary_and_can_score_text():
    result, _ = on_all_rows(TWO, "roc_auc", CHANCES, also=[hits, "accuracy"])
    assert result.also["hits"].score == result.also["accuracy"].score

    def starts_alike(references, answers):
        return [row[0][0] == answer[0] for row, answer in zip(references, answers, strict=True)]

    result, _ = on_all_rows(WORDS[TWO], starts_alike, WORDS[GUESSES], answer="text")
    assert result.score == pytest.approx((TWO == GUESSES).mean(), abs=1e-3)


@pytest.mark.parametrize(
    ("metric", "terms", "cause"),
    [
        (lambda y, p: np.mean(p - y), {}, "higher_is_better"),
        (lambda y, p: np.mean((p - y) / y), {}, "higher_is_better"),
        (make_scorer(sk.mean_squared_error), {}, "says that higher is better"),
        (lambda y, p: RNG.random(), {}, "fixed seed"),
        (lambda y, p: np.abs(y - p).max(), {"weights": WEIGHTS}, "takes no row weights"),
        ("mae", {"higher_is_better": True}, "has its direction"),
        (5, {}, "a function or a scikit-learn scorer"),
    ],
)
def test_nothing_is_guessed(metric, terms, cause):
    with pytest.raises(BadInput, match=cause):
        Holdout(NUMBERS, metric, **terms)


def test_an_error_in_it_is_shown_and_spends_nothing():
    holdout = Holdout(NUMBERS, sk.mean_squared_log_error)
    with pytest.raises(BadInput, match="raised ValueError"):
        holdout.submit(-1 - NUMBERS)
    assert holdout.history() == []


def test_a_file_takes_the_same_function_again_but_not_an_edited_one(tmp_path):
    def opened(threshold):
        return Holdout(TWO, lambda y, p: y == (p > threshold), path=tmp_path / "looks")

    first = opened(0.5)
    result, other = first.submit(CHANCES), Holdout(TWO, lambda y, p: y != p)
    assert opened(0.5).submit(CHANCES) == result
    assert first.close()["team"].score > 0.5 > other.submit(GUESSES).score
    with pytest.raises(BadInput, match="function has changed"):
        opened(0.3)
