import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Q

from apps.benchmarks.models import Entrant
from apps.queries import JsonArray, UuidText, prepared, prepared_models
from apps.submissions.models import Job
from tests import world


def named_or_later(benchmark, name, uid, after):
    wanted = Q(name=name) | Q(uid=uid) | Q(admitted_at__gt=after)
    return Entrant.objects.filter(wanted, benchmark=benchmark, kind="team").order_by("pk")


def teams(*names):
    benchmark = world.sealed().benchmark
    return benchmark, [benchmark.entrants.create(name=name) for name in names]


@pytest.mark.django_db
def test_a_prepared_query_answers_each_call_as_the_plain_one_does(django_assert_num_queries):
    benchmark, (first, second, last) = teams("50%s ' or 1=1 --", "Owls", "Larks")
    quick = prepared_models(Entrant, "benchmark")(named_or_later)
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


def everything_in(instance):
    values = {field.name: getattr(instance, field.attname) for field in instance._meta.fields}
    related = instance._state.fields_cache.items()
    return (
        {name: (type(value), value) for name, value in values.items()},
        {name: everything_in(other) for name, other in related if other},
    )


@pytest.mark.django_db
def test_prepared_models_hold_what_the_orm_s_do(django_assert_num_queries):
    release, user = world.opened(), world.person(team="Owls")
    scored = world.submit(user, release, world.predictions(0), note="[1]")
    Job.objects.create(kind="rank", release=release, attempt=scored)
    Job.objects.create(kind="compare", release=release)
    related = "release__benchmark", "attempt__accepted_entry", "attempt__sender"
    quick = prepared_models(Job, *related)(lambda: Job.objects.order_by("pk"))
    expected = Job.objects.select_related(*related).order_by("pk")
    assert list(map(everything_in, quick())) == list(map(everything_in, expected))
    with django_assert_num_queries(1):
        assert [job.attempt and job.attempt.sender for job in quick()] == [user, None]


@pytest.mark.django_db
def test_keyword_arguments_shape_a_prepared_query():
    benchmark, _ = teams(*"abcd")

    @prepared
    def names(benchmark, *, most):
        found = Entrant.objects.filter(benchmark=benchmark).order_by("name")
        return found.values_list("name", flat=True)[:most]

    assert [names(benchmark, most=most) for most in (1, 3, 0)] == [["a"], ["a", "b", "c"], []]


@pytest.mark.django_db
def test_a_json_array_keeps_text_as_text_and_json_as_json():
    name = '["\\\n\N{OWL}"]'
    benchmark, _ = teams(name)
    columns = JsonArray("name", "team", "benchmark__current__sealed", "benchmark__label_plan")
    (text,) = Entrant.objects.values_list(columns).get()
    assert json.loads(text) == [name, None, benchmark.current.sealed, None]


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
