import csv
import io

import pytest

from apps.benchmarks.templatetags.figures import digits
from apps.leaderboard.spreadsheet import csv_response


@pytest.mark.parametrize(
    ("value", "step", "text"),
    [
        (0.7, 0.02, "0.70"),
        (0.7, 0.005, "0.700"),
        (0.7, 0.1, "0.7"),
        (1250.0, 50.0, "1250"),
        (-0.0001, 0.01, "0.00"),
        (-0.25, 0.01, "\N{MINUS SIGN}0.25"),
        (2.5e30, 1e29, "2.5e+30"),
    ],
)
def test_a_figure_has_the_digits_of_its_step(value, step, text):
    assert digits(value, step) == text


def test_a_spreadsheet_runs_no_text_and_keeps_negative_numbers():
    cells = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a=b", -1.5, None]
    header, row = csv.reader(io.StringIO(csv_response("a.csv", ["=x"], [cells]).text))
    assert header == ["'=x"]
    assert row == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "'\t=1", "a=b", "-1.5", ""]
