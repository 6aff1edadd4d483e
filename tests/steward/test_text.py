"""A benchmark of text, from its files to its test scores, in the co-steward's custody."""

from random import Random

import pytest
import sacrebleu

from apps.benchmarks.services.releases import open_release
from apps.stewardship.closing import close_release
from apps.stewardship.rescoring import start_round
from emma.steward import actions
from tests import world


def sentences(seed, wrong=0.2):
    truth, slips = Random(0), Random(seed)
    words = [[truth.randrange(300) for _ in range(9)] for _ in range(400)]
    return [" ".join(f"w{n + (slips.random() < wrong)}" for n in row) for row in words]


def lines(texts):
    return "\n".join(texts).encode()


def test_files_without_ids_are_scored_audited_flagged_and_verified(pair, ada, bob, tmp_path):
    references = [sentences(0, 0), sentences(9, 0.1)]
    for name, texts in zip("ab", references, strict=True):
        (tmp_path / name).write_bytes(lines(texts))
    pair.draft()
    actions.init(pair.home, "http://127.0.0.1:8000", "pets", pair.token)
    files = ["--labels", tmp_path / "a", "--reference", tmp_path / "b"]
    sealed = pair.emma("seal", *files, "--metric", "bleu", "--case", "lower")
    assert sealed.exit_code == 0, sealed.output
    open_release(pair.release)
    pair.work()

    def send(user, texts):
        attempt = world.submit(user, pair.release, lines(texts), score=False)
        pair.work()
        attempt.refresh_from_db()
        return attempt

    answers = sentences(1)
    exact = sacrebleu.corpus_bleu(answers, references).score
    assert send(ada, answers).score == pytest.approx(exact, abs=6)
    shouted = [text.upper() for text in ["w1", *answers[1:]]]
    assert "single row" in send(ada, shouted).detail
    send(bob, shouted)
    assert [flag.kind for flag in pair.release.flags.all()].count("near_copy") == 1
    start_round(pair.release, pair.user)
    pair.work()
    close_release(pair.release)
    pair.work()
    rows = pair.release.rows.filter(kind="test")
    assert [(row.score, row.band) for row in rows] == [(pytest.approx(exact, abs=5), 1)] * 2
    world.replay(pair.benchmark)
