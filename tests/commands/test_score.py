import csv
import json
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from apps.commands import main
from tests.misreads import MISREADS

LABELS = "id,label,site,age\na,1,x,10\nb,0,x,20\nc,1,y,30\nd,0,y,50\n"
PREDICTIONS = "id,prediction\nd,0\nc,0\nb,0\na,1\n"
CAUSES = {
    "duplicate-id.csv": "Line 10: The id `007` is a duplicate",
    "empty-value.csv": "Line 4: The value for id `NA` is empty",
    "empty.csv": "is empty",
    "ids-mangled-by-spreadsheet.csv": "Line 6: The id `1.23457E+18` was mangled by a spreadsheet",
    "merge-conflict.csv": "Line 6: `<<<<<<< HEAD` is a merge conflict",
    "missing-id.csv": "missing: `007`",
    "nan.csv": "Line 4: `nan`",
    "no-ids.csv": "no ids",
    "not-a-probability.csv": "Line 4: `3.7` for id `NA` is not a probability",
    "overflow.csv": "overflow",
    "two-candidates.zip": "`a.csv`, `b.csv`",
    "unknown-id.csv": "Line 10: The id `extra` is unknown",
}


def run(*arguments):
    return CliRunner().invoke(main, ["score", *map(str, arguments)])


def result(*arguments):
    outcome = run(*arguments, "--json")
    assert outcome.exit_code == 0, outcome.output
    return json.loads(outcome.stdout)


@pytest.fixture
def files(tmp_path):
    def write(predictions=PREDICTIONS, labels=LABELS):
        (tmp_path / "labels.csv").write_text(labels)
        (tmp_path / "mine.csv").write_text(predictions)
        return tmp_path / "labels.csv", tmp_path / "mine.csv"

    return write


@pytest.mark.parametrize("typed", ['no,"yes, mostly"', 'no, "yes, mostly"', 'no,\n"yes, mostly"'])
def test_classes_are_typed_as_in_the_wizard(files, typed):
    labels, predictions = (
        re.sub(r",1\b", ',"yes, mostly"', text.replace(",0", ",no"))
        for text in (LABELS, PREDICTIONS)
    )
    scored = result(*files(predictions, labels), "--metric", "accuracy", "--classes", typed)
    assert scored["score"] == 0.75


def test_it_gives_the_score_the_rows_and_an_interval(files):
    scored = result(*files(), "--metric", "accuracy", "--classes", "0,1")
    assert (scored["score"], scored["rows"]) == (0.75, 4)
    assert scored["interval"][0] < 0.75 < scored["interval"][1]
    assert run(*files(), "--metric", "accuracy").stdout.startswith("accuracy 0.75 ")


def test_tasks_and_environments_are_broken_down(files):
    paths = files("id,label,age\na,1,10\nb,0,22\nc,0,30\nd,0,50\n")
    scored = result(
        *paths, "--task", "label:accuracy", "--task", "age:mae:2", "--environment", "site"
    )
    cells = {(cell["task"], cell["environment"]): cell["score"] for cell in scored["breakdown"]}
    assert cells == {("label", "x"): 1, ("label", "y"): 0.5, ("age", "x"): 1, ("age", "y"): 0}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "--metric"),
        (["--metric", "luck"], "luck"),
        (["--task", "age"], "COLUMN:METRIC"),
        (["--task", "age:mae:0"], "weight"),
        (["--metric", "mae", "--group", "town"], "labels.csv cannot be used"),
        (["--metric", "accuracy", "--classes", "1,2"], "not one of the classes"),
    ],
)
def test_bad_options_exit_with_2_and_the_cause(files, options, words):
    outcome = run(*files(), *options)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert words in outcome.stderr


def test_an_undefined_score_is_not_printed(files):
    outcome = run(*files(labels=LABELS.replace(",0,", ",1,")), "--metric", "roc_auc")
    assert outcome.exit_code == 2
    assert "undefined" in outcome.stderr


def test_it_warns_when_no_open_answer_is_spelled_like_a_label(files):
    outcome = run(*files("id,prediction\na,7\nb,8\nc,7\nd,8"), "--metric", "accuracy")
    assert (outcome.exit_code, "No prediction" in outcome.stderr) == (0, True)


def test_it_refuses_words_where_the_labels_are_numbers(files):
    outcome = run(*files("id,prediction\na,cat\nb,dog\nc,cat\nd,dog"), "--metric", "accuracy")
    assert (outcome.exit_code, "labels are plain numbers" in outcome.stderr) == (2, True)


def test_it_starts_without_the_heavy_imports():
    heavy = {"django", "pandas", "scipy.stats", "clevercsv", "fastexcel"}
    code = "import sys, emma.cli.commands.score; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_the_column_can_be_named_and_the_reading_is_told(files):
    paths = *files("id,gold,mine\nd,0,0\nc,1,0\nb,0,0\na,1,1\n"), "--metric", "accuracy"
    refused = run(*paths)
    assert (refused.exit_code, "`gold`, `mine`" in refused.stderr) == (2, True)
    assert result(*paths, "--prediction-column", "mine")["score"] == 0.75
    assert run(*paths, "--prediction-column", "mine").stdout.splitlines()[1:] == [
        "Labels: Read 4 rows: ids from `id`, labels from `label`.",
        "Predictions: Read 4 rows: ids from `id`, predictions from `mine`.",
    ]


@pytest.mark.parametrize(("name", "metric", "right"), MISREADS)
def test_files_that_other_tools_misread_are_right_or_refused(shared, name, metric, right):
    arguments = *sorted((shared / "misreads" / name).iterdir()), "--metric", metric
    if right is None:
        assert run(*arguments).exit_code == 2
    else:
        assert result(*arguments)["score"] == pytest.approx(right, abs=1e-6)


def test_real_forms_score_alike_or_name_their_fault(shared):
    forms = shared / "forms"
    options = ["--metric", "brier"]
    scores = [result(forms / "labels.csv", f, *options)["score"] for f in forms.glob("same/*")]
    assert scores == pytest.approx([0.091875] * 14)
    for name, cause in CAUSES.items():
        outcome = run(forms / "labels.csv", forms / "refused" / name, *options)
        assert outcome.exit_code == 2
        assert cause in outcome.stderr


@pytest.mark.parametrize(
    ("name", "metric", "column"),
    [
        ("mnli_bert_seeds", "accuracy", "published_score"),
        ("hans_bert_seeds", "accuracy", "published_score"),
        ("pan20_verification", "roc_auc", "published_auc"),
    ],
)
def test_published_scores_are_reproduced(shared, name, metric, column):
    folder = shared / "data" / name
    for entry in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        scored = result(folder / "labels.csv", folder / entry["file"], "--metric", metric)
        assert scored["score"] == pytest.approx(float(entry[column]), abs=1e-9)


def test_published_means_over_folds_are_reproduced(shared):
    folder = shared / "data" / "matbench_expt_gap"
    for entry in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        paths = folder / "labels.csv", folder / entry["file"]
        folds = result(*paths, "--metric", "mae", "--environment", "fold")["breakdown"]
        mean = sum(fold["score"] for fold in folds) / 5
        assert mean == pytest.approx(float(entry["published_mae"]), abs=1e-6)  # files are rounded


def test_outcomes_against_labels_that_are_all_one_need_no_options(shared):
    folder = shared / "data" / "swebench_verified"
    path = max(folder.glob("predictions/*"))
    scored = result(folder / "labels.csv", path, "--metric", "accuracy")
    assert scored["score"] == pytest.approx(path.read_text().count(",1\n") / 500)
