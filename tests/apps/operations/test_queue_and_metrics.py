from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from apps.benchmarks.services.entrants import admit
from apps.scoring import worker
from apps.submissions.models import Job
from tests.world import opened, person, predictions, submit

pytestmark = pytest.mark.django_db
QUEUE = "/benchmarks/pets/queue/"


def give_up_on_the_first_job():
    Job.objects.filter(pk=Job.objects.earliest("pk").pk).update(tries=5, error="KeyError")
    worker.work(seconds=0)


def test_the_operator_sees_what_waits_and_what_failed(client):
    operator, owl = person(), person(team="<b>Owls</b>")
    release = opened(operator=operator)
    client.force_login(operator)
    assert "Nothing is waiting" in client.get(QUEUE).text

    for seed in range(2):
        submit(owl, release, predictions(seed), score=False)
    give_up_on_the_first_job()
    Job.objects.update(available_at=timezone.now() - timedelta(minutes=5))
    with CaptureQueriesContext(connection) as few:
        page = client.get(QUEUE)
    count = len(few)
    assert [attempt.number for attempt in page.context["page"]] == [2]
    for words in "KeyError", "No worker is taking jobs", "&lt;b&gt;Owls":
        assert words in page.text

    for seed in range(4):
        submit(person(team=f"Team {seed}"), release, predictions(seed), score=False)
    with CaptureQueriesContext(connection) as more:
        client.get(QUEUE)
    assert len(more) == count

    client.force_login(owl)
    assert client.get(QUEUE).status_code == 403


def test_metrics_are_off_until_there_is_a_token_and_then_need_it(client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.EMMA_METRICS_TOKEN = "right"
    for header in "", "Bearer wrong", "Bearer é", "Basic right":
        assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_metrics_count_the_database_and_name_no_private_benchmark(client, settings):
    settings.EMMA_METRICS_TOKEN = "right"
    owl, release = person(team="Owls"), opened()
    for slug in "hush-one", "hush-two":
        hidden = opened(slug, access="private")
        admit(hidden.benchmark, owl.teams.get())
        submit(owl, hidden, predictions(0))
    for seed in range(3):
        submit(owl, release, predictions(seed), score=False)
    give_up_on_the_first_job()
    release.attempts.update(created_at=timezone.now() - timedelta(hours=1))

    text = client.get("/metrics", headers={"Authorization": "Bearer right"}).text
    found = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert "hush" not in text
    assert found["emma_attempts", "(private)", "scored"] == 2
    assert found["emma_attempts", "pets", "pending"] == found["emma_jobs", "judge"] == 2
    assert found["emma_attempts", "pets", "failed"] == found["emma_job_failures_total",] == 1
    assert 3600 <= found["emma_oldest_pending_seconds", "pets"] < 3700
    assert found["emma_log_entries", "pets"] == release.benchmark.log.entries.count()
