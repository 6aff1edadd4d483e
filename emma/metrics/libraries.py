"""Records the libraries that a metric takes its definition from, and notices when they change.

A release may stay open for years, so it must outlive an upgrade. Another version is accepted if it
gives the metric's example the score that was sealed, and each result then names that version.
"""

from functools import cache
from importlib import metadata

from msgspec.structs import replace

from emma.errors import BadInput
from emma.metrics.base import Metric
from emma.spec import Task


def installed(metric: Metric) -> tuple[str, ...]:
    """Each library of the metric as `name==version`. If one is missing, say how to install it."""
    try:
        return tuple(f"{name}=={_version(name)}" for name in metric.libraries)
    except metadata.PackageNotFoundError as missing:
        remedy = f"emma[{metric.extra}]" if metric.extra else missing.name
        raise BadInput(
            f"The metric `{metric.name}` needs {missing.name}. Run `pip install '{remedy}'`."
        ) from None


def with_libraries(task: Task, metric: Metric) -> Task:
    libraries = installed(metric) or tuple(metric.tested_against)
    return replace(task, libraries=libraries, example_score=_example_score(metric))


def incompatibility(task: Task, metric: Metric) -> str | None:
    """Why the installed libraries cannot stand in for the sealed ones, if they cannot."""
    try:
        found = installed(metric)
    except BadInput as missing:
        return str(missing)
    try:
        if found in (task.libraries, ()) or "" != _example_score(metric) == task.example_score:
            return None
    except Exception:  # another version may raise anything
        pass
    return (
        f"{' and '.join(found)} may score `{task.metric}` otherwise than the sealed version does. "
        f"Run `pip install {' '.join(task.libraries)}`, and restart."
    )


@cache
def _version(name: str) -> str:
    return metadata.version(name)


def _example_score(metric: Metric) -> str:
    if (example := metric.example()) is None:
        return ""
    measured = metric.measure(metric.prepare(example[0]), example[1])
    return f"{measured.score:.9g}" if measured else ""
