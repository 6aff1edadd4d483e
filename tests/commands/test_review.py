import json

import numpy as np
import pytest
from click.testing import CliRunner

from apps.commands import main

ROWS = 1000
LABELS = np.random.default_rng(1).integers(2, size=ROWS)


@pytest.fixture
def review(tmp_path):
    def write(name, column, values):
        lines = [f"id,{column}", *(f"{row},{value}" for row, value in enumerate(values))]
        (tmp_path / name).write_text("\n".join(lines))
        return str(tmp_path / name)

    def run(models, *options, metric="accuracy"):
        files = [write(f"[b]{i}.csv", "prediction", values) for i, values in enumerate(models)]
        labels = write("labels.csv", "label", LABELS)
        return CliRunner().invoke(main, ["review", labels, *files, "--metric", metric, *options])

    return run


def models(count):
    return LABELS ^ (np.random.default_rng(0).random((count, ROWS)) > 0.7)


def test_forty_equal_models_give_the_textbook_figures(review):
    result = json.loads(review(models(40), "--json").stdout)
    scores = (models(40) == LABELS).mean(axis=1)
    assert [attempt["score"] for attempt in result["attempts"]] == pytest.approx(scores)
    assert not any("reason" in attempt for attempt in result["attempts"])
    assert (result["looks"], result["best"]) == (40, pytest.approx(scores.max()))
    assert result["standard_error"] == pytest.approx(0.014, abs=0.0005)
    assert result["optimism_bound"] / result["standard_error"] == pytest.approx(2.716, abs=0.001)
    assert result["false_win_chance"] == pytest.approx(0.871, abs=0.001)


def test_the_adjusted_score_is_that_of_a_plain_bootstrap_over_rows(review):
    right, rng, left_out = models(20) == LABELS, np.random.default_rng(3), []
    for _ in range(1000):
        drawn = np.bincount(rng.integers(ROWS, size=ROWS), minlength=ROWS)
        left_out.append(right[(right @ drawn).argmax(), drawn == 0].mean())
    result = json.loads(review(models(20), "--json").stdout)
    assert result["adjusted"] == pytest.approx(np.mean(left_out), abs=0.004)
    assert result["adjusted"] < result["best"] - 0.015


def test_one_look_needs_no_correction(review):
    result = json.loads(review(models(1), "--json").stdout)
    assert (result["adjusted"], result["optimism_bound"]) == (result["best"], 0)


def test_for_a_loss_the_best_is_the_lowest_and_the_correction_raises_it(review):
    result = json.loads(review(models(10), "--json", metric="rmse").stdout)
    assert min(attempt["score"] for attempt in result["attempts"]) == result["best"]
    assert result["best"] < result["adjusted"]


def test_a_probe_is_marked_and_still_counts_as_a_look(review):
    [first] = models(1)
    history = [first, np.r_[1 - first[0], first[1:]]]
    result = json.loads(review(history, "--json").stdout)
    assert [attempt.get("reason") for attempt in result["attempts"]] == [None, "context"]
    assert result["looks"] == 2
    text = " ".join(review(history).stdout.split())
    assert "Would be refused" in text
    assert "validation score" in text
    assert "cannot be measured on the same rows" in text


def test_a_bad_file_is_named(review):
    result = review([models(1)[0], LABELS[:-1]])
    assert result.exit_code == 2
    assert "[b]1.csv" in result.stderr


def test_it_scores_the_column_that_is_named(tmp_path):
    labels, file = tmp_path / "labels.csv", tmp_path / "two.csv"
    labels.write_text("id,label\na,1\nb,2\nc,3\n")
    file.write_text("id,old,new\na,9,2\nb,9,3\nc,9,4\n")
    command = ["review", str(labels), str(file), "--metric", "mae", "--json"]
    assert "--prediction-column" in CliRunner().invoke(main, command).stderr
    for column, error in ("old", 7), ("new", 1):
        done = CliRunner().invoke(main, [*command, "--prediction-column", column])
        assert json.loads(done.stdout)["best"] == error


def test_each_look_shows_its_secondary_metrics(review):
    files = models(2)
    precisions = [LABELS[file == 1].mean() for file in files]
    result = json.loads(review(files, "--also", "precision", "--json").stdout)
    assert [each["also"]["precision"] for each in result["attempts"]] == pytest.approx(precisions)
    shown = review(files, "--also", "precision").stdout
    assert all(text in shown for text in ("precision", *(f"{p:#.5g}" for p in precisions)))
