import json
import os
import re
import signal
import socket
import sqlite3
import stat
from contextlib import closing

import pytest

from tests.installations import eventually


def test_a_first_run_needs_nothing_and_stops_on_ctrl_c(installation):
    server = installation.up()
    link = re.search(r"http\S+/setup/\S+", server.output())[0]
    assert installation.sign_up("first", link).status_code == 302
    assert installation.web.get("/account/operators/").status_code == 200
    assert installation.sign_up("second").status_code == 302
    eventually(lambda: "To: second@example.org" in server.output())  # sent by the worker thread

    style = re.search(r"/static/emma\.\w+\.css", installation.web.get("/teams/").text)[0]
    headers = installation.web.get(style).headers
    assert headers["content-encoding"] == "gzip"
    assert "immutable" in headers["cache-control"]
    assert installation.web.head("/static/vendor/plotly/plotly.min.js").status_code == 200
    assert installation.web.post("/api/v1/", content=iter([b"chunk"])).status_code == 411

    code, output = installation.run("up", "--port", str(installation.port))
    assert code == 2
    assert "already in use" in output

    os.killpg(server.pid, signal.SIGINT)
    assert server.wait(60) == 0
    assert "Traceback" not in server.output()


def test_a_killed_server_leaves_nothing_listening(installation):
    def port_is_free():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", installation.port)) != 0

    installation.migrated().up().kill()
    eventually(port_is_free)


def test_the_site_and_its_worker_outlast_redis(installation):
    redis = installation.migrated().redis()
    server, worker = installation.up(), installation.emma("worker")
    installation.sign_up("before")
    eventually(lambda: "To: before@example.org" in worker.output())

    redis.kill()
    redis.wait()
    assert installation.sign_up("during").status_code == 302
    eventually(lambda: "To: during@example.org" in worker.output())
    assert installation.web.get("/readyz").json() == {"database": True, "redis": False}
    with closing(sqlite3.connect(installation.home / "emma.sqlite3")) as database:
        assert database.execute("SELECT * FROM emma_cache").fetchall()  # the sign-ups, counted

    installation.redis()
    eventually(lambda: installation.web.get("/readyz").json()["redis"])
    installation.sign_up("after")
    eventually(lambda: "To: after@example.org" in worker.output())
    for process in server, worker:
        process.terminate()
    assert (server.wait(60), worker.wait(60)) == (0, 0)


def test_first_commands_may_race_and_then_hold_to_their_keys(installation):
    racers = [installation.emma("team", "add", name, "--json") for name in "AB"]
    assert [racer.wait(180) for racer in racers] == [0, 0]
    assert [json.loads(racer.output())["team"] for racer in racers] == ["A", "B"]
    for private in installation.home / "emma.sqlite3", *installation.home.glob("keys/*"):
        assert stat.S_IMODE(private.stat().st_mode) == 0o600

    (installation.home / "keys" / "vault").unlink()
    code, output = installation.run("team", "add", "C")
    assert code == 2
    assert "another EMMA_VAULT_KEY" in output


@pytest.mark.database
def test_two_hosts_may_start_together_on_one_database(empty_postgresql, installation):
    installation.environment |= {
        "DATABASE_URL": empty_postgresql,
        "EMMA_LOG_KEY": "1" * 64,
        "EMMA_VAULT_KEY": "2" * 64,
    }
    racers = []
    for host in "AB":
        installation.environment["EMMA_HOME"] = str(installation.home / host)
        racers.append(installation.emma("team", "add", host))
    assert [racer.wait(180) for racer in racers] == [0, 0]


def test_an_https_address_passes_djangos_deployment_checks(installation):
    installation.environment["EMMA_URL"] = "https://emma.example.org"
    code, output = installation.migrated().run(
        "manage", "check", "--deploy", "--fail-level", "WARNING"
    )
    assert code == 0, output


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("EMMA_URL", "emma.example.org"),
        ("EMMA_LOG_KEY", "short"),
        ("EMMA_WRITE_RATE", "9/week"),
        ("REDIS_URL", "localhost"),
    ],
)
def test_a_bad_setting_is_named(installation, variable, value):
    installation.environment[variable] = value
    code, output = installation.run("team", "add", "A")
    assert code == 2
    assert variable in output


def test_commands_link_to_the_address_that_was_last_served(installation):
    def linked():
        script = "from django.conf import settings; print(settings.EMMA_URL)"
        return installation.run("manage", "shell", "-v0", "-c", script)[1].strip()

    installation.environment.pop("EMMA_URL", None)
    installation.migrated().up()
    assert linked() == f"http://127.0.0.1:{installation.port}"
    installation.environment["EMMA_URL"] = "http://emma.example.org"
    assert linked() == "http://emma.example.org"
