"""An installation of release 0.1.0, stopped in the middle of a challenge, is upgraded."""

import json
import lzma
import sys

import pytest

from tests import databases
from tests.apps.operations.test_backup import FROZEN, succeeds, thaw

# Each row's attempt, its team's looks, and the accuracy that `make_midway` gave that attempt.
ROWS = {
    "idle board": (1, 2, 0.7),
    "idle test": (2, 2, 0.95),  # it pressed nothing, and is tested on its best
    "picker board": (1, 3, 0.9),
    "picker test": (2, 3, 0.6),  # its pick stands
    "keen board": (3, 3, 0.9),  # its promotion was waiting
    "keen test": (3, 3, 0.9),
    "late board": (1, 2, 0.65),  # its first attempt was waiting
    "late test": (2, 2, 0.85),  # sent after the upgrade
}


@pytest.mark.database
def test_it_goes_on_scoring_closes_and_verifies(installation, tmp_path, request):
    """On the database that the suite runs on. PostgreSQL gets the old tables from a backup."""
    if databases.POSTGRESQL_URL:
        installation.environment["DATABASE_URL"] = request.getfixturevalue("empty_postgresql")
        backup = tmp_path / "midway.backup"
        backup.write_bytes(lzma.decompress((FROZEN / "backup-midway.tar.xz").read_bytes()))
        succeeds(installation, "restore", backup)
    else:
        thaw("home", tmp_path, "midway")
    installation.environment["PYTHONPATH"] = str(FROZEN.parents[1])
    steward_home = thaw("steward", tmp_path, "midway")
    process = installation.start(sys.executable, "-m", "tests.frozen.finish_midway", steward_home)
    assert process.wait(180) == 0, process.output()

    report = json.loads(process.output().splitlines()[-1])
    assert report.pop("jobs") == ["rank", "judge", "judge"]
    expected = {
        row: [attempt, looks, pytest.approx(accuracy, abs=0.08)]
        for row, (attempt, looks, accuracy) in ROWS.items()
    }
    assert report == {"open": expected, "pets": expected}
