from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Q

from apps.benchmarks.models import Entrant
from apps.queries import UuidText, prepared
from tests import world


def named_or_later(benchmark, name, uid, after):
    wanted = Q(name=name) | Q(uid=uid) | Q(admitted_at__gt=after)
    found = Entrant.objects.filter(wanted, benchmark=benchmark, kind="team")
    return found.select_related("benchmark").order_by("pk")


def teams(*names):
    benchmark = world.sealed().benchmark
    return benchmark, [benchmark.entrants.create(name=name) for name in names]


@pytest.mark.django_db
def test_a_prepared_query_answers_each_call_as_the_plain_one_does(django_assert_num_queries):
    benchmark, (first, second, last) = teams("50%s ' or 1=1 --", "Owls", "Larks")
    quick = prepared(named_or_later)
    just_before = last.admitted_at - timedelta(microseconds=1)
    for arguments, expected in [
        ((first.name, last.uid, last.admitted_at), [first, last]),
        (("nobody", second.uid, last.admitted_at), [second]),
        (("nobody", first.uid, just_before), [first, last]),
    ]:
        assert list(named_or_later(benchmark, *arguments)) == expected
        with django_assert_num_queries(1):
            found = quick(benchmark, *arguments)
            assert found == expected
            assert (found[0].uid, found[0].benchmark.slug) == (expected[0].uid, "pets")


@pytest.mark.django_db(transaction=True)
def test_threads_that_share_a_prepared_query_get_their_own_rows():
    _, entrants = teams(*"abcd")
    quick = prepared(lambda pk: Entrant.objects.filter(pk=pk).values_list("name", flat=True))

    def names(entrant):
        try:
            return {name for _ in range(100) for name in quick(entrant.pk)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(names, entrants)) == [{"a"}, {"b"}, {"c"}, {"d"}]


@pytest.mark.django_db
def test_a_uuid_as_text_is_as_python_writes_it():
    _, (entrant,) = teams("Owls")
    assert Entrant.objects.values_list(UuidText("uid")).get() == (str(entrant.uid),)
