"""What the charts draw. static/chart.js does the drawing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import mean, median, stdev
from typing import Any, NamedTuple

from django.db.models import QuerySet

from apps.benchmarks.models import Release
from apps.leaderboard.models import Attempt, Status
from apps.leaderboard.narration import REASONS
from apps.leaderboard.standings import Standing, as_text, read_figure
from apps.leaderboard.templatetags.figures import interval, score
from emma.figures import Figure
from emma.luck import expected_luck
from emma.metrics import higher_is_better, score_title

POINTS_ON_BOARD = 100  # for each team
POINTS_ON_TEAM_PAGE = 400
_NOTE_LENGTH = 200


class Point(NamedTuple):
    pk: int
    number: int
    score: float


@dataclass(frozen=True)
class Search:
    """A description of a team's attempts. None of it is the team's score."""

    best: Figure
    mean: float
    spread: float | None
    luck: float  # what luck alone would add to the best of this many looks


def board_chart(release: Release, rows: Sequence[Standing]) -> dict[str, Any]:
    """Each team's validation score against attempt."""
    histories = defaultdict(list)
    scored = release.attempts.filter(entrant__in=[row.entrant for row in rows], score__isnull=False)
    for entrant, *point in scored.values_list("entrant_id", "pk", "number", "score"):
        histories[entrant].append(Point(*point))
    sign, teams = _sign(release), []
    shown = {
        entrant: thin(sorted(points, key=lambda point: point.number), POINTS_ON_BOARD, sign)
        for entrant, points in histories.items()
    }
    details = _details([point.pk for points in shown.values() for point in points])
    for row in rows:
        if points := shown.get(row.entrant):
            series = {"name": row.team, "colour": row.colour}
            teams.append(series | {"points": [details[point.pk] for point in points]})
    thinned = any(len(points) > POINTS_ON_BOARD for points in histories.values())
    return {"title": score_title(release.terms.spec), "teams": teams, "thinned": thinned}


def team_story(
    release: Release, attempts: QuerySet[Attempt]
) -> tuple[dict[str, Any], Search] | None:
    """One team's attempts, the best so far, and the best that luck alone would have given."""
    scored = attempts.filter(score__isnull=False).order_by("number", "pk")
    if not (points := [Point(*each) for each in scored.values_list("pk", "number", "score")]):
        return None
    sign, scores = _sign(release), [point.score for point in points]
    shown = thin(points, POINTS_ON_TEAM_PAGE, sign)
    details = _details([point.pk for point in shown])
    looks = {point.pk: count for count, point in enumerate(points, 1)}
    bests = list(accumulate(scores, max if sign > 0 else min))
    # Medians, so that one broken attempt does not decide what a typical one is.
    typical, error = median(scores), median(details[point.pk]["error"] for point in shown)
    for point in shown:
        luck = typical + sign * expected_luck(error, looks[point.pk])
        details[point.pk] |= {"best": bests[looks[point.pk] - 1], "luck": luck}
    refused = attempts.filter(status=Status.REFUSED).order_by("number")
    story = {
        "title": score_title(release.terms.spec),
        "points": [details[point.pk] for point in shown],
        "refusals": [
            {"x": number, "reason": REASONS.get(reason, reason), "note": note[:_NOTE_LENGTH]}
            for number, reason, note in _evenly(
                list(refused.values_list("number", "reason", "note")), POINTS_ON_TEAM_PAGE
            )
        ],
        "thinned": len(shown) < len(points),
    }
    best = attempts.get(pk=max(points, key=lambda point: sign * point.score).pk).figure
    assert best is not None
    spread = stdev(scores) if len(scores) > 1 else None
    return story, Search(best, mean(scores), spread, expected_luck(error, len(points)))


def level(figure: Figure | None) -> dict[str, Any] | None:
    """A board or test score, drawn as a line across the chart."""
    return {"y": figure.score, "text": _text(figure)} if figure else None


def thin(points: Sequence[Point], most: int, sign: int) -> list[Point]:
    """Evenly spaced points, so that the line is a fair sample, and the best one."""
    if len(points) <= most:
        return list(points)
    kept = {*_evenly(points, most - 1), max(points, key=lambda point: sign * point.score)}
    return [point for point in points if point in kept]


def _evenly(items: Sequence[Any], most: int) -> Sequence[Any]:
    if len(items) <= most:
        return items
    return [items[i * (len(items) - 1) // (most - 1)] for i in range(most)]


def _details(pks: Sequence[int]) -> dict[int, dict[str, Any]]:
    columns = "pk", "number", "promoted", "note", as_text("disclosed")
    return {
        pk: {
            "x": number,
            "y": figure.score,
            "interval": figure.interval,
            "error": figure.standard_error,
            "text": _text(figure),
            "ranked": promoted,
            "note": note[:_NOTE_LENGTH],
        }
        for pk, number, promoted, note, disclosed in (
            Attempt.objects.filter(pk__in=pks).values_list(*columns)
        )
        if (figure := read_figure(disclosed))
    }


def _text(figure: Figure) -> str:
    return f"{score(figure)} ({interval(figure)})"


def _sign(release: Release) -> int:
    return 1 if higher_is_better(release.terms.spec) else -1
