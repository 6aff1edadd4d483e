"""What the sandbox adds to a run: the same script bare and confined, in turns."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from emma import sandbox

SCRIPT = b"import sys; open(sys.argv[1], 'w').write('id,prediction')"
ROUNDS = 60


def bare():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "predict.py").write_bytes(SCRIPT)
        subprocess.run([sys.executable, "predict.py", "out"], cwd=folder, check=True, env={})
        return Path(folder, "out").read_bytes()


def confined():
    with sandbox.staged([("predict.py", SCRIPT)]) as folder:
        arguments = ["predict.py", sandbox.OUTPUT]
        folders = {"/code": folder}
        return sandbox.run(arguments, sandbox.Limits(), folders=folders, in_copy=True).output


def milliseconds(run):
    started = time.perf_counter()
    assert run() == b"id,prediction"
    return 1000 * (time.perf_counter() - started)


if __name__ == "__main__":
    first = milliseconds(confined)
    pairs = [(milliseconds(bare), milliseconds(confined)) for _ in range(ROUNDS)]
    medians = [statistics.median(each) for each in zip(*pairs, strict=True)]
    added = sorted(inside - outside for outside, inside in pairs)
    print("Medians: {:.0f} ms bare, {:.0f} ms in the sandbox.".format(*medians))
    print(f"Added: {statistics.median(added):.0f} ms, and {added[-ROUNDS // 10]:.0f} ms at p90.")
    print(f"A process's first run, which also tries the sandbox out: {first:.0f} ms.")
