"""What a benchmark asks for. All of it is public."""

from enum import StrEnum

from emma.values import Value

# The name of the only task of a benchmark that has one.
SOLE_TASK = "label"


class TaskKind(StrEnum):
    CLASS = "class"
    PROBABILITY = "probability"
    NUMBER = "number"


class Numerals(StrEnum):
    """The numbers that could be a right answer."""

    ANY = "any"
    WHOLE = "whole"
    NONE = "none"


class Task(Value, frozen=True):
    name: str
    kind: TaskKind
    metric: str
    # Empty for a number, and for a class task whose answers are open (exact match).
    # The last class of a binary probability task is the positive one.
    classes: tuple[str, ...] = ()
    weight: float = 1.0
    # Open answers only: the labels tell `a` from `A` or `1.1` from `1.10`, so answers do too.
    verbatim: bool = False
    # Open answers only: lets the format check tell answers from probabilities or class codes.
    numerals: Numerals = Numerals.ANY

    @property
    def has_open_answers(self) -> bool:
        return self.kind is TaskKind.CLASS and not self.classes


class Spec(Value, frozen=True):
    tasks: tuple[Task, ...]
    environments: tuple[str, ...] = ()
    # Rows that the labelled file marks as ignored. Predictions may hold that many unknown ids.
    ignored_rows: int = 0

    @property
    def is_aggregate(self) -> bool:
        """Whether the score is a weighted mean of skills rather than one metric."""
        return len(self.tasks) > 1 or len(self.environments) > 1
