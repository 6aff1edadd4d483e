"""Each field's own files go from sealing to test scores, with the labels at the co-steward's."""

import pytest

from apps.benchmarks.services.releases import open_release
from apps.stewardship.closing import close_release
from apps.stewardship.rescoring import start_round
from emma.steward import actions
from emma.terms import Terms
from tests import world
from tests.emma.answers import fields
from tests.steward.conftest import URL


@pytest.mark.parametrize("metric", ["span_f1", "ndcg@10", "coco_mask_ap"])
def test_a_fields_files_are_scored_rescored_and_tested(pair, ada, metric):
    labels, predictions = fields.FILES[metric]
    dataset = fields.labelled(labels, metric)
    pair.draft()
    actions.init(pair.home, URL, "pets", pair.token)
    pair.do(actions.seal, dataset, Terms(dataset.spec))
    open_release(pair.release)
    pair.work()
    world.submit(ada, pair.release, fields.encoded(predictions), score=False)
    pair.work()
    close_release(pair.release)
    pair.work()
    start_round(pair.release, pair.user)
    pair.work()
    assert list(pair.release.rescorings.values_list("kind", "matches")) == [("test", True)]
    tested = pair.release.rows.get(kind="test").score
    assert tested == pytest.approx(fields.score(labels, predictions, metric), abs=0.1)
    world.replay(pair.benchmark)
