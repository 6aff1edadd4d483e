"""What one team's uploads can take of memory, storage and the log."""

import gzip
import io
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import patch

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.db.models import F

from apps.benchmarks.custody import embedded
from apps.submissions import limits
from emma.custody import compression
from emma.custody.storage import upload_path
from emma.formats import limits as reader_limits
from emma.ledger.digests import pack, pack_in_pieces
from emma.terms import Policy
from tests import world
from tests.world import opened, person, predictions, probe, submit

pytestmark = pytest.mark.django_db


def padded(file, padding):
    header, *rows = file.splitlines()
    return b"\n".join([header + b",notes", *(row + b"," + padding() for row in rows)])


def stored_size(attempt):
    return default_storage.size(upload_path(str(attempt.release.uid), str(attempt.uid)))


def test_a_small_release_refuses_what_unpacks_far_past_its_size_and_takes_a_long_log():
    opened()
    client = world.api(person(team="Owls"))

    def check(row_bytes):
        noise = np.random.default_rng(0)  # so that it does not pack like a bomb
        file = padded(predictions(0), lambda: noise.bytes(150).hex().encode() + b"x" * row_bytes)
        return world.upload(client, "pets", gzip.compress(file, 1), "check")

    assert check(25_000).status_code == 200
    refusal = check(80_000)
    assert (refusal.status_code, "the limit is 57 MB" in refusal.json()["detail"]) == (413, True)


def test_two_large_files_are_read_at_once_and_small_ones_never_wait(monkeypatch):
    monkeypatch.setattr(limits, "_in_line", threading.Semaphore(3))
    started, may_end = threading.Semaphore(0), threading.Event()

    def read_large():
        reader_limits.check_size(limits.LARGE_READ + 1)
        started.release()
        return may_end.wait(20)

    def read(how):
        return limits.read_within(10**8, io.BytesIO(b"packed"), how)

    with ThreadPoolExecutor(3) as pool:
        reads = [pool.submit(read, read_large) for _ in range(3)]
        assert [started.acquire(timeout=wait) for wait in (20, 20, 0.3)] == [True, True, False]
        assert read(lambda: "small") == "small"
        with pytest.raises(limits.Busy):
            read(read_large)
        may_end.set()
    assert all(each.result() for each in reads)


def test_an_unused_column_is_not_stored():
    release, user, noise = opened(), person(team="Owls"), np.random.default_rng(0)
    plain = submit(user, release, predictions(0))
    refused = submit(user, release, padded(probe(0), lambda: noise.bytes(1000).hex().encode()))
    assert (refused.reason, refused.stored_bytes) == ("context", stored_size(refused))
    assert refused.stored_bytes < 2000
    answers = [world.api(user).get(f"/api/v1/submissions/{a.uid}/file/") for a in (plain, refused)]
    assert answers[0].content == predictions(0)
    assert "too large to keep" in answers[1].json()["detail"]


def test_probabilities_are_stored_compactly_and_exactly():
    classes, noise = [f"c{number}" for number in range(50)], np.random.default_rng(0)
    labels = "id,label\n" + "".join(f"{row},{classes[row % 50]}\n" for row in range(1000))
    release = opened(labels=labels.encode(), metric="log_loss")
    table = noise.dirichlet([0.05] * 50, 1000).round(4)
    rows = [",".join(map(str, [row, *values])) for row, values in enumerate(table.tolist())]
    file = "\n".join([",".join(["id", *classes]), *rows]).encode()
    attempt = submit(person(team="Owls"), release, file)
    upload = embedded().release_store(str(release.uid)).upload(str(attempt.uid))
    assert (attempt.status, upload.digest, upload.original) == ("scored", attempt.digest, file)
    assert attempt.stored_bytes < (table.nbytes + len(file)) / 2


def test_a_compressed_upload_leaves_memory_as_it_is_unpacked(monkeypatch):
    monkeypatch.setattr(compression, "_PART_BYTES", 100_000)
    content = np.random.default_rng(0).bytes(4 * 10**6)
    frame = compression.compress([content])
    tracemalloc.start()
    unpacked = compression.decompress(compression.Draining(frame))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (unpacked == content, peak < 1.5 * len(content)) == (True, True)


@pytest.mark.parametrize("shape", [(3,), (600_000,), (700, 1000)])
def test_packing_in_pieces_gives_the_bytes_that_the_log_hashes(shape):
    arrays = {"task": -np.random.default_rng(0).random(shape).round(1)}
    assert b"".join(pack_in_pieces(arrays)) == pack(arrays)


def test_a_team_that_has_filled_its_storage_is_refused_and_others_are_not(settings):
    release, user = opened(), person(team="Owls")
    settings.EMMA_TEAM_STORAGE_MB = 1
    first = submit(user, release, predictions(0))
    release.attempts.update(stored_bytes=10**6 - 10)
    assert "more than 1 MB" in submit(user, release, predictions(1)).detail
    assert submit(user, release, predictions(0)) == first
    assert len(default_storage.listdir(f"custody/{release.uid}/parcels")[1]) == 1
    assert submit(person(team="Foxes"), release, predictions(1)).status == "scored"


def test_the_audits_free_refusals_are_bounded_by_day_and_in_all(monkeypatch):
    monkeypatch.setattr(limits, "FREE_REFUSALS", Policy(per_day=2, budget=3))
    release, user = opened(), person(team="Owls")
    submit(user, release, predictions(0))

    def reasons(count):
        return [submit(user, release, probe(0)).reason for _ in range(count)]

    assert reasons(3) == ["context", "context", "rate_limit"]
    release.attempts.update(created_at=F("created_at") - timedelta(days=1))
    assert reasons(2) == ["context", "budget"]


def test_refusals_stop_growing_the_log(monkeypatch):
    monkeypatch.setattr(limits, "LOGGED_REFUSALS", 2)
    release, client = opened(), world.api(person(team="Owls"))
    entries = release.benchmark.log.entries
    assert [world.upload(client, "pets", b"bad").status_code for _ in range(2)] == [422] * 2
    with patch("apps.audit.services.lock", side_effect=AssertionError("a flood took the lock")):
        assert world.upload(client, "pets", b"bad").status_code == 422
    world.close(release)
    before = entries.count()
    for sender in [client] * 4 + [world.api(person(team="Late"))]:
        assert world.upload(sender, "pets", b"bad").json()["reason"] == "closed"
    assert (entries.count() - before, entries.filter(type="upload.refused").count()) == (2, 4)
    world.replay(release.benchmark)


def test_a_trec_run_a_thousand_deep_is_within_a_releases_limits():
    queries = range(300)
    judgements = "".join(f"q{query} 0 doc-{query}-{query} 1\n" for query in queries)
    opened(labels=judgements.encode(), metric="ndcg@10")
    line = "q{0} Q0 doc-{0}-{1} {1} {2} a-run-with-a-rather-long-name\n".format
    run = "".join(line(query, rank, 1000 - rank) for query in queries for rank in range(1000))
    answer = world.upload(world.api(person(team="Owls")), "pets", run.encode(), "check")
    assert (len(run) > limits.LARGE_READ, answer.status_code) == (True, 200)
