"""Reads a labelled file into a `Dataset`, for the first release and for each later one."""

from msgspec.structs import replace

from apps.benchmarks.custody import embedded, files, public_name
from apps.benchmarks.models import Benchmark, Custody, Release
from emma.answers import type_named
from emma.custody.statements import SCORER_FILE
from emma.data import Dataset
from emma.errors import BadInput
from emma.formats.corrected import sealed_plan
from emma.formats.files import read_dataset
from emma.formats.plan import LabelPlan, TaskPlan
from emma.spec import SCORER, Scorer, Spec
from emma.values import from_json


def read_new_rows(benchmark: Benchmark, raw: bytes, scorer: Scorer | None = None) -> Dataset:
    """Read the next release's rows, using the columns and classes of the last sealed one.

    A given `scorer` replaces that release's scorer or, if it had none, the metric of every task.
    """
    sealed = benchmark.releases.filter(sealed__isnull=False).first()
    if sealed is None:
        raise BadInput("This benchmark has no sealed release to take its tasks from.")
    plan, had = plan_of(sealed), sealed.terms.spec.scorer
    if scorer:
        tasks = (
            replace(task, metric=SCORER, scorer=scorer, options=_of_answers(task))
            if task.scorer or not had
            else task
            for task in plan.tasks
        )
        plan = replace(plan, tasks=tuple(tasks))
    return read_dataset(raw, plan)


def _of_answers(task: TaskPlan) -> tuple[tuple[str, str], ...]:
    """Return the options that a task keeps when it gets a new scorer.

    A task that had a built-in metric keeps only the options of its answer type.
    """
    kept = {option.name for option in type_named(task.answer or "").options}
    return tuple(pair for pair in task.options if task.scorer or pair[0] in kept)


def plan_of(release: Release) -> LabelPlan:
    """Return the plan for reading another labelled file with this release's tasks and columns."""
    stored = release.benchmark.label_plan
    return sealed_plan(_spec_to_run(release), from_json(stored, LabelPlan) if stored else None)


def _spec_to_run(release: Release) -> Spec:
    """Return the release's spec, with its scorer's source code if it is under operator custody.

    A co-steward's scorer is left out, because only operators may put code on this server.
    """
    spec = release.terms.spec
    if not spec.scorer or release.custody != Custody.OPERATOR:
        return spec
    if release.opened_at:  # much quicker than the vault
        return spec.with_source(files.read(public_name(release, SCORER_FILE)).decode())
    return embedded().vault(release.seal).terms.spec
