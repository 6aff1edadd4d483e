"""Runs Python code that nobody vouches for, in bubblewrap. docs/sandbox.md says what that stops.

    result = run(["/code/main.py", OUTPUT], Limits(seconds=10), folders={"/code": folder})

`result.failure` says why it did not finish, `result.output` is the file that it wrote to `OUTPUT`,
and `result.log` is what it printed. Both came from the code, so neither is to be trusted.
Pass `hidden=True` when it is given secret data, and show nobody the log of a run that has
`result.beside_hidden`.
"""

from emma.sandbox.bubblewrap import OUTPUT, require, started, why_unavailable
from emma.sandbox.environments import Environment, environment_of, environments, own_environment
from emma.sandbox.limits import MIB, WALL_FACTOR, FailureKind, Limits, RunnerUnavailable
from emma.sandbox.running import Result, run, staged

__all__ = [
    "MIB",
    "OUTPUT",
    "WALL_FACTOR",
    "Environment",
    "FailureKind",
    "Limits",
    "Result",
    "RunnerUnavailable",
    "environment_of",
    "environments",
    "own_environment",
    "require",
    "run",
    "staged",
    "started",
    "why_unavailable",
]
