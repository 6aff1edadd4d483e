"""Code that is run on the co-steward's machine, on a folder of images."""

import numpy as np
import pytest

from apps.benchmarks.services.releases import open_release
from apps.stewardship.closing import close_release
from apps.submissions.services import choose_final
from emma.formats.folders import read_zip, zip_of
from emma.steward import actions
from tests import code_track, world
from tests.steward.conftest import URL


@pytest.mark.usefixtures("runs_code")
def test_an_image_model_scores_in_custody_as_it_does_at_home(pair, ada, tmp_path):
    pixels, folder = code_track.images(0), tmp_path / "images"
    folder.mkdir()
    for row, each in enumerate(pixels):
        (folder / f"row-{row}.png").write_bytes(code_track.png(each))
    (tmp_path / "labels.csv").write_bytes(world.labels_file())
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token)
    options = ["--metric", "accuracy", "--track", "code", "--split", "15/15/70"]
    sealed = pair.emma("seal", "--labels", tmp_path / "labels.csv", "--inputs", folder, *options)
    assert sealed.exit_code == 0, sealed.output
    open_release(pair.release)
    pair.work()

    code, weights = code_track.image_model()
    picky = b"import os, sys; assert len(os.listdir(sys.argv[1])) < 500\n" + code_track.IMAGE_MODEL
    fragile = zip_of(read_zip(code) | {"predict.py": picky.replace(b"> 0.5", b"< 0.5")})
    good, picked = (world.submit(ada, pair.release, each, score=False) for each in (code, fragile))
    pair.work()
    choose_final(picked, ada)
    close_release(pair.release)
    pair.work()

    def score_at_home(steward):
        held = steward.custodian.hold(pair.release.seal)
        rows = [int(name[4:]) for name in steward.custodian.load_rows(held.seal).ids]
        at_home = np.c_[pixels.reshape(-1, 64), np.ones(world.ROWS)] @ weights > 0.5
        predictions = {"label": at_home[rows].astype(np.int32)}
        return held.scorer.score(predictions).score, held.scorer.test(predictions).score

    good.refresh_from_db()
    row = pair.release.rows.get(kind="test")
    assert (row.attempt, (good.score, row.score)) == (good, pair.do(score_at_home))
    assert row.score > 0.7
    world.replay(pair.benchmark)
