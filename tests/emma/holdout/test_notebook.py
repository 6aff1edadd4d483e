"""What someone sees of a Holdout in a notebook, and the guide that they follow."""

import re
import subprocess
import sys
import warnings
from pathlib import Path
from xml.etree import ElementTree

import optuna
import pandas as pd
import pytest

from emma import Holdout, Policy
from emma.errors import BadInput
from emma.holdout import TuningWarning
from emma.stats.luck import expected_luck
from tests.frozen.make_holdout import LABELS, model

GUIDE = Path(__file__).parents[3] / "docs" / "holdout.md"
MARKUP = "<img src=x onerror=alert(1)> \x1b[2J"


@pytest.fixture
def holdout():
    return Holdout(LABELS, policy=Policy(None), also="f1", seed=0)


def test_the_guide_counts_every_look_across_a_restart(tmp_path, monkeypatch):
    cells = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-c", "\n".join(cells[:2])], check=True)
    names = {}
    exec(cells[0], names)
    before = names["holdout"].history()
    assert len(before) == 2
    with warnings.catch_warnings(action="error", category=TuningWarning):
        exec("\n".join(cells), names)
    after = names["holdout"].history()
    assert after[:2] == before
    assert [row["note"][:6] for row in after[2:]] == ["Tuned:"]
    assert names["holdout"].standing().kind == "test"


def test_the_history_is_a_table_with_a_row_for_each_look(holdout):
    first = holdout.submit(model(0), note="Wider layers")
    holdout.submit([1 - model(0)[0], *model(0)[1:]])
    holdout.submit(model(0), note="Shipped")
    holdout.submit(model(1), "other")
    table = pd.DataFrame(holdout.history())
    assert table.note.tolist() == ["Wider layers\nShipped", ""]
    assert (table.score[0], table.also_f1[0]) == (first.score, first.also["f1"].score)
    assert [row["reason"] for row in holdout.history(refused=True)] == [None, "context", None]


@pytest.mark.parametrize("note", [5, "x" * 10_001, "\ud800"], ids=["number", "long", "surrogate"])
def test_a_note_that_cannot_be_kept_spends_nothing(holdout, note):
    with pytest.raises(BadInput, match="note"):
        holdout.submit(model(0), note=note)
    assert holdout.history() == []


def test_notes_and_names_stay_text(holdout):
    holdout.submit(model(0), MARKUP, note=MARKUP)
    holdout.submit(model(1))
    for html in holdout._repr_html_(), holdout.history()._repr_html_():
        assert "&lt;img src=x" in html
        assert "<img src=x" not in html
    assert "\x1b" not in repr(holdout) + repr(holdout.history())


def test_the_chart_has_a_dot_for_each_score_and_higher_scores_are_higher(holdout):
    assert "0 looks" in repr(holdout)
    scores = [holdout.submit(model(seed)).score for seed in range(6)]
    dots = ElementTree.fromstring(holdout.chart().svg).findall("{*}circle")
    heights = [-float(dot.get("cy")) for dot in dots]
    assert pd.Series(heights).corr(pd.Series(scores)) == pytest.approx(1, abs=1e-3)


def test_the_memo_charges_the_best_score_for_every_teams_looks(holdout):
    figures = [holdout.submit(model(seed), "ab"[seed % 2]).figure for seed in range(6)]
    best = max(figures, key=lambda figure: figure.score)
    used = holdout.memo("a").figures.used.exposure
    assert (used.score, used.rows) == (best.score, 150)
    assert used.likely_optimism == pytest.approx(expected_luck(best.standard_error, 6))
    test = holdout.close()["a"].score
    assert holdout.memo("a").figures.used.exposure.corrected == test
    worn = holdout.memo("a", earlier_looks=40, estimate=0.6)
    assert worn.figures.used.exposure.corrected < test
    assert all(text in repr(worn) for text in ("46 looks", "a validation score", "0.600 to"))


@pytest.mark.parametrize("estimate", [78, -0.78])
def test_the_memo_refuses_an_estimate_that_the_metric_cannot_have(holdout, estimate):
    with pytest.raises(BadInput, match="Accuracy cannot be"):
        holdout.memo(estimate=estimate)


def test_closing_before_any_attempt_does_not_spoil_the_file(tmp_path):
    holdout = Holdout(LABELS, path=tmp_path / "looks.emma")
    with pytest.raises(BadInput, match="Nothing has been submitted"):
        holdout.close()
    assert holdout.submit(model(0)).score
    holdout.close()
    assert "needs new rows" in holdout.submit(model(1)).detail


def test_a_tuner_is_told_on_its_first_trial_and_a_loop_on_its_third(holdout):
    with pytest.warns(TuningWarning, match="cross-validation") as told:
        optuna.create_study().optimize(lambda _: holdout.submit(model(9)).score, n_trials=1)
    assert told[0].filename == __file__
    counts = []
    with warnings.catch_warnings(record=True, action="always") as told:
        for seed in range(4):
            holdout.submit(model(seed))
            counts.append(len(told))
    assert counts == [0, 0, 1, 1]


def test_the_cap_says_how_to_tune():
    holdout = Holdout(LABELS, policy=Policy(1))
    holdout.submit(model(0))
    assert "cross-validation" in holdout.submit(model(1)).detail
