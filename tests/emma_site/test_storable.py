"""Text that PostgreSQL cannot hold is refused on both databases, so any backup suits both."""

import json

import pytest
from django.db import transaction

from apps.benchmarks.models import Benchmark
from emma.errors import BadInput
from emma.storable import Unstorable
from tests import world

pytestmark = pytest.mark.django_db


def test_a_nul_in_a_class_name_is_refused():
    rows = [{"id": f"r{n}", "label": ["cat", "d\0g"][n % 2]} for n in range(1000)]
    with pytest.raises(BadInput, match="NUL"):
        world.sealed(labels=json.dumps(rows).encode())
    assert not Benchmark.objects.exists()


def test_no_column_takes_such_text():
    rows = Benchmark.objects.filter(pk=world.sealed().benchmark_id)
    for text in "a\0b", "a\udc80b":
        for change in {"title": text}, {"label_plan": [{"a": text}]}, {"label_plan": {text: 1}}:
            with pytest.raises(Unstorable), transaction.atomic():
                rows.update(**change)
    assert rows.update(title="\\u0000 🙂", label_plan=["\\u0000 🙂"])
