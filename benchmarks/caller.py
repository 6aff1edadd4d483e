"""A client that adds as little as it can to a server's time, and wrk for its rate."""

import itertools
import json
import re
import subprocess
import time
import uuid
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from benchmarks.fill import truth

CONNECTIONS = 8
RATE_SECONDS = 2
_NEVER_TWICE = Path(__file__).with_name("uncached.lua")
_numbers = itertools.count()


def uncached(path):
    """The cache's key holds the query, so a new one is never in it."""
    return f"{path}{'&' if '?' in path else '?'}n={next(_numbers)}"


def fresh_predictions():
    """A new model's file for a filled board, with its rows shuffled."""
    rng, labels = np.random.default_rng(), truth()
    guesses = labels ^ (rng.random(len(labels)) > rng.uniform(0.6, 0.85))
    order = rng.permutation(len(labels))
    lines = map("{},{}\n".format, order.tolist(), guesses[order].tolist())
    return f"id,prediction\n{''.join(lines)}".encode()


def fresh_form():
    return encode_multipart(BOUNDARY, {"file": SimpleUploadedFile("p.csv", fresh_predictions())})


class Caller:
    """One connection, kept alive."""

    def __init__(self, address, headers=None):
        self.address, self._headers = address, headers or {}
        self._connection = HTTPConnection(urlsplit(address).netloc)

    @classmethod
    def new_team(cls, address):
        from apps.accounts.services import add_team_with_token  # needs Django set up

        _, token = add_team_with_token(uuid.uuid4().hex)
        return cls(address, {"Authorization": f"Bearer {token}"})

    def get(self, path):
        return self._ask("GET", path, None, self._headers, 200)

    def upload(self, slug, form):
        """Returns the submission's address."""
        path = f"/api/v1/benchmarks/{slug}/submissions/"
        headers = self._headers | {"Content-Type": MULTIPART_CONTENT}
        accepted = json.loads(self._ask("POST", path, form, headers, 202))
        return f"/api/v1/submissions/{accepted['id']}/"

    def await_score(self, submission):
        while (answer := json.loads(self.get(submission)))["status"] == "pending":
            time.sleep(0.005)
        if answer["status"] != "scored":
            raise RuntimeError(f"An upload was not scored: {answer}")

    def score(self, slug, form):
        self.await_score(self.upload(slug, form))

    def rate(self, path, *, cached=True):
        """Requests a second."""
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{RATE_SECONDS}s"]
        command += [] if cached else ["-s", _NEVER_TWICE]
        command += [f"-H{name}: {value}" for name, value in self._headers.items()]
        report = subprocess.check_output([*command, self.address + path], text=True)
        if "Non-2xx" in report:
            raise RuntimeError(report)
        return float(re.search(r"Requests/sec:\s*([\d.]+)", report)[1])

    def close(self):
        """The server drops a connection left idle. The next request opens a new one."""
        self._connection.close()

    def _ask(self, method, path, body, headers, expected):
        self._connection.request(method, path, body, headers)
        response = self._connection.getresponse()
        content = response.read()
        if response.status != expected:
            raise RuntimeError(f"{method} {path} gave {response.status}: {content[:300]!r}")
        return content
