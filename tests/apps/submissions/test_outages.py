import errno

import pytest
from botocore.exceptions import ClientError, EndpointConnectionError
from django.db import Error, OperationalError, connection, transaction
from django.db.backends.utils import CursorWrapper
from django.utils import timezone
from moto import mock_aws

from apps.benchmarks.custody import Files
from apps.scoring import worker
from apps.scoring.outages import is_outage
from apps.submissions import queue
from apps.submissions.models import Job
from emma.custody.held import HeldRelease
from emma_site.bucket import Bucket
from tests import world
from tests.world import opened, person, predictions, submit

pytestmark = pytest.mark.django_db
FULL = OSError(errno.ENOSPC, "No space left on device")
NO_BUCKET = EndpointConnectionError(endpoint_url="the bucket")


def raising(error):
    def fail(*args, **kwargs):
        raise error

    return fail


@pytest.mark.parametrize(
    ("part", "method", "error"),
    [
        (Files, "write", FULL),
        (Files, "write", NO_BUCKET),
        (CursorWrapper, "execute", OperationalError("the connection is lost")),
    ],
)
def test_an_outage_answers_503_and_spends_nothing(monkeypatch, part, method, error):
    opened(per_day=1)
    client = world.api(person(team="Owls"))
    client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(part, method, raising(error))
        answer = world.upload(client, "pets", predictions(0))
    assert (answer.status_code, answer.json()["reason"]) == (503, "unavailable")
    assert answer["Retry-After"]
    assert world.upload(client, "pets", predictions(1)).status_code == 202


def test_a_page_explains_an_outage_without_the_database(client, monkeypatch):
    client.force_login(person())
    client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(CursorWrapper, "execute", raising(OperationalError()))
        answer = client.get("/benchmarks/")
    assert (answer.status_code, "Try again shortly" in answer.text) == (503, True)


def test_a_fault_of_emmas_own_is_no_outage():
    with pytest.raises(Error) as bad_sql, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT * FROM no_such_table")
    assert not any(map(is_outage, [bad_sql.value, FileNotFoundError(), KeyError()]))


def test_jobs_wait_out_an_outage_for_a_day(monkeypatch):
    release = opened()
    with monkeypatch.context() as patch:
        patch.setattr(Files, "read", lambda self, name, read=Files.read: _only_public(read, name))
        old, recent = (submit(person(team=name), release, predictions(name)) for name in "AB")
        old.jobs.update(created_at=timezone.now() - worker.LONGEST_OUTAGE)
        for _ in range(3 * worker.MOST_TRIES):
            Job.objects.update(available_at=timezone.now())
            worker.work()
    Job.objects.update(available_at=timezone.now())
    worker.work()
    statuses = dict(release.attempts.values_list("pk", "status"))
    assert statuses == {old.pk: "failed", recent.pk: "scored"}
    world.replay(release.benchmark)


def test_a_missing_bucket_is_an_outage_and_a_missing_file_is_not():
    keys = {"access_key": "test", "secret_key": "test", "region_name": "us-east-1"}
    with mock_aws():
        bucket = Bucket(bucket_name="emma", **keys)
        with pytest.raises(ClientError) as no_bucket:
            bucket.open("file")
        bucket.bucket.create()
        with pytest.raises(FileNotFoundError) as no_file:
            bucket.open("file")
    assert [is_outage(no_bucket.value), is_outage(no_file.value)] == [True, False]


def _only_public(read, name):
    if not name.startswith("public/"):
        raise NO_BUCKET
    return read(Files(), name)


def test_a_second_failure_does_not_quote_the_first(monkeypatch):
    submit(person(team="Owls"), opened(), predictions(0), score=False)
    monkeypatch.setattr(HeldRelease, "judge", raising(KeyError("a label")))
    monkeypatch.setattr(queue, "retry_later", raising(OperationalError()))
    with pytest.raises(OperationalError) as second:
        worker.work()
    assert second.value.__context__ is None
