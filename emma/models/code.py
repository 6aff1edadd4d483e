"""Runs a team's code in the sandbox. What it prints is shown only for a run on public inputs."""

import hashlib
import mmap
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from emma import sandbox
from emma.data import Predictions
from emma.errors import BadInput, Problem
from emma.formats.folders import read_zip
from emma.formats.predictions import read_prediction_file
from emma.models.inputs import Inputs
from emma.models.limits import ModelFailed, wait_for_a_round_time
from emma.problems import listing, printable, refusal
from emma.sandbox import MIB, FailureKind, RunnerUnavailable
from emma.spec import Spec
from emma.stats.figures import Figure
from emma.terms import CodeTerms

SCRIPT = "predict.py"
MOST_FILES = 10_000
PRACTICE_SECONDS = 20  # someone waits for the answer, in a browser or a terminal
_MAY_SKIP = "If it would do better on the real inputs, submit it without a practice run."
_WITHHELD = (
    "Its output is withheld, since held-out inputs were being run on this machine at the same "
    "time. Try again later, or use `emma check` at home."
)


@dataclass(frozen=True)
class Practice:
    """A practice run that went well."""

    summary: str
    output: str = ""  # what the code printed
    is_withheld: bool = False
    predictions: Predictions | None = field(default=None, repr=False)
    figure: Figure | None = None  # its score, where the practice rows have labels


class PracticeFailed(BadInput):
    def __init__(self, problems: tuple[Problem, ...], output: str) -> None:
        super().__init__(problems)
        self.output = output

    def __str__(self) -> str:
        return f"{self.output}\n{super().__str__()}".strip()


def with_environment(terms: CodeTerms) -> CodeTerms:
    """The terms to seal: with the Python and the packages that this machine offers to code."""
    environment = sandbox.environments()[0]
    sandbox.require(environment)
    return replace(terms, python=environment.version, packages=environment.packages())


def read_code(raw: bytes) -> dict[str, bytes]:
    """Return the files of a submitted zip, or raise `BadInput`."""
    files = read_zip(raw, MOST_FILES)
    # Zipping a folder from outside it puts everything one level down.
    tops = {path.partition("/")[0] for path in files if not path.startswith(".")}
    if len(tops) == 1 and f"{(top := f'{tops.pop()}/')}{SCRIPT}" in files:
        files = {path.removeprefix(top): files[path] for path in files if path.startswith(top)}
    if SCRIPT not in files:
        holds = f" It holds {listing(sorted(files), len(files))}." if files else ""
        raise refusal(f"The zip has no `{SCRIPT}` at its top.{holds}", "Add it, or move it there.")
    return files


def practise(raw: bytes, terms: CodeTerms, spec: Spec, inputs: Inputs | None) -> Practice:
    """Run the code on public inputs, or raise `BadInput` with all that went wrong."""
    files = read_code(raw)
    named = f"The zip's SHA-256 is {hashlib.sha256(raw).hexdigest()}."
    if inputs is None:
        return Practice(f"{SCRIPT} was not run, as no practice inputs are published. {named}")
    environment, lacking = _nearest_environment(terms)
    terms = replace(terms, seconds=min(terms.seconds, PRACTICE_SECONDS))
    started, where = time.monotonic(), f"on {inputs.described}"
    result = _run(files, terms, inputs, environment, hidden=False)
    output = printable(result.log, keep="\n\t").rstrip()
    notes = [f"This machine lacks the sealed {listing(lacking, len(lacking))}."] * bool(lacking)
    faults, details, read_as = list[Problem](), list[Problem](), []
    predictions = None
    if result.failure:
        faults.append(_explained(result.failure, terms, where))
    else:
        try:
            file = read_prediction_file(result.output, spec, inputs.ids)
            read_as, predictions = [file.read_as], file.predictions
        except BadInput as error:
            faults.append(Problem(f"What {SCRIPT} wrote {where} cannot be used."))
            details += error.problems
    if result.beside_hidden:
        output, details, read_as, notes = "", [], [], [_WITHHELD, *notes]
        predictions = None
        wait_for_a_round_time(started)
    if faults:
        raise PracticeFailed((*faults, *details, *map(Problem, notes)), output)
    summary = " ".join([f"{SCRIPT} ran {where}.", *read_as, *notes, named])
    return Practice(summary, output, result.beside_hidden, predictions)


