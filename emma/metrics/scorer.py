"""The organiser's scorer: an uploaded file, which is only ever run in the sandbox.

Each run is a new sandbox that is given one part's rows. From a run on real labels only numbers are
read, and what it printed is dropped.
"""

import hashlib
import pickle
import re
from collections.abc import Sequence
from functools import lru_cache
from importlib import resources
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from emma import sandbox
from emma.data import Array
from emma.errors import BadInput, BadScorer, Problem, TooLarge
from emma.metrics.calling import Data
from emma.metrics.own import OwnMetric
from emma.metrics.real_answers import made_up
from emma.sandbox import FailureKind, Limits, RunnerUnavailable
from emma.spec import SCORER, Declared, Scorer, Trial

T = TypeVar("T")

MOST_BYTES = 100_000
LIMITS = Limits(seconds=60)
TRIAL_LIMITS = Limits(seconds=15, output_bytes=100_000)

# These make an editor or a terminal show other code than that which runs.
_MISLEADING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x85\u2028-\u202e\u2066-\u2069]|\r(?!\n)")
_FAILED = {
    FailureKind.TIME: f"It took more than {TRIAL_LIMITS.seconds:g} seconds.",
    FailureKind.MEMORY: "It ran out of memory.",
}


def read_scorer(raw: bytes) -> Scorer:
    """Load the file in the sandbox, with no labels at all, and note what it declares."""
    if len(raw) > MOST_BYTES:
        raise TooLarge(f"A scorer may have at most {MOST_BYTES:,} bytes, so that it can be read.")
    try:
        source = raw.decode()
    except UnicodeDecodeError:
        raise BadInput("A scorer is one Python file, saved as UTF-8.") from None
    if found := _MISLEADING.search(source):
        line = source.count("\n", 0, found.start()) + 1
        raise BadInput(f"Line {line} has the control character {found[0]!a}. Take it out.")
    declared = _declared(source)
    declared = replace(declared, title=" ".join(declared.title.split())[:60] or "Score")
    scorer = Scorer(hashlib.sha256(raw).hexdigest(), declared, source=source)
    Uploaded(scorer)  # refuses an answer type that EMMA lacks
    return scorer


def why_it_cannot_run(scorer: Scorer) -> str | None:
    """Return why the scorer cannot run here, or None if it can.

    This reads no label, so a failure costs no team an attempt.
    """
    if hashlib.sha256(scorer.source.encode()).hexdigest() != scorer.sha256:
        return "The scorer's file is not the one that was sealed."
    try:
        _require_sandbox()
        _declared(scorer.source)
    except BadInput as error:
        return " ".join(str(error).split())
    return None


class Uploaded(OwnMetric):
    def __init__(self, scorer: Scorer) -> None:
        super().__init__(SCORER, scorer.declared, f"sha256:{scorer.sha256}")
        self._scorer = scorer

    def _try_out(self, names: tuple[str, ...]) -> Trial:
        return self._scorer.trial or _trial(self._scorer.source, self.kind, names)

    def _numbers(self, data: Data, blocks: Array | None) -> Array | None:
        if not (source := self._scorer.source):
            raise RunnerUnavailable("Only the custodian has the scorer's code.")
        limits = replace(LIMITS, output_bytes=8 * (len(data["labels"]) + 1))
        arguments = self._declared.extras, data, blocks
        result = _run(source, "measure", arguments, limits, hidden=True)
        if not result.failure and len(result.output) % 8 == 0:
            return np.frombuffer(result.output, "<f8")
        try:
            _ask(source, "declarations", (), Declared)
        except BadInput:  # as when a package was removed, which is no fault of the predictions
            _declared.cache_clear()
            raise RunnerUnavailable("The scorer no longer loads on this machine.") from None
        return None


@lru_cache(32)
def _declared(source: str) -> Declared:
    return _ask(source, "declarations", (), Declared)


@lru_cache(32)
def _trial(source: str, kind: str, names: tuple[str, ...]) -> Trial:
    return _ask(source, "try_out", (*made_up(kind, names), list(names)), Trial)


def _ask(source: str, action: str, arguments: Sequence[object], kind: type[T]) -> T:
    """Run one of the scorer's checks in the sandbox, and return the result or raise `BadScorer`.

    The scorer is given nothing secret, so that its errors can be shown.
    """
    _require_sandbox()
    result = _run(source, action, arguments, TRIAL_LIMITS, hidden=False)
    cause = _FAILED.get(result.failure or FailureKind.ERROR, "It stopped without a result.")
    try:
        said: dict[str, Any] = msgspec.json.decode(result.output, type=dict)
        if "error" not in said:
            return msgspec.convert(said.get("found"), kind)
        cause = str(said["error"])[:2000]
    except (ValueError, RecursionError):
        pass
    if result.beside_hidden:  # which could have signalled to it
        cause = "Its error is withheld, since secret data was in use meanwhile. Try again."
    stage = "fails on made-up labels" if arguments else "cannot be used"
    raise BadScorer([Problem(f"The scorer {stage}.", cause)])


def _require_sandbox() -> None:
    if cause := sandbox.why_unavailable():
        remedy = f"{cause.rstrip('.')}. On macOS or Windows, use a Linux virtual machine or WSL 2."
        raise BadScorer([Problem("A scorer runs only in the sandbox.", remedy)])


def _run(
    source: str, action: str, arguments: Sequence[object], limits: Limits, *, hidden: bool
) -> sandbox.Result:
    program = (resources.files("emma.metrics") / "calling.py").read_bytes()
    job = pickle.dumps((source, action, arguments))  # only ever into the sandbox, and never out
    with sandbox.staged([("calling.py", program), ("job", job)]) as folder:
        command = ["calling.py", "job", sandbox.OUTPUT]
        return sandbox.run(command, limits, folders={"/scorer": folder}, hidden=hidden)
