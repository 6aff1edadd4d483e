"""Scripts that misbehave. Each bounds itself, so a sandbox that fails does the machine no harm."""

import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest

from emma import sandbox
from emma.sandbox import MIB, OUTPUT, FailureKind, Limits, RunnerUnavailable, usage
from emma.sandbox.overlap import watch_for_hidden_runs

pytestmark = pytest.mark.usefixtures("needs_sandbox")

SMALL = Limits(5, 64 * MIB, processes=20, disk_bytes=8 * MIB, output_bytes=MIB, log_bytes=1000)
START = "import os, sys, time\nOUT = sys.argv[1]\ndef say(x): open(OUT, 'w').write(str(x))\n"
FORK = """
made = 0
try:
    while made < 60:
        if not os.fork():
            time.sleep(3)
            os._exit(0)
        made += 1
except OSError:
    pass
time.sleep(0.3)
say(made)
"""


def run(script, limits=SMALL, **options):
    return sandbox.run(["-Sc", START + script, OUTPUT], limits, **options)


def running(mark):
    found = []
    for each in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [each] * (mark.encode() in each.read_bytes())
    return found


def test_a_script_reads_its_folder_and_cannot_change_it():
    script = "print('hello'); say(open('a/b.txt').read()); print(os.access('a/b.txt', os.W_OK))"
    with sandbox.staged([("a/b.txt", b"given")]) as folder:
        result = run(script, folders={"/code": folder})
    assert (result.failure, result.output, result.log) == (None, b"given", "hello\nFalse\n")
    assert not folder.exists()


def test_it_sees_no_file_variable_or_process_of_the_servers(tmp_path, monkeypatch):
    monkeypatch.setenv("EMMA_SECRET", "planted")
    (tmp_path / "key").write_text("planted")
    checkout = str(Path(__file__).parents[3] / "pyproject.toml")
    result = run(
        f"say([os.path.exists({str(tmp_path / 'key')!r}), os.path.exists({checkout!r}), "
        "'planted' in str(os.environ), sorted(filter(str.isdigit, os.listdir('/proc'))), "
        "os.getuid() == 0])"
    )
    assert result.output == b"[False, False, False, ['1', '2'], False]"


def test_a_home_inside_a_folder_that_is_shown_stays_hidden(monkeypatch):
    with sandbox.staged([("home/key", b"planted")]) as folder:
        monkeypatch.setenv("EMMA_HOME", str(folder / "home"))
        assert run("say(os.listdir('home'))", folders={"/code": folder}).output == b"[]"


def test_a_named_environment_is_used_and_what_lies_beside_it_is_not_shown(tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=True)
    (tmp_path / "key").write_text("planted")
    (next(tmp_path.glob("lib/*/site-packages")) / "My_Package-1.2.dist-info").mkdir()
    monkeypatch.setenv("EMMA_CODE_PYTHON", str(tmp_path / "bin" / "python"))
    named = sandbox.environments()[0]
    assert named.packages() == ("my-package==1.2",)
    script = f"{START}say([sys.prefix, os.path.exists(sys.prefix + '/key')])"
    result = sandbox.run(["-c", script, OUTPUT], SMALL, environment=named)
    assert result.output.decode() == str([str(tmp_path), False])


def test_it_cannot_reach_a_listener_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = run(f"import socket; socket.create_connection({listener.getsockname()}, 1)")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "ConnectionRefusedError" in result.log


def test_two_runs_at_once_each_have_their_own_limit_on_processes():
    with ThreadPoolExecutor() as pool:
        assert [each.output for each in pool.map(run, [FORK, FORK])] == [b"19", b"19"]


def test_a_run_knows_if_a_hidden_run_came_and_went_beside_it():
    saw_one = watch_for_hidden_runs()
    assert not run("say(1)").beside_hidden
    assert not saw_one()
    run("say(1)", hidden=True)
    assert saw_one()


def test_memory_is_added_up_over_processes():
    script = "os.fork(); os.fork(); held = b'x' * (30 << 20); time.sleep(3); say('all')"
    assert run(script).failure is FailureKind.MEMORY


def test_memory_that_forked_processes_share_counts_once():
    assert not run(
        "held = b'x' * (30 << 20); os.fork(); os.fork(); time.sleep(0.2); say(1)"
    ).failure


