"""Real servers, beside clients that stall, a mail server that hangs and a crowded database."""

import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from benchmarks.stalls import stalled, still_served
from tests import databases
from tests.installations import eventually
from tests.mail_server import mail_server

_CLOSES_SOON = """
from datetime import timedelta
from django.utils import timezone
from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.services.settings import set_deadline
from tests import world
release = world.opened()
world.submit(world.person("early", team="Owls"), release, world.predictions(1), score=False)
set_deadline(release, Deadline(timezone.now() + timedelta(seconds=2), "UTC"), None)
"""


@pytest.mark.parametrize("with_redis", [False, True])
def test_a_release_closes_at_its_deadline_while_the_mail_server_hangs(installation, with_redis):
    def stage():
        return installation.web.get("/api/v1/benchmarks/pets/").json()["stage"]

    installation.migrated()
    assert installation.run("manage", "shell", "-v0", "-c", _CLOSES_SOON) == (0, "")
    with mail_server() as smtp:
        smtp.hangs, smtp.refuses = True, {"refused@example.org"}
        installation.environment["EMAIL_URL"] = f"smtp://127.0.0.1:{smtp.port}"
        if with_redis:
            installation.redis()
            installation.emma("worker")
        installation.up()
        for name in "ann", "refused", "bob":
            assert installation.sign_up(name).status_code == 302
        eventually(lambda: smtp.greetings and stage() == "closed")
        assert not smtp.messages

        smtp.hangs = False
        expected = [f"{name}@example.org" for name in ("ann", "bob", "early")]
        eventually(lambda: smtp.addresses() == expected)


_BACKLOG = """
from apps.submissions import queue
from tests import world
queue.wake = lambda: None
release = world.opened()
for team in range(300):
    user = world.User.objects.create(username=f"user-{team}")  # with no slow password hash
    world.create_team(f"Team {team}", user, made_by_host=True)
    world.submit(user, release, world.predictions(team), score=False)
"""


@pytest.mark.parametrize("with_redis", [False, True])
def test_stopping_finishes_the_running_jobs_and_leaves_the_rest(installation, with_redis):
    def tries():
        with closing(sqlite3.connect(installation.home / "emma.sqlite3")) as database:
            return [row[0] for row in database.execute("SELECT tries FROM submissions_job")]

    installation.migrated()
    assert installation.run("manage", "shell", "-v0", "-c", _BACKLOG) == (0, "")
    if with_redis:
        installation.redis()
    process = installation.emma("worker") if with_redis else installation.up()
    eventually(lambda: any(tries()))
    process.terminate()
    assert process.wait(60) == 0
    assert "Traceback" not in process.output()
    assert set(tries()) == {0}  # some still wait, and none was cut off


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/net/tcp")
def test_the_site_answers_beside_200_stalled_transfers_and_then_ends_them(installation):
    installation.environment["EMMA_TRANSFER_TIMEOUT"] = "8"
    installation.migrated().up()
    with stalled(installation.port, 200) as clients:
        transfers = clients[:200]
        assert installation.web.get("/healthz").status_code == 200
        assert installation.web.get("/benchmarks/").status_code == 200
        assert still_served(installation.port, transfers) == 200
        eventually(lambda: still_served(installation.port, transfers) == 0)
        assert clients[0].recv(12) == b"HTTP/1.1 408"

    with socket.create_connection(("127.0.0.1", installation.port), timeout=7) as client:
        client.sendall(b"POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 9999999999\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 413"


@pytest.mark.database
@pytest.mark.skipif(not databases.POSTGRESQL_URL, reason="EMMA_TEST_DATABASE_URL is not set")
def test_threads_share_a_pool_of_connections(installation):
    with databases.postgresql(migrated=True) as url, psycopg.connect(url, autocommit=True) as admin:
        installation.environment["DATABASE_URL"] = url
        installation.up()
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> %s"
        mine = [admin.info.backend_pid]
        with ThreadPoolExecutor(40) as pool:
            answers = pool.map(installation.web.get, ["/readyz"] * 200)
            assert {answer.status_code for answer in answers} == {200}
        assert 1 <= admin.execute(f"SELECT {others}", mine).rowcount <= 23

        admin.execute(f"SELECT pg_terminate_backend(pid) {others}", mine)
        assert installation.web.get("/readyz").status_code == 200
