"""A release's board, as every page, download and API answer reads it."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
from django.db.models import Q, QuerySet, Value

from apps.benchmarks.models import Entrant, Release
from apps.leaderboard.models import LeaderboardRow
from apps.queries import UuidText, as_text
from emma.figures import Cell, Figure

Kind = LeaderboardRow.Kind
COLOURS = 10  # as many as board.css defines

_KIND_BADGES = {"operator": "operator_team", "baseline": "baseline"}
_figures = msgspec.json.Decoder(Figure | None)


def colour_of(entrant_pk: int) -> int:
    return entrant_pk % COLOURS


class Standing(msgspec.Struct, gc=False):
    """A row of the board. It is no model, because a download makes ten thousand."""

    rank: int | None
    figure: Figure | None
    breakdown: tuple[Cell, ...]  # before close, that of the attempt's validation score
    team_id: str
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

    @property
    def colour(self) -> int:
        return colour_of(self.entrant)

    @property
    def badges(self) -> list[str]:
        badges = ["pre_registered"] if self.pre_registered else []
        if badge := _KIND_BADGES.get(self.team_kind):
            badges.append(badge)
        if self.disputed:
            badges.append("disputed")
        if self.disqualified_for:
            badges.append("disqualified")
        return badges

    def cell(self, task: str, environment: str | None) -> float | None:
        found = (c.score for c in self.breakdown if (c.task, c.environment) == (task, environment))
        return next(found, None)


_PLAIN_COLUMNS = (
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
)


class Board:
    """Rows in the board's order, read a slice at a time. After close they hold test scores."""

    def __init__(self, release: Release, kind: Kind | None = None) -> None:
        self.release = release
        self.kind = kind or (Kind.TEST if release.is_closed else Kind.BOARD)
        self.rows = rows_of(release, self.kind)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> list[Standing]:
        # Only the index is walked to find a late page; the joins are for its rows alone.
        rows = LeaderboardRow.objects.filter(pk__in=self.rows.values("pk")[span])
        return self._read(rows, (span.start or 0) + 1)

    def __iter__(self) -> Iterator[Standing]:
        return iter(self._read(self.rows, 1))

    def standing_of(self, entrant: Entrant) -> Standing | None:
        own = self.rows.filter(entrant=entrant)
        if not (place := own.values_list("sort_key", "attempt_id").first()):
            return None
        key, attempt = place
        ahead = Q(sort_key__lt=key) | Q(sort_key=key, attempt_id__lt=attempt)
        found = self._read(own, self.rows.filter(ahead, unranked=False).count() + 1)
        return found[0] if found else None

    def standings_of(self, entrants: Sequence[int]) -> dict[int, Standing]:
        """For teams scattered over the board, whose ranks come from one walk down it."""
        order = self.rows.values_list("entrant_id", flat=True)
        ranks = {entrant: rank for rank, entrant in enumerate(order, 1)}
        found = self._read(self.rows.filter(entrant__in=entrants), 1)
        for row in found:
            row.rank = row.rank and ranks.get(row.entrant)
        return {row.entrant: row for row in found}

    @cached_property
    def columns(self) -> Sequence[tuple[str, str | None]]:
        """The task and environment of each part of the score, where there are several."""
        if not self.release.sealed or not (spec := self.release.terms.spec).is_aggregate:
            return ()
        places = spec.environments or (None,)
        return [(task.name, place) for task in spec.tasks for place in places]

    @cached_property
    def _size(self) -> int:
        return self.rows.count()

    def _read(self, rows: QuerySet[LeaderboardRow], first_rank: int) -> list[Standing]:
        borrows = bool(self.columns) and self.kind == Kind.BOARD
        found = rows.values_list(
            "unranked",
            as_text("disclosed"),
            as_text("attempt__disclosed") if borrows else Value(""),
            UuidText("entrant__uid"),
            *_PLAIN_COLUMNS,
        )
        standings = []
        for rank, (unranked, own, validation, *plain) in enumerate(found, first_rank):
            figure = read_figure(own)
            parts = read_figure(validation) if borrows else figure
            cells = parts.breakdown if parts else ()
            standings.append(Standing(None if unranked else rank, figure, cells, *plain))
        return standings


def rows_of(release: Release, kind: Kind) -> QuerySet[LeaderboardRow]:
    return LeaderboardRow.objects.filter(release=release, kind=kind)


def read_figure(text: str | None) -> Figure | None:
    figure: Figure | None = _figures.decode(text) if text else None
    return figure
