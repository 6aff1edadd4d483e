import csv
import json

import pytest
from click.testing import CliRunner

from apps.commands import main


def run(folder, *options):
    small = ["--trials", "2", "--rows", "500", "--out", str(folder)]
    return CliRunner().invoke(main, ["probe-test", *small, *options])


def test_the_table_the_chart_and_the_json_tell_of_the_same_run(tmp_path):
    results = json.loads(run(tmp_path, "--budget", "4", "--ranking-looks", "2", "--json").stdout)
    table = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [float(r["overstated"]) for r in table] == [r["overstated"] for r in results["results"]]
    assert len({row["venue"] for row in table}) == 4
    chart = (tmp_path / "chart.html").read_text(encoding="utf-8")
    assert "Evolution (ranking)" in chart
    assert "<script src=" not in chart


def test_a_policy_of_one_attempt_can_be_played(tmp_path):
    result = run(tmp_path, "--budget", "1", "--emma-only")
    assert result.exit_code == 0
    assert "Re-rolling (feedback)" in result.stdout
    assert "nan" not in result.stdout


@pytest.mark.parametrize(
    "options", [["--feedback", "0.8"], ["--ranking", "nan"], ["--trials", "1"]]
)
def test_options_that_cannot_be_played_are_named(tmp_path, options):
    result = run(tmp_path, *options)
    assert result.exit_code == 2
    assert options[0] in result.stderr
