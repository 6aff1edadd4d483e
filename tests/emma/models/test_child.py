"""Models that misbehave, each in a real child process."""

import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import polars as pl
import pytest

from emma.errors import BadInput, TooLarge
from emma.models import (
    FailureKind,
    Limits,
    ModelFailed,
    RunnerUnavailable,
    check_model,
    limits,
    process,
    run_model,
)
from emma.sandbox import MIB, why_unavailable

QUICK = Limits(seconds=0.2, check_seconds=0.2)
FIRST = "float[N,1] a"
FOR_EVER = """
    go = Constant<value = bool {1}>()
    y = Loop<body = b (int64 i, bool on, float[1,1] p) => (bool again, float[1,1] q) {
        again = Identity(on) q = Sin(p)
    }>("", go, a)
"""
HUNDRED_GB = "n = Constant<value = int64[2] {25000, 1000000}>() b = Expand(a, n) y = ReduceSum(b)"
LOOK_UP = "t = Constant<value = float[3] {1, 2, 3}>() i = Cast<to = 7>(a) y = Gather(t, i)"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /proc")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    asked = []
    monkeypatch.setattr(
        limits, "time", SimpleNamespace(monotonic=time.monotonic, sleep=asked.append)
    )
    return asked


@pytest.fixture
def impostor(monkeypatch):
    """Puts a script in the child's place, as if a model had taken the process over."""

    def install(script):
        command = [sys.executable, "-Ic", f"import os, sys; sys.stdin.buffer.read(); {script}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        monkeypatch.setattr(process, "_spawn", lambda *_: subprocess.Popen(command, **pipes))

    return install


def test_a_model_that_loops_for_ever_is_stopped(model, signature, rows):
    with pytest.raises(TooLarge, match=r"time limit of 0\.2 s"):
        check_model(model(FOR_EVER, FIRST), signature(), rows, QUICK)


@linux_only
def test_a_model_that_asks_for_100_gb_is_stopped(model, signature, rows):
    with pytest.raises(TooLarge, match="memory limit of 2,048 MiB"):
        check_model(model(HUNDRED_GB, FIRST), signature(), rows)


@linux_only
def test_the_memory_limit_is_the_one_given(model, signature, rows):
    network = model(HUNDRED_GB.replace("25000", "25"), FIRST)
    with pytest.raises(ModelFailed) as failure:
        run_model(network, signature(), rows, Limits(memory_bytes=50 * MIB))
    assert failure.value.category is FailureKind.MEMORY


def test_a_model_that_points_at_a_file_is_refused(model, signature, rows, tmp_path):
    (tmp_path / "outside").write_bytes(np.float32(1).tobytes())
    network = onnx.load_from_string(model("y = Add(a, w)", FIRST))
    tensor = network.graph.initializer.add(name="w", data_type=1, data_location="EXTERNAL")
    tensor.external_data.add(key="location", value=str(tmp_path / "outside"))
    with pytest.raises(BadInput, match="external data in another file"):
        check_model(network.SerializeToString(), signature(), rows)


def test_a_truncated_file_is_refused(model, signature, rows):
    with pytest.raises(BadInput, match="truncated"):
        check_model(model(LOOK_UP, FIRST)[:60], signature(), rows)


def test_a_model_that_outputs_nan_is_refused(model, signature, rows):
    with pytest.raises(BadInput, match=f"NaN or infinite on {(rows['a'] < 0).sum()} of 60 rows"):
        check_model(model("y = Sqrt(a)", FIRST), signature(), rows)


def test_a_file_past_the_limit_is_refused_unread(signature, rows):
    with pytest.raises(TooLarge, match="limit is 10"):
        check_model(bytes(11), signature(), rows, Limits(model_bytes=10))


@pytest.mark.parametrize(
    ("body", "category"),
    [(LOOK_UP, FailureKind.ERROR), ("n = Neg(a) y = Sqrt(n)", FailureKind.OUTPUT)],
)
def test_a_held_out_failure_tells_only_its_category(body, category, model, signature, capfd):
    hidden = pl.DataFrame({"a": [0.0, 271828.0], "b": 0.0, "c": 0.0})
    with pytest.raises(ModelFailed) as failure:
        run_model(model(body, FIRST), signature(), hidden)
    assert failure.value.args == (category,)
    assert failure.value.__context__ is None
    assert "271828" not in "".join(
        [*traceback.format_exception(failure.value), *capfd.readouterr()]
    )


def test_a_prediction_cannot_depend_on_other_rows_or_on_position(model, signature, rows):
    nosy = "z = Constant<value = int64 {0}>() s = CumSum(a, z) m = ReduceMax(a) y = Add(s, m)"
    predicted = run_model(model(nosy, FIRST), signature(), rows)["label"]
    np.testing.assert_allclose(predicted, 2 * rows["a"], atol=1e-6)


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(("elapsed", "total"), [(0.01, 1), (0.9, 1), (2.1, 4), (3.9, 4), (33, 64)])
def test_a_run_ends_at_a_round_time(elapsed, total, pauses, signature, rows):
    limits.time.monotonic = iter([0, elapsed]).__next__
    with pytest.raises(ModelFailed):
        run_model(b"", signature(), rows)
    assert elapsed + sum(pauses) == pytest.approx(total)


@pytest.mark.parametrize(
    ("script", "category"),
    [
        ("import time; time.sleep(600)", FailureKind.TIME),
        ("os.close(1); import time; time.sleep(600)", FailureKind.TIME),
        ("[os.write(1, bytes(65536)) for _ in iter(int, 1)]", FailureKind.OUTPUT),
        ("os.write(1, b'not a reply')", FailureKind.ERROR),
        ("os.kill(os.getpid(), 9)", FailureKind.ERROR),
    ],
)
def test_a_child_gone_wrong_is_the_models_failure(script, category, impostor, signature, rows):
    impostor(f"os.write(1, b'R'); {script}")
    allowed = Limits(seconds=0.02) if category is FailureKind.TIME else Limits()
    with pytest.raises(ModelFailed) as failure:
        run_model(b"", signature(), rows, allowed)
    assert failure.value.category is category


def test_a_child_that_never_starts_is_the_servers_failure(impostor, signature, rows):
    impostor("sys.exit(1)")
    with pytest.raises(RunnerUnavailable):
        run_model(b"", signature(), rows)


def test_a_missing_interpreter_is_the_servers_failure(monkeypatch, tmp_path, signature, rows):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(RunnerUnavailable):
        run_model(b"", signature(), rows)


def test_without_the_extra_the_package_imports_and_says_what_to_install():
    script = (
        "import sys; sys.modules.update(onnx=None, onnxruntime=None, polars=None);"
        "import emma.models.packing; emma.models.require_runtime()"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "RunnerUnavailable: Models need onnx and onnxruntime" in result.stderr


PARENT = """
import os, sys
from emma.models import Signature, Feature, process
from emma.models.messages import NumberCells, RunRequest
from emma.spec import Spec, Task
key = open(sys.argv[1], "rb")
os.set_inheritable(key.fileno(), True)
signature = Signature((Feature("a", "number"),), Spec((Task("label", "number", "mae"),)))
request = RunRequest(key.read(), signature, [NumberCells("float64", bytes(8))], 60, 2**30, False)
with process._started(request) as child:
    pid = child.pid
    while inner := open(f"/proc/{pid}/task/{pid}/children").read():  # through the sandbox's own
        pid = int(inner)
    print(pid, flush=True)
    child.wait()
"""


def is_running(folder):
    try:
        return "(zombie)" not in (folder / "status").read_text()
    except OSError:
        return False


@linux_only
def test_the_child_holds_nothing_of_its_parents_and_dies_with_it(model, tmp_path):
    (tmp_path / "key").write_bytes(model(FOR_EVER, FIRST))
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, tmp_path / "key"],
        stdout=subprocess.PIPE,
        env=os.environ | {"EMMA_SECRET": "x", "TMPDIR": str(tmp_path)},
    ) as parent:
        try:
            child = Path("/proc", parent.stdout.readline().decode().strip())
            assert b"EMMA" not in (child / "environ").read_bytes()
            opened = {str(each.readlink()).partition(":")[0] for each in (child / "fd").iterdir()}
            assert opened == {"pipe", os.devnull}
            assert (child / "root" / str(tmp_path)[1:] / "key").exists() == bool(why_unavailable())
            limits = " ".join((child / "limits").read_text().split())
            for name in ("open files", "processes", "file size", "core file size"):
                assert f"Max {name} 0 0" in limits
            assert "Uid:\t0\t" not in (child / "status").read_text()
            assert is_running(child)
        finally:
            parent.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 30
    while is_running(child) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not is_running(child)
