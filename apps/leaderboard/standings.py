"""A release's board, as every page, download and API answer reads it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Count, F, QuerySet, Sum, TextField
from django.db.models.functions import Cast

from apps.benchmarks.models import Entrant, Release
from apps.leaderboard.models import LeaderboardRow
from emma import rules
from emma.stats.figures import Figure
from emma.values import from_json

Kind = LeaderboardRow.Kind
COLOURS = 10  # as many as board.css defines

_KIND_BADGES = {"operator": "operator_team", "baseline": "baseline"}


def colour_of(entrant_pk: int) -> int:
    return entrant_pk % COLOURS


class Standing(msgspec.Struct, array_like=True, gc=False):
    """One row of the board. Its first fields are in the order of `_COLUMNS`, for speed."""

    team_id: UUID
    entrant: int
    team: str
    team_kind: str
    disqualified_for: str
    looks: int
    ranking_looks: int
    band: int | None
    pre_registered: bool
    disputed: bool
    ship: bool | None
    predictions_hash: str
    entry_hash: str
    unranked: bool
    sort_key: float
    figure: Figure | None
    parts: Figure | None = None  # the figure whose breakdown is shown
    rank: int | None = None

    @property
    def colour(self) -> int:
        return colour_of(self.entrant)

    @property
    def badges(self) -> tuple[str, ...]:
        badges: tuple[str, ...] = ("pre_registered",) if self.pre_registered else ()
        if badge := _KIND_BADGES.get(self.team_kind):
            badges += (badge,)
        if self.disputed:
            badges += ("disputed",)
        if self.disqualified_for:
            badges += ("disqualified",)
        return badges


# The id and the figures are read as text, since msgspec parses them far faster than Django does.
_COLUMNS = (
    Cast("entrant__uid", TextField()),
    "entrant_id",
    "entrant__name",
    "entrant__kind",
    "entrant__disqualified_for",
    "looks",
    "ranking_looks",
    "band",
    "pre_registered",
    "disputed",
    "ship",
    "predictions_hash",
    "entry_hash",
    "unranked",
    "sort_key",
)
_FIGURE = msgspec.json.Decoder(Figure | None)


class Board:
    """Rows in the board's order, read a slice at a time. After close they hold test scores."""

    def __init__(self, release: Release, kind: Kind | None = None) -> None:
        self.release = release
        self.kind = kind or (Kind.TEST if release.is_closed else Kind.BOARD)

    @property
    def rows(self) -> QuerySet[LeaderboardRow]:
        return rows_of(self.release, self.kind)

    def __len__(self) -> int:
        return self._totals[0]

    @property
    def looks(self) -> int:
        """The number of scored attempts, ranked or not, by all the teams on this board."""
        return self._totals[1]

    def __getitem__(self, span: slice) -> list[Standing]:
        start = span.start or 0
        found = self.rows if start else self.rows[: span.stop]
        if start:
            # Only the index is walked to find a late page; the joins are for its rows alone.
            found = LeaderboardRow.objects.filter(pk__in=found.values("pk")[start : span.stop])
        rows = self._read(found)
        ranks = rules.shared_ranks((row.sort_key for row in rows), start + 1)
        # The first score may be shared with rows of the page before.
        first = self._rank_of(rows[0].sort_key) if start and rows else 1
        for row, rank in zip(rows, ranks, strict=True):
            row.rank = None if row.unranked else first if rank == start + 1 else rank
        return rows

    def __iter__(self) -> Iterator[Standing]:
        return iter(self[:])

    def places(self, *columns: str) -> list[tuple[Any, ...]]:
        """Return each row's entrant, rank and the given columns, from the top of the board down."""
        rows = self.rows.values_list("entrant_id", "sort_key", "unranked", *map(F, columns))
        ranks = rules.shared_ranks(row[1] for row in rows)
        return [
            (row[0], None if row[2] else rank, *row[3:])
            for row, rank in zip(rows, ranks, strict=True)
        ]

    def standings_at(self, ranks: Mapping[int, int | None]) -> list[Standing]:
        """Return the rows of the given entrants, in that order and with those ranks."""
        found = self.rows.filter(entrant__in=list(ranks)).order_by()
        rows = {row.entrant: row for row in self._read(found)}
        for entrant, row in rows.items():
            row.rank = ranks[entrant]
        return [rows[entrant] for entrant in ranks if entrant in rows]

    def standing_of(self, entrant: Entrant) -> Standing | None:
        row = next(iter(self._read(self.rows.filter(entrant=entrant))), None)
        if row and not row.unranked:
            row.rank = self._rank_of(row.sort_key)
        return row

    def standings_of(self, entrants: Sequence[int]) -> dict[int, Standing]:
        """Return the rows of some teams, finding their ranks in one pass over the board."""
        ranks = {entrant: rank for entrant, rank in self.places() if entrant in entrants}
        return {row.entrant: row for row in self.standings_at(ranks)}

    @cached_property
    def names_at_close(self) -> dict[int, str]:
        """Map each renamed team to the name that it had at close. It is empty until close."""
        if (closed_at := self.release.closed_at) is None:
            return {}
        renamed = Entrant.objects.filter(
            benchmark=self.release.benchmark_id, former_names__isnull=False
        )
        return {team.pk: team.name_at(closed_at) for team in renamed}

    @cached_property
    def columns(self) -> Sequence[tuple[str, str | None]]:
        """The task and environment of each part of the score, where there are several."""
        if not self.release.sealed or not (spec := self.release.terms.spec).is_aggregate:
            return ()
        places = spec.environments or (None,)
        return [(task.name, place) for task in spec.tasks for place in places]

    @property
    def parts(self) -> str | None:
        """The database column that holds a row's scores by task and environment, if it has any.

        On the board before close, these are the validation scores of the row's attempt.
        """
        if not self.columns:
            return None
        return "attempt__disclosed" if self.kind == Kind.BOARD else "disclosed"

    @cached_property
    def _totals(self) -> tuple[int, int]:
        totals = self.rows.aggregate(count=Count("*"), total=Sum("looks", default=0))
        return totals["count"], totals["total"]

    def _read(self, rows: QuerySet[LeaderboardRow]) -> list[Standing]:
        figures = [Cast(name, TextField()) for name in ("disclosed", self.parts) if name]
        start = len(_COLUMNS)
        values = [
            (*row[:start], *[text and _FIGURE.decode(text) for text in row[start:]])
            for row in rows.values_list(*_COLUMNS, *figures)
        ]
        standings = msgspec.convert(values, list[Standing])
        if names := self.names_at_close:
            for row in standings:
                row.team = names.get(row.entrant, row.team)
        return standings

    def _rank_of(self, sort_key: float) -> int:
        return self.rows.filter(unranked=False, sort_key__lt=sort_key).count() + 1


def rows_of(release: Release, kind: Kind) -> QuerySet[LeaderboardRow]:
    return LeaderboardRow.objects.filter(release=release, kind=kind)


def read_figure(stored: Any) -> Figure | None:
    return from_json(stored, Figure) if stored else None


def cell_of(figure: Figure | None, column: tuple[str, str | None]) -> float | None:
    cells = figure.breakdown if figure else ()
    return next((cell.score for cell in cells if (cell.task, cell.environment) == column), None)
