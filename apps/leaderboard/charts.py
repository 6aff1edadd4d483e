"""Gathers the data for the board's charts, which static/chart.js draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from operator import itemgetter
from statistics import fmean, median, stdev
from typing import Any

from django.db.models import QuerySet

from apps.audit.narration import REASONS
from apps.benchmarks.models import Release
from apps.benchmarks.templatetags.figures import interval, score
from apps.leaderboard.standings import Standing, read_figure
from apps.submissions.models import Attempt, Status
from emma.metrics import higher_is_better, score_title
from emma.stats.figures import Figure
from emma.stats.luck import expected_luck

POINTS_ON_BOARD = 100  # for each team
POINTS_ON_TEAM_PAGE = 400
_NOTE_LENGTH = 200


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
    sign, (pks, scores) = _sign(release), zip(*history, strict=True)
    shown = thin(scores, POINTS_ON_TEAM_PAGE, sign)
    details = _details([pks[place] for place in shown])
    bests = list(accumulate(scores, max if sign > 0 else min))
    # Medians, so that one broken attempt does not decide what a typical one is.
    typical, error = median(scores), median(point["error"] for point in details.values())
    points = [
        details[pks[place]]
        | {"best": bests[place], "luck": typical + sign * expected_luck(error, place + 1)}
        for place in shown
    ]
    refused = attempts.filter(status=Status.REFUSED).order_by("number")
    chart = {
        "title": score_title(release.terms.spec),
        "points": points,
        "refusals": [
            {"x": number, "reason": REASONS.get(reason, reason), "note": note[:_NOTE_LENGTH]}
            for number, reason, note in _evenly(
                list(refused.values_list("number", "reason", "note")), POINTS_ON_TEAM_PAGE
            )
        ],
        "thinned": len(shown) < len(scores),
    }
    best = attempts.get(pk=pks[scores.index(bests[-1])]).figure
    assert best is not None
    spread = stdev(scores) if len(scores) > 1 else None
    return chart, AttemptSummary(best, fmean(scores), spread, expected_luck(error, len(scores)))


def level(figure: Figure | None) -> dict[str, Any] | None:
    """A board or test score, drawn as a line across the chart."""
    return {"y": figure.score, "text": _text(figure)} if figure else None


def thin(scores: Sequence[float], most: int, sign: int) -> list[int]:
    """Choose at most `most` scores to draw: evenly spaced ones and the best. Return indexes."""
    if len(scores) <= most:
        return list(range(len(scores)))
    best = scores.index(max(scores) if sign > 0 else min(scores))
    return sorted({*_evenly(range(len(scores)), most - 1), best})


def _evenly(items: Sequence[Any], most: int) -> Sequence[Any]:
    if len(items) <= most:
        return items
    return [items[i * (len(items) - 1) // (most - 1)] for i in range(most)]


def _details(pks: Sequence[int]) -> dict[int, dict[str, Any]]:
    columns = "pk", "number", "promoted", "note", "disclosed"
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
