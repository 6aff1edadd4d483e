"""Reads a labelled file into a `Dataset`, for the first release and for each later one."""

from apps.benchmarks.models import Benchmark, Release
from emma.advice.inputs import merge_hidden_inputs, merge_inputs
from emma.data import Dataset
from emma.errors import BadInput
from emma.formats.corrected import sealed_plan
from emma.formats.files import read_dataset
from emma.formats.plan import LabelPlan
from emma.terms import Track
from emma.values import from_json


def read_new_rows(benchmark: Benchmark, raw: bytes) -> Dataset:
    """Read the next release's rows, using the columns and classes of the last sealed one."""
    sealed = benchmark.releases.filter(sealed__isnull=False).first()
    if sealed is None:
        raise BadInput("This benchmark has no sealed release to take its tasks from.")
    return read_dataset(raw, plan_of(sealed))


def plan_of(release: Release) -> LabelPlan:
    """How to read another labelled file as this release's tasks."""
    stored = release.benchmark.label_plan
    return sealed_plan(release.terms.spec, from_json(stored, LabelPlan) if stored else None)


def with_inputs(
    dataset: Dataset, plan: LabelPlan, track: Track, name: str, raw: bytes
) -> tuple[Dataset, dict[str, bytes]]:
    """Join a table of inputs to the dataset, or return any other file as a download."""
    if track is Track.CODE:
        return merge_hidden_inputs(dataset, plan, name, raw), {}
    if track is Track.MODELS:
        raise BadInput("A benchmark that takes models publishes no inputs. Name feature columns.")
    merged = merge_inputs(dataset, plan, name, raw)
    return (dataset, {name: raw}) if merged is None else (merged, {})
