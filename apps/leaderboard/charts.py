"""Gathers the data for the board's charts, which static/chart.js draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from statistics import fmean, stdev
from typing import Any

from django.db.models import QuerySet

from apps.audit.wording import REASONS
from apps.benchmarks.models import Release
from apps.leaderboard.standings import Standing, read_figure
from apps.submissions.models import Attempt, Status
from emma.metrics import higher_is_better, score_title
from emma.reports.chart import MOST_POINTS, NOTE_LENGTH, Point, evenly, point, progress_of, thin
from emma.stats.figures import Figure

POINTS_ON_BOARD = 100  # for each team


@dataclass(frozen=True)
class AttemptSummary:
    """A description of a team's attempts. None of it is the team's score."""

    best: Figure
    mean: float
    spread: float | None
    luck: float  # what luck alone would add to the best of this many looks


def board_chart(release: Release, rows: Sequence[Standing]) -> dict[str, Any]:
    """Return the chart of each team's validation scores, attempt by attempt."""
    sign, shown, teams = _sign(release), {}, []
    scored = release.attempts.filter(entrant__in=[row.entrant for row in rows], score__isnull=False)
    scored = scored.filter(late=False)
    found = scored.order_by("entrant_id", "number").values_list("entrant_id", "pk", "score")
    for entrant, history in groupby(found, itemgetter(0)):
        _, pks, scores = zip(*history, strict=True)
        shown[entrant] = [pks[place] for place in thin(scores, POINTS_ON_BOARD, sign)]
    details = _details([pk for pks in shown.values() for pk in pks])
    for row in rows:
        if points := [details[pk] for pk in shown.get(row.entrant, ())]:
            teams.append({"name": row.team, "colour": row.colour, "points": points})
    thinned = len(details) < len(found)
    return {"title": score_title(release.terms.spec), "teams": teams, "thinned": thinned}


def team_chart(
    release: Release, attempts: QuerySet[Attempt]
) -> tuple[dict[str, Any], AttemptSummary] | None:
    """Return the chart of a team's attempts, its best so far, and what luck alone would give."""
    scored = attempts.filter(score__isnull=False).order_by("number", "pk")
    if not (history := scored.values_list("pk", "score")):
        return None
    pks, scores = zip(*history, strict=True)

    def read_points(places: Sequence[int]) -> list[Point]:
        details = _details([pks[place] for place in places])
        return [details[pks[place]] for place in places]

    progress = progress_of(scores, _sign(release), read_points)
    refused = attempts.filter(status=Status.REFUSED).order_by("number")
    chart = {
        "title": score_title(release.terms.spec),
        "points": progress.points,
        "refusals": [
            {"x": number, "reason": REASONS.get(reason, reason), "note": note[:NOTE_LENGTH]}
            for number, reason, note in evenly(
                list(refused.values_list("number", "reason", "note")), MOST_POINTS
            )
        ],
        "thinned": len(progress.points) < len(scores),
    }
    best = attempts.get(pk=pks[progress.best]).figure
    assert best is not None
    spread = stdev(scores) if len(scores) > 1 else None
    return chart, AttemptSummary(best, fmean(scores), spread, progress.luck)


def level(figure: Figure | None) -> dict[str, Any] | None:
    """A board or test score, drawn as a line across the chart."""
    return {"y": figure.score, "text": figure.text} if figure else None


def _details(pks: Sequence[int]) -> dict[int, Point]:
    columns = "pk", "number", "promoted", "note", "disclosed"
    return {
        pk: point(number, figure, promoted, note)
        for pk, number, promoted, note, disclosed in (
            Attempt.objects.filter(pk__in=pks).values_list(*columns)
        )
        if (figure := read_figure(disclosed))
    }


def _sign(release: Release) -> int:
    return 1 if higher_is_better(release.terms.spec) else -1
