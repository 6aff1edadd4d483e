import csv
import io
from datetime import date

import pytest

from apps.leaderboard.spreadsheet import csv_response


def cells(header, rows):
    text = csv_response("sheet.csv", header, rows).text
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("text", ["=1+1", " \t+1", "-1", "\n@x", "\uff1d1", "\x1f=$0"])
def test_text_that_a_spreadsheet_would_run_stays_text(text):
    assert cells([text], [[text]]) == [[f"'{text}"]] * 2


def test_every_other_cell_reads_back_as_it_was():
    rows = [[None, None, 'a "b",\nc=1', None, None], [1, -0.25, "Größe", date(2027, 1, 2), None]]
    assert cells("aabcd", rows) == [
        list("aabcd"),
        ["", "", 'a "b",\nc=1', "", ""],
        ["1", "-0.25", "Größe", "2027-01-02", ""],
    ]


def test_a_sheet_with_no_rows_has_its_header():
    assert cells(["a", "b"], []) == [["a", "b"]]
