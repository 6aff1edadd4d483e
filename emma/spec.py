"""What a benchmark asks for. All of it is public."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import asdict, replace

from emma.values import Value

# The name of the only task of a benchmark that has one.
SOLE_TASK = "label"
# The name of the metric that is the organiser's own file.
SCORER = "scorer"
MAX_CLASSES = 1_000
# A standard error squares a squared error; summed over every row, that stays far below 1e308.
MAX_MAGNITUDE = 1e30


class TaskKind(StrEnum):
    """The stored names of three answer types. `emma.answers` lists them all."""

    CLASS = "class"
    PROBABILITY = "probability"
    NUMBER = "number"


class Numerals(StrEnum):
    """Which numbers could be a right answer to a task: any, only whole ones, or none."""

    ANY = "any"
    WHOLE = "whole"
    NONE = "none"


class Option(NamedTuple):
    """A choice that an answer type or a metric offers, and that is sealed with the task."""

    name: str
    label: str
    choices: Mapping[str, str]  # each value, and what it means


class Declared(Value, frozen=True):
    """What a user's own metric function declares: its answer type, direction, range and so on."""

    answer: str
    higher_is_better: bool
    title: str = ""
    low: float | None = None
    high: float | None = None
    extras: tuple[str, ...] = ()  # the arguments that it takes after labels and predictions


class Trial(Value, frozen=True):
    """How a user's own metric function scored perfect and half-wrong answers to made-up labels."""

    perfect: float
    half_wrong: float
    by_row: bool = False  # it returns a value for each row
    in_label_units: bool = False


class Scorer(Value, frozen=True):
    """The organiser's own metric, as one Python file."""

    sha256: str
    declared: Declared
    trial: Trial | None = None  # once its task's classes are known
    # It is in the vault but not in the log, where a name in a comment could never be erased.
    source: str = ""


class Secondary(Value, frozen=True):
    """A metric that is shown beside the ranked one. Its fields are those of `Task`."""

    kind: str
    metric: str
    metric_identity: str = ""
    libraries: tuple[str, ...] = ()
    example_score: str = ""


class Task(Value, frozen=True):
    name: str
    kind: str  # the name of its answer type
    metric: str
    # If there are classes, each label is an index into them. The last of two is the positive one.
    classes: tuple[str, ...] = ()
    weight: float = 1.0
    # Open answers only: `a` is not `A`, and `1.1` is not `1.10`.
    verbatim: bool = False
    # Open answers only: lets the format check tell answers from probabilities or class codes.
    numerals: Numerals = Numerals.ANY
    # Open answers only: the ways of writing a number that many of the labels use.
    notations: tuple[str, ...] = ()
    # An answer that is none of the classes counts as wrong, and is not refused.
    accepts_unknown: bool = False
    # The names that answers are made of, such as the types of span, where there are few enough.
    vocabulary: tuple[str, ...] = ()
    # The characters that part the members of a list.
    separators: str = ""
    # The name and the chosen value of each `Option`.
    options: tuple[tuple[str, str], ...] = ()
    # Tells a plug-in metric's code from any other. Empty for a built-in metric.
    metric_identity: str = ""
    # The libraries that define the metric, as `name==version`, and their score for its example.
    libraries: tuple[str, ...] = ()
    example_score: str = ""
    also: tuple[Secondary, ...] = ()
    scorer: Scorer | None = None

    @property
    def secondary(self) -> tuple["Task", ...]:
        """This task as each of its secondary metrics scores it."""
        return tuple(replace(self, also=(), scorer=None, **asdict(each)) for each in self.also)

    def option(self, name: str) -> str | None:
        return dict(self.options).get(name)

    def with_option(self, name: str, value: str) -> "Task":
        return replace(self, options=tuple(sorted((dict(self.options) | {name: value}).items())))


class Spec(Value, frozen=True):
    tasks: tuple[Task, ...]
    environments: tuple[str, ...] = ()
    # Rows that the labelled file marks as ignored. Predictions may hold that many unknown ids.
    ignored_rows: int = 0
    # The labelled file had no ids, so its rows are published in its own order.
    keeps_order: bool = False
    # Each row counts by a weight, which is sealed with its label.
    weighted: bool = False
    # The tasks share a metric, and the score is its mean. Otherwise it is the mean skill.
    plain_mean: bool = False

    @property
    def scorer(self) -> Scorer | None:
        """The organiser's own metric. The tasks that have one share its file."""
        return next((task.scorer for task in self.tasks if task.scorer), None)

    def with_source(self, source: str) -> "Spec":
        """Return a copy with `source` as the scorer's code. The log holds only the code's hash."""
        tasks = (
            replace(t, scorer=t.scorer and replace(t.scorer, source=source)) for t in self.tasks
        )
        return replace(self, tasks=tuple(tasks))

    @property
    def is_aggregate(self) -> bool:
        """Whether the score is a mean over tasks or environments."""
        return len(self.tasks) > 1 or len(self.environments) > 1

    @property
    def is_mean_skill(self) -> bool:
        """Whether the score is on the scale of skill, and not on that of one metric."""
        return self.is_aggregate and not self.plain_mean

    @property
    def secondary(self) -> dict[str, "Spec"]:
        """A spec for each secondary metric, by name: the plain mean over the tasks that have it."""
        found: dict[str, list[Task]] = {}
        for task in (each for ranked in self.tasks for each in ranked.secondary):
            found.setdefault(task.metric, []).append(task)
        return {
            name: replace(self, tasks=tuple(tasks), plain_mean=True)
            for name, tasks in found.items()
        }
