import math

import pytest

from tests.holdouts import Holdout

pytestmark = pytest.mark.django_db
BEST_OF_TWO, BEST_OF_THREE = 1 / math.sqrt(math.pi), 1.5 / math.sqrt(math.pi)


def memo_of(holdout, **typed):
    return holdout.get("holdout_memo", **typed).context["memo"]


def test_the_used_score_is_the_best_look_until_the_reserve_has_answered(holdout):
    assert "no score yet" in holdout.get("holdout_memo").text
    holdout.look(1, 0.6)
    best = holdout.look(2, 0.8).figure
    used = memo_of(holdout).used
    assert (used.kind, used.exposure.score, used.exposure.rows) == ("validation", best.score, 400)
    assert used.exposure.likely_optimism == pytest.approx(BEST_OF_TWO * best.standard_error)

    holdout.decide()
    used = memo_of(holdout).used
    assert (used.kind, used.exposure.score) == ("test", holdout.verdict()["score"])
    assert used.exposure.likely_optimism == 0


def test_earlier_looks_alone_give_the_range_and_the_fresh_rows(holdout):
    holdout.own_up()
    page = holdout.get("holdout_memo", estimate="68 %")
    assert "<b>0.680 to 0.740</b>" in page.text
    by_hand = 0.74 * 0.26 * (1.96 / 0.03) ** 2
    assert page.context["memo"].questions[0].rows == pytest.approx(by_hand, abs=10)


@pytest.mark.parametrize(("threshold", "warned"), [(0.7, False), (0.735, True), (0.75, False)])
def test_the_memo_warns_when_only_luck_clears_the_rule(threshold, warned):
    holdout = Holdout(threshold=threshold)
    holdout.own_up()
    assert ("meet the rule only by luck" in holdout.get("holdout_memo").text) == warned


def test_earlier_looks_flatter_the_reserve_too():
    holdout = Holdout(budget=1)
    holdout.own_up()
    holdout.look(1)
    memo = memo_of(holdout)
    used = memo.used.exposure
    assert (memo.all_looks, memo.used.kind) == (3, "validation")
    assert used.likely_optimism == pytest.approx(BEST_OF_THREE * used.standard_error)


def test_with_no_standard_error_the_memo_asks_rather_than_guesses():
    holdout = Holdout(metric="macro_f1")
    holdout.own_up()
    assert "needs a standard error" in holdout.get("holdout_memo").text
    optimism = memo_of(holdout, error="0.02").used.exposure.likely_optimism
    assert optimism == pytest.approx(BEST_OF_TWO * 0.02)


@pytest.mark.parametrize("typed", ["high", "710", "-0.2", "1e999"])
def test_an_impossible_estimate_is_refused_and_left_out(holdout, typed):
    holdout.own_up()
    page = holdout.get("holdout_memo", estimate=typed)
    assert page.context["form"].errors
    assert "quote the range" not in page.text
