"""A release's board, as every page, download and API answer reads it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.lookups import In

from apps.benchmarks.models import Entrant, Release
from apps.leaderboard.models import LeaderboardRow
from apps.queries import JsonArray, first, prepared
from emma.stats.figures import Figure

Kind = LeaderboardRow.Kind
COLOURS = 10  # as many as board.css defines

_KIND_BADGES = {"operator": "operator_team", "baseline": "baseline"}
_figures = msgspec.json.Decoder(Figure | None)


def colour_of(entrant_pk: int) -> int:
    return entrant_pk % COLOURS


class Standing(msgspec.Struct, array_like=True, gc=False):
    """A row of the board, in the order of `_COLUMNS`. A download makes ten thousand of these."""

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


_COLUMNS = (
    "entrant__uid",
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
    "disclosed",
)
_standings = msgspec.json.Decoder(Standing, strict=False)  # SQLite's booleans are numbers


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
        """By all the teams that have a row."""
        return self._totals[1]

    def __getitem__(self, span: slice) -> list[Standing]:
        start = span.start or 0
        found = _span(self.release, self.kind, start=start, stop=span.stop, parts=self.parts)
        rows = _decoded(found)
        for place, row in enumerate(rows, start + 1):
            row.rank = None if row.unranked else place
        return rows

    def __iter__(self) -> Iterator[Standing]:
        return iter(self[:])

    def places(self, *columns: str) -> list[tuple[Any, ...]]:
        """Every row's entrant and these columns alone, top first."""
        return _places(self.release, self.kind, columns=columns)

    def standings_at(self, places: Mapping[int, int]) -> list[Standing]:
        """For these entrants and in their order, given each one's place from the top."""
        found = _chosen(self.release, self.kind, *places, parts=self.parts)
        rows = {row.entrant: row for row in _decoded(found)}
        for entrant, row in rows.items():
            row.rank = None if row.unranked else places[entrant]
        return [rows[entrant] for entrant in places if entrant in rows]

    def standing_of(self, entrant: Entrant) -> Standing | None:
        if not (own := first(_sort_keys(self.release, self.kind, entrant))):
            return None
        ahead = sum(_ahead(self.release, self.kind, *own))
        return first(self.standings_at({entrant.pk: ahead + 1}))

    def standings_of(self, entrants: Sequence[int]) -> dict[int, Standing]:
        """For teams scattered over the board, whose ranks come from one walk down it."""
        order = enumerate(self.places("unranked"), 1)
        places = {entrant: place for place, (entrant, _) in order if entrant in entrants}
        return {row.entrant: row for row in self.standings_at(places)}

    @cached_property
    def columns(self) -> Sequence[tuple[str, str | None]]:
        """The task and environment of each part of the score, where there are several."""
        if not self.release.sealed or not (spec := self.release.terms.spec).is_aggregate:
            return ()
        places = spec.environments or (None,)
        return [(task.name, place) for task in spec.tasks for place in places]

    @property
    def parts(self) -> str | None:
        """The column that holds a row's breakdown. Before close it is the validation score's."""
        if not self.columns:
            return None
        return "attempt__disclosed" if self.kind == Kind.BOARD else "disclosed"

    @cached_property
    def _totals(self) -> tuple[int, int]:
        return first(_totals(self.release, self.kind)) or (0, 0)


def _as_json(rows: QuerySet[LeaderboardRow], parts: str | None) -> QuerySet[Any, str]:
    return rows.values_list(JsonArray(*_COLUMNS, *filter(None, [parts])), flat=True)


def _decoded(rows: list[str]) -> list[Standing]:
    return _standings.decode_lines("\n".join(rows))


@prepared
def _span(
    release: Release, kind: Kind, *, start: int, stop: int | None, parts: str | None
) -> QuerySet[Any, str]:
    rows = rows_of(release, kind)
    if start or stop is not None:
        # Only the index is walked to find a late page; the joins are for its rows alone.
        rows = LeaderboardRow.objects.filter(pk__in=rows.values("pk")[start:stop])
    return _as_json(rows, parts)


@prepared
def _chosen(release: Release, kind: Kind, *entrants: int, parts: str | None) -> QuerySet[Any, str]:
    # `entrant__in` would take the stand-ins for keys.
    rows = rows_of(release, kind).filter(In(F("entrant"), entrants))
    return _as_json(rows.order_by(), parts)


@prepared
def _places(release: Release, kind: Kind, *, columns: tuple[str, ...]) -> QuerySet[Any, Any]:
    return rows_of(release, kind).values_list("entrant_id", *map(F, columns))


@prepared
def _sort_keys(release: Release, kind: Kind, entrant: Entrant) -> QuerySet[Any, tuple[float, int]]:
    return rows_of(release, kind).filter(entrant=entrant).values_list("sort_key", "attempt_id")


@prepared
def _ahead(release: Release, kind: Kind, key: float, attempt: int) -> QuerySet[Any, int]:
    ahead = Q(sort_key__lt=key) | Q(sort_key=key, attempt_id__lt=attempt)
    rows = rows_of(release, kind).filter(ahead, unranked=False)
    return rows.values("release").annotate(count=Count("*")).values_list("count", flat=True)


@prepared
def _totals(release: Release, kind: Kind) -> QuerySet[Any, tuple[int, int]]:
    rows = rows_of(release, kind).values("release")
    return rows.annotate(count=Count("*"), total=Sum("looks")).values_list("count", "total")


def rows_of(release: Release, kind: Kind) -> QuerySet[LeaderboardRow]:
    return LeaderboardRow.objects.filter(release=release, kind=kind)


def read_figure(text: str | None) -> Figure | None:
    figure: Figure | None = _figures.decode(text) if text else None
    return figure


def cell_of(figure: Figure | None, column: tuple[str, str | None]) -> float | None:
    cells = figure.breakdown if figure else ()
    return next((cell.score for cell in cells if (cell.task, cell.environment) == column), None)
