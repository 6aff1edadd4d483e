"""The wizard takes each field's own labelled file."""

import pytest

from apps.benchmarks.labelled import read_new_rows
from apps.benchmarks.models import Benchmark
from emma.metrics import get_metric
from tests import world
from tests.apps.benchmarks.test_wizard import answer, start
from tests.emma.answers import fields


@pytest.mark.django_db
@pytest.mark.parametrize("metric", ["sample_f1", "span_f1", "ndcg@10", "dice", "coco_ap"])
def test_a_fields_own_file_needs_only_its_type_of_answer(client, metric):
    client.force_login(world.person(is_operator=True))
    labels, predictions = map(fields.encoded, fields.FILES[metric])
    columns = start(client, labels, answer=get_metric(metric).kind)
    assert "Release 1 is open" in answer(client, answer(client, columns), action="open").text
    release = Benchmark.objects.get().current
    assert release.terms.spec == read_new_rows(release.benchmark, labels).spec
    assert world.submit(world.person(team="Owls"), release, predictions).status == "scored"
