from datetime import UTC, datetime

import pytest

from apps.benchmarks.deadlines import parse_deadline
from emma.errors import BadInput


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2040-06-30 AoE", (2040, 7, 1, 11, 59, 59)),
        ("2040-06-30 00:00 aoe", (2040, 6, 30, 12, 0)),
        ("2040-06-30 17:00 Europe/Paris", (2040, 6, 30, 15, 0)),
        ("2040-01-30T17:00 Europe/Paris", (2040, 1, 30, 16, 0)),
        ("2040-06-30T17:00:00+05:30", (2040, 6, 30, 11, 30)),
        ("2040-06-30T17:00Z", (2040, 6, 30, 17, 0)),
    ],
)
def test_a_deadline_is_read_on_its_own_clock(text, utc):
    assert parse_deadline(text).at == datetime(*utc, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2030-03-31 02:30 Europe/Paris", "does not exist"),
        ("2030-10-27 02:30 Europe/Paris", "happens twice"),
        ("2030-06-30 17:00", "with its time zone"),
        ("2030-06-30 17:00 EST", "with its time zone"),
        ("2030-02-30 UTC", "not a real date"),
        ("9999-12-31 AoE", "Check the date"),
    ],
)
def test_a_deadline_without_one_meaning_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_deadline(text)
