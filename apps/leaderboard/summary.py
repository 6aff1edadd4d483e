"""Who leads a board, who is tied, and which of two teams is ahead.

All of it follows from the scores, intervals and bands that the board publishes already. The
custodian is asked nothing, so no answer here can teach anything new about the labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Min, QuerySet

from apps.benchmarks.models import Entrant
from apps.leaderboard.models import LeaderboardRow
from apps.leaderboard.standings import Board, Standing
from emma.stats.figures import Comparison

_TEAMS_NAMED = 4


class _Band(NamedTuple):
    first_place: int
    size: int
    best: float  # the sort key of its top row


class Summary:
    def __init__(self, board: Board, first_rows: Sequence[Standing] = ()) -> None:
        """Give the board's first rows if they have been read, to save a query."""
        self._board, self._first_rows = board, first_rows
        ranked = board.rows.filter(unranked=False).values_list("band")
        groups = ranked.annotate(size=Count("*"), best=Min("sort_key")).order_by("best", "band")
        # Rows that wait to be compared are under None.
        self._bands: dict[int | None, _Band] = {}
        place = 1
        for band, size, best in groups:
            self._bands[band] = _Band(place, size, best)
            place += size if band else 0

    @cached_property
    def top(self) -> list[Standing]:
        return [row for row in (self._first_rows or self._board)[:_TEAMS_NAMED] if row.rank]

    @property
    def disputed(self) -> int:
        return self._unranked.filter(disputed=True).count() if self._has_unranked else 0

    @property
    def is_settled(self) -> bool:
        """Whether every row that might be tied for first place has been compared."""
        first, second, waiting = (self._bands.get(band) for band in (1, 2, None))
        if first is None or waiting is None:
            return first is not None
        return second is not None and second.best < waiting.best

    @property
    def tied(self) -> int:
        """The number of teams that are tied for first place, which is 1 for a clear leader."""
        return self._bands[1].size

    @property
    def leaders(self) -> list[Standing]:
        return self.top[: self.tied]

    @property
    def unnamed(self) -> int:
        return self.tied - len(self.leaders)

    @property
    def comparison(self) -> Comparison | None:
        return self._board.release.comparison(self._board.kind)

    @property
    def baseline_name(self) -> str | None:
        """The name of the best baseline, or None if the score to beat is a constant answer's."""
        if not self._has_unranked:
            return None
        rows = self._unranked.filter(entrant__kind=Entrant.Kind.BASELINE, score__isnull=False)
        return rows.values_list("entrant__name", flat=True).first()

    @property
    def _has_unranked(self) -> bool:
        return len(self._board) > sum(band.size for band in self._bands.values())

    @property
    def _unranked(self) -> QuerySet[LeaderboardRow]:
        return self._board.rows.filter(unranked=True)

    def tied_for(self, row: Standing | None) -> int | None:
        """Return the place for which a team is tied with others, or None if it stands alone."""
        band = self._bands.get(row.band) if row and row.band else None
        if row and row.rank and band and band.size > 1:
            return min(band.first_place, row.rank)
        return None

    def compare(self, one: Standing, other: Standing) -> "HeadToHead":
        better, worse = sorted((one, other), key=lambda row: row.sort_key)
        assert better.figure is not None
        assert worse.figure is not None
        ends = better.figure.interval, worse.figure.interval
        own, theirs = (self._bands.get(row.band) if row.band else None for row in (better, worse))
        if better.sort_key == worse.sort_key:
            finding = Finding.LEVEL
        elif own and better.band == worse.band:
            finding = Finding.TIED
        elif max(low for low, _ in ends) > min(high for _, high in ends):
            finding = Finding.APART
        elif (
            own
            and theirs
            and better.rank == own.first_place
            and worse.band == 1 + (better.band or 0)
        ):
            finding = Finding.BANDS
        else:
            finding = Finding.UNKNOWN
        return HeadToHead(better, worse, abs(better.figure.score - worse.figure.score), finding)


class Finding(StrEnum):
    LEVEL = "level"  # the same score
    TIED = "tied"  # the same band
    APART = "apart"  # the intervals do not overlap, which is enough however the errors correlate
    BANDS = "bands"  # one tops its band, so a paired test put it above the top of the other's
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class HeadToHead:
    better: Standing
    worse: Standing
    gap: float
    finding: Finding
