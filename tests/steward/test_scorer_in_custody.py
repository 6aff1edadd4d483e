"""The co-steward reads the organiser's scorer, and then runs it on their own machine."""

import io

import pytest

from apps.benchmarks.downloads import Download
from apps.benchmarks.services.practice_sets import add_practice_set
from apps.benchmarks.services.releases import open_release
from apps.submissions.practice import try_on_practice_set
from emma.steward import actions
from tests import scorers, world
from tests.steward.conftest import URL


def test_the_steward_is_shown_the_scorer_before_sealing(pair, ada, tmp_path, needs_sandbox):
    (labels := tmp_path / "labels.csv").write_bytes(world.labels_file())
    (scorer := tmp_path / "cost.py").write_text(scorers.EXAMPLE)
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token)
    unread = pair.emma("seal", "--labels", labels, "--scorer", scorer)
    assert unread.exit_code == 2
    assert "4 | def score(labels, predictions):" in unread.output
    assert not pair.release.sealed

    assert pair.emma("seal", "--labels", labels, "--scorer", scorer, "--yes").exit_code == 0
    open_release(pair.release)
    pair.work()
    assert Download(pair.release, "scorer.py").read() == scorer.read_bytes()
    pair.score(ada, 1)
    [row] = pair.release.rows.filter(kind="board")
    assert row.score == pytest.approx(scorers.expected(world.guesses(1)), abs=0.4)
    assert "matches" in pair.emma("rescore").output

    practice = ("dev.csv", world.labels_file().replace(b"row-", b"dev-"))
    add_practice_set(pair.release, practice, allow_unchecked=True)
    guesses = io.BytesIO(world.predictions(1).replace(b"row-", b"dev-"))
    tried = try_on_practice_set(pair.release, guesses, "", ada)
    assert tried.summary.startswith("Read")
    assert tried.figure is None
