"""An independent implementation: Debian's golang-go and golang-golang-x-mod-dev."""

import os
import shutil
import subprocess
from pathlib import Path

import msgspec
import pytest

from apps.audit import selectors, services
from emma.ledger import checkpoints
from tests.honest_log import STEWARD_KEY

GOPATH = Path("/usr/share/gocode")
HAS_GO = shutil.which("go") and (GOPATH / "src/golang.org/x/mod/sumdb").is_dir()


@pytest.mark.skipif(not HAS_GO and os.environ.get("CI") != "true", reason="Go is not installed")
def test_go_accepts_every_proof_and_checkpoint_and_refuses_a_changed_one(log, honest, tmp_path):
    program = tmp_path / "check"
    offline = {"GOPATH": str(GOPATH), "GO111MODULE": "off", "CGO_ENABLED": "0"}
    source = Path(__file__).with_name("check.go")
    subprocess.run(["go", "build", "-o", program, source], env=os.environ | offline, check=True)

    services.cosign(log, honest.cosigned[0], STEWARD_KEY.public)
    keys = [
        selectors.log_key(log),
        checkpoints.verifier_key(checkpoints.STEWARD, STEWARD_KEY.public),
    ]
    steps = [
        {
            "entry": data.decode(),
            "checkpoint": selectors.checkpoint(log, index + 1),
            "inclusion": selectors.inclusion_proof(log, index),
            "last": selectors.inclusion_proof(log, index, index + 1),
        }
        for index, data in enumerate(selectors.entries(log))
    ]
    sent = msgspec.json.encode({"keys": keys, "steps": steps})

    def go(data):
        return subprocess.run(
            [program], input=data, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ).stdout

    assert go(sent) == b"25 entries, 2 signatures\n"
    assert b"invalid transparency proof" in go(sent.replace(b"0.74", b"0.94"))
    assert b"invalid signature" in go(sent.replace(b"\\n7\\n", b"\\n8\\n"))
