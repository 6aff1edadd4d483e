"""Flags teams that may be copying or acting as one. Only the operator and co-steward are told.

Each rule raises one flag when a group forms, and another only when it has doubled. So a starter
notebook sent by a thousand teams raises a handful of flags.
"""

from datetime import datetime, timedelta

import numpy as np

from emma.data import Array, Predictions
from emma.guard.distance import SHARE_OF_ROWS
from emma.guard.sketches import BITS, LAYOUT, bits_apart, cells_apart, sketch
from emma.metrics import metric_of
from emma.spec import Spec
from emma.stats.figures import Figure
from emma.values import Value

SHARE_OF_ERRORS = 0.1  # seeds of one recipe differ in four times as many rows
FEWEST_CELLS = 2  # with a smaller radius, two honest models can agree by both being right
UNSCORED_ERROR = 0.1
NO_SKILL = 0.9
NEW_FOR, SWARM = timedelta(days=1), 5
BURST_WITHIN, BURST = timedelta(hours=1), 10
MOST_NAMED = 20


class Concern(Value, frozen=True):
    kind: str  # "near_copy", "swarm" or "burst"
    detail: str
    teams: tuple[str, ...]  # the sender first
    attempts: tuple[str, ...] = ()  # the other teams', nearest first
    evidence: dict[str, float | int | str] = {}


class SimilarityIndex:
    """The sketches of one release. Ask for the `concerns` about an attempt, then `add` it."""

    def __init__(self, spec: Spec, secret: bytes) -> None:
        self._spec, self._secret = spec, secret
        self._attempts: list[str] = []
        self._teams: dict[str, int] = {}
        self._first_seen: list[float] = []  # by team
        self._guessed: list[bool] = []  # by team: its first attempt showed no skill
        self._senders = np.empty(64, np.int32)  # by attempt
        self._bits = np.empty((BITS // 64, 64), np.uint64)  # a column to each attempt

    def sketch(self, predictions: Predictions) -> bytes:
        return sketch(self._spec, predictions, self._secret)

    def add(
        self, team: str, attempt: str, sketch: bytes, at: datetime, figure: Figure | None = None
    ) -> None:
        count = len(self._attempts)
        _, contrast, spread, bits = np.frombuffer(sketch, LAYOUT)[0].item()
        if count == len(self._senders):
            self._senders = np.tile(self._senders, 2)
            self._bits = np.tile(self._bits, 2)
        if team not in self._teams:
            self._teams[team] = len(self._teams)
            self._first_seen.append(at.timestamp())
            error = _relative_error(self._spec, figure, contrast, spread) if contrast else 0
            self._guessed.append(error >= NO_SKILL)
        self._senders[count] = self._teams[team]
        self._bits[:, count] = bits
        self._attempts.append(attempt)

    def concerns(
        self, team: str, sketch: bytes, figure: Figure | None, at: datetime
    ) -> list[Concern]:
        cells, contrast, spread, bits = np.frombuffer(sketch, LAYOUT)[0].item()
        if not contrast or not self._attempts:  # a constant is everybody's baseline
            return []
        error = _relative_error(self._spec, figure, contrast, spread)
        ages = at.timestamp() - np.array(self._first_seen)
        found = [self._burst(team, ages)] if error >= NO_SKILL else []
        radius = cells * min(SHARE_OF_ERRORS * contrast * error, SHARE_OF_ROWS)
        if radius >= FEWEST_CELLS:
            apart = self._apart(bits)
            found += [
                self._copy(team, apart, radius, cells),
                self._swarm(team, apart, radius, ages),
            ]
        return [concern for concern in found if concern]

    def _apart(self, bits: Array) -> Array:
        count = len(self._attempts)
        apart = np.zeros(count, np.uint16)
        for word, column in zip(bits, self._bits, strict=True):
            apart += np.bitwise_count(column[:count] ^ word)
        return apart

    def _within(self, team: str, apart: Array, radius: float) -> Array:
        """Return the index of each other team's nearest attempt within the radius, nearest first.

        Return nothing if one of the sender's own earlier attempts is within the radius.
        """
        near = np.flatnonzero(apart <= bits_apart(radius))
        if (self._senders[near] == self._teams.get(team, -1)).any():
            return near[:0]
        near = near[np.argsort(apart[near], kind="stable")]
        return near[np.sort(np.unique(self._senders[near], return_index=True)[1])]

    def _copy(self, team: str, apart: Array, radius: float, cells: int) -> Concern | None:
        near = self._within(team, apart, radius)
        if not _has_doubled(len(near), 1):
            return None
        share = round(cells_apart(int(apart[near[0]])) / cells, 4)
        others = "another team's" if len(near) == 1 else f"those of {len(near)} other teams"
        detail = (
            f"These predictions are a near-copy of {others}: about {share:.1%} of answers differ. "
            "Shared public code would look the same."
        )
        return self._about(team, near, "near_copy", detail, {"share_differing": share})

    def _swarm(self, team: str, apart: Array, radius: float, ages: Array) -> Concern | None:
        """Flag several new teams that send variations of one file."""
        is_new = ages <= NEW_FOR.total_seconds()
        if team in self._teams and not is_new[self._teams[team]]:
            return None
        near = self._within(team, apart, 2 * radius)
        near = near[is_new[self._senders[near]]]
        if not _has_doubled(len(near) + 1, SWARM) or not apart[near].all():
            return None
        detail = (
            f"{len(near) + 1} teams, all new in the last day, sent small variations of one file. "
            "One sender spreading attempts over several teams would look like this."
        )
        return self._about(team, near, "swarm", detail, {})

    def _burst(self, team: str, ages: Array) -> Concern | None:
        recent = np.flatnonzero((ages <= BURST_WITHIN.total_seconds()) & self._guessed)
        if team in self._teams or not _has_doubled(len(recent) + 1, BURST):
            return None
        detail = (
            f"{len(recent) + 1} teams sent their first attempt within an hour, and each of these "
            "shows little or no skill. Random files from many teams can be pooled to learn "
            "labels."
        )
        return Concern("burst", detail, self._names(team, recent), (), {"teams": len(recent) + 1})

    def _about(
        self, team: str, near: Array, kind: str, detail: str, evidence: dict[str, float]
    ) -> Concern:
        attempts = tuple(self._attempts[index] for index in near[:MOST_NAMED])
        teams = self._names(team, self._senders[near])
        return Concern(kind, detail, teams, attempts, {"teams": len(near) + 1, **evidence})

    def _names(self, sender: str, others: Array) -> tuple[str, ...]:
        names = list(self._teams)
        return (sender, *(names[index] for index in others[:MOST_NAMED]))


def _has_doubled(size: int, first: int) -> bool:
    return size % first == 0 and (size // first).bit_count() == 1


def _relative_error(spec: Spec, figure: Figure | None, contrast: float, spread: float) -> float:
    """Roughly, the attempt's error as a share of the error of guessing."""
    if figure is None:
        return UNSCORED_ERROR
    if spec.is_mean_skill:
        return min(1 - figure.score, 1)
    return min(metric_of(spec.tasks[0]).relative_error(figure.score, contrast, spread), 1)