def run_code(raw: bytes, terms: CodeTerms, spec: Spec, inputs: Inputs) -> Predictions:
    """Run the code on held-out inputs, or raise `ModelFailed`, which holds only a category."""
    outcome = _outcome(raw, terms, spec, inputs)
    if isinstance(outcome, FailureKind):
        raise ModelFailed(outcome)  # outside any handler, so that no chained error leaks data
    return outcome


def _outcome(raw: bytes, terms: CodeTerms, spec: Spec, inputs: Inputs) -> Predictions | FailureKind:
    environment, lacking = _nearest_environment(terms)
    if lacking:
        raise RunnerUnavailable(
            f"No Python here has the sealed {listing(lacking, len(lacking))}. Install the "
            "release's requirements.txt in an environment, and add it to EMMA_CODE_PYTHON."
        )
    try:
        files = read_code(raw)
    except BadInput:  # a co-steward has only the server's word that it was checked
        return FailureKind.ERROR
    result = _run(files, terms, inputs, environment, hidden=True)
    try:
        return result.failure or read_prediction_file(result.output, spec, inputs.ids).predictions
    except Exception:  # whatever an output provokes must not pass for the server's fault
        return FailureKind.OUTPUT


def _run(
    files: Mapping[str, bytes],
    terms: CodeTerms,
    inputs: Inputs,
    environment: sandbox.Environment,
    *,
    hidden: bool,
) -> sandbox.Result:
    # Its copy of its own files takes nothing from its limits. Each file fills whole pages.
    copy = sum(len(raw) + 2 * mmap.PAGESIZE for raw in files.values())
    limits = sandbox.Limits(terms.seconds, terms.memory_mib * MIB + copy)
    with sandbox.staged(files.items()) as code, sandbox.staged(inputs.files.items()) as given:
        return sandbox.run(
            [SCRIPT, "/inputs", sandbox.OUTPUT],
            replace(limits, disk_bytes=limits.disk_bytes + copy),
            folders={"/code": code, "/inputs": given},
            environment=environment,
            hidden=hidden,
            in_copy=True,
        )


def _nearest_environment(terms: CodeTerms) -> tuple[sandbox.Environment, list[str]]:
    """The environment that is most like the sealed one, and what it lacks of that."""

    def lacking(environment: sandbox.Environment) -> list[str]:
        has = {f"Python {environment.version}", *environment.packages()}
        return [each for each in (f"Python {terms.python}", *terms.packages) if each not in has]

    found = ((environment, lacking(environment)) for environment in sandbox.environments())
    return min(found, key=lambda pair: len(pair[1]))


def _explained(failure: FailureKind, terms: CodeTerms, where: str) -> Problem:
    match failure:
        case FailureKind.TIME:
            cause = f"did not finish {where} in a practice run's {terms.seconds:g} s."
        case FailureKind.MEMORY:
            cause = f"used more than {terms.memory_mib:,} MiB of memory {where}."
        case FailureKind.ERROR:
            cause = f"stopped with an error {where}."
        case FailureKind.OUTPUT:
            most = sandbox.Limits().output_bytes // MIB
            return Problem(
                f"{SCRIPT} wrote no plain file of at most {most} MiB to OUTPUT.",
                f"It is run as `python {SCRIPT} INPUTS OUTPUT`: write to the second path.",
            )
    return Problem(f"{SCRIPT} {cause}", _MAY_SKIP)