def test_memory_counts_after_the_first_thread_has_ended():
    script = """
import ctypes, threading
def hold(): time.sleep(0.1); held = b'x' * (70 << 20); time.sleep(3); os._exit(0)
threading.Thread(target=hold).start()
ctypes.CDLL(None).pthread_exit(0)
"""
    assert run(script).failure is FailureKind.MEMORY


def test_it_gives_way_to_the_server_and_is_seldom_looked_at(monkeypatch):
    monkeypatch.setattr(usage, "look", look := Mock(wraps=usage.look))
    started = time.monotonic()
    script = "time.sleep(0.4); say(os.nice(0)); os.system('cat /proc/self/autogroup')"
    result = run(script, Limits(memory_bytes=2**40))
    assert look.call_count <= 2 + 5 * (time.monotonic() - started)
    assert int(result.output) == min(os.nice(0) + 4, 19)
    assert result.log.endswith("nice 4\n") == Path("/proc/self/autogroup").exists()


def test_files_count_as_memory():
    script = "open('/dev/shm/a', 'wb').writelines([bytes(1 << 20)] * 40); time.sleep(3)"
    assert run(script, Limits(memory_bytes=32 * MIB)).failure is FailureKind.MEMORY


def test_memory_that_could_not_be_counted_is_refused():
    script = """
import mmap
def works(make):
    try: return bool(make())
    except OSError: return False
zero = os.open('/dev/zero', os.O_RDWR)
ways = lambda: os.memfd_create('a'), lambda: mmap.mmap(-1, 4096), lambda: mmap.mmap(zero, 4096)
say(list(map(works, ways)))
"""
    assert run(script).output == b"[False, False, False]"


@pytest.mark.parametrize("place", ["/tmp/a", "/dev/shm/a", "/dev/a", "/a"])
def test_it_cannot_fill_the_disk(place):
    result = run(f"open({place!r}, 'wb').writelines([bytes(1 << 20)] * 32); say('all')")
    assert result.failure is FailureKind.ERROR
    assert "No space left" in result.log or "Read-only" in result.log


@pytest.mark.parametrize(
    "script", ["time.sleep(5)", "os.close(1); os.close(2); time.sleep(5)", "sum(range(10**8))"]
)
def test_it_is_stopped_at_its_time_limit(script):
    assert run(script, Limits(seconds=0.05)).failure is FailureKind.TIME


def test_only_the_end_of_a_long_log_is_kept():
    result = run("print('x' * 3_000_000); 1 / 0")
    assert len(result.log) == SMALL.log_bytes
    assert result.log.endswith("ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize(
    "script",
    [
        "pass",
        "os.symlink({planted!r}, OUT)",
        "os.mkfifo(OUT)",
        "os.mkdir(OUT)",
        "open(OUT, 'w').truncate(2 << 20)",
    ],
)
def test_only_a_plain_file_within_the_limit_is_an_output(script, tmp_path):
    (tmp_path / "key").write_text("planted")
    result = run(script.format(planted=str(tmp_path / "key")))
    assert (result.failure, result.output) == (FailureKind.OUTPUT, b"")


def test_nothing_outlives_its_run():
    mark = uuid.uuid4().hex
    assert not run(f"say(1) if os.fork() else (os.setsid(), time.sleep(5))  # {mark}").failure
    assert not running(mark)


def test_a_run_dies_with_its_parent():
    mark = uuid.uuid4().hex
    script = (
        "import os; from emma import sandbox as s\n"
        "code = 'import time; print(); time.sleep(8) #' + os.environ['MARK']\n"
        "with s.started(['-c', code], s.Limits(), s.own_environment()) as box:\n"
        "    print(box.process.stdout.readline(), flush=True); box.process.wait()"
    )
    command, variables = [sys.executable, "-c", script], os.environ | {"MARK": mark}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert running(mark)
        parent.kill()
    deadline = time.monotonic() + 4
    while running(mark) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not running(mark)


def test_without_bubblewrap_nothing_runs_and_the_remedy_is_given(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with pytest.raises(RunnerUnavailable, match="apt install bubblewrap"):
        run(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()
