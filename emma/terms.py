"""A release's rules: `Terms` are fixed by the seal, and a `Policy` can change if that is logged."""

import math
from enum import IntEnum, StrEnum

from emma.errors import BadInput
from emma.spec import Spec
from emma.values import Value

# A worker gives up on a job after an hour, and a run may take four times this on the clock.
MOST_RUN_SECONDS = 500
LEAST_RUN_MIB, MOST_RUN_MIB = 64, 16_384

RANKING_LOOKS = 5  # for each team, unless the release is sealed with another number


class Policy(Value, frozen=True):
    """What each team may spend on one release. `None` lifts a limit."""

    per_day: int | None = 5
    budget: int | None = 100
    ranking_looks: int = RANKING_LOOKS

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if (limit := getattr(self, name)) is not None and limit < 1:
                raise BadInput(f"{name} must be at least 1, not {limit}.")


class Part(IntEnum):
    FEEDBACK = 0
    RANKING = 1
    RESERVE = 2
    GAP = 3  # rows between the parts of a split by time; never scored


# In the organiser's own split, a row has its `Part` or this mark: feedback or ranking, at random.
PUBLIC = 4


class SplitPlan(Value, frozen=True):
    """The share of rows in each part. Zero drops a part, except that the reserve must stay."""

    feedback: float = 0.25
    ranking: float = 0.25
    reserve: float = 0.5
    by_time: bool = False
    gap: float = 0.0  # in the unit of Labels.times
    by_column: bool = False  # the organiser chose the parts, and these shares follow from that

    def __post_init__(self) -> None:
        shares = (self.feedback, self.ranking, self.reserve)
        if min(shares) < 0 or self.reserve <= 0 or not math.isclose(sum(shares), 1):
            raise BadInput("The three shares must add up to 100%, with some rows in the reserve.")
        if not 0 <= self.gap < math.inf:
            raise BadInput("The gap between the parts must be zero or more.")


class Track(StrEnum):
    PREDICTIONS = "predictions"  # the inputs are published
    MODELS = "models"  # the inputs stay in custody, where ONNX models are run on them
    CODE = "code"  # the inputs stay in custody, where Python code is run on them

    @property
    def runs_uploads(self) -> bool:
        return self is not Track.PREDICTIONS


class CodeTerms(Value, frozen=True):
    """What a run of a team's code may use. The custodian adds its Python when it seals."""

    seconds: float = 120  # of processor time
    memory_mib: int = 2048
    python: str = ""
    packages: tuple[str, ...] = ()  # each as `name==version`

    @property
    def requirements(self) -> str:
        return "".join(f"{line}\n" for line in (f"# Python {self.python}", *self.packages))


class ShipRule(Value, frozen=True):
    """Ship if the test score is at least as good as the threshold."""

    threshold: float
    whole_interval: bool = False  # the worse end of the 95% interval must clear it too


class Terms(Value, frozen=True):
    spec: Spec
    split: SplitPlan = SplitPlan()
    ranking_looks: int = RANKING_LOOKS
    track: Track = Track.PREDICTIONS
    ship_rule: ShipRule | None = None
    pass_or_fail: bool = False  # only the rule's verdict ever leaves custody
    code: CodeTerms | None = None  # on the code track
    shares_entries: bool = False  # after close, the organiser may have each final entry's file

    def __post_init__(self) -> None:
        if self.pass_or_fail and (self.ship_rule is None or self.split.reserve < 1):
            raise BadInput("Pass-or-fail needs a ship rule, and every row in the reserve.")
        if self.track is Track.CODE and self.split.by_time:
            raise BadInput(
                "Code is given many rows at once, so with a split by time it would see the future. "
                "Take ONNX models, which are run on one row at a time."
            )
        if self.track is Track.CODE and self.split.reserve == 1:
            raise BadInput("Code is first run outside the reserve, so keep some feedback rows.")
